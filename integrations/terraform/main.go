// Command terraform-provider-sub is sub's provider for Terraform and OpenTofu, which start it.
package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/providerserver"

	"github.com/sub/sub/integrations/terraform/internal/provider"
)

// version is set by the linker.
var version = "unknown"

func main() {
	go endWithParent()
	if err := providerserver.Serve(context.Background(), provider.New(version), providerserver.ServeOpts{Address: provider.Source}); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

// endWithParent keeps a provider from living on, with its marks and hooks, after
// the command that started it has been killed.
func endWithParent() {
	for parent := os.Getppid(); os.Getppid() == parent; {
		time.Sleep(time.Second / 10)
	}
	os.Exit(1)
}
