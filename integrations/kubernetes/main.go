// Command sub-controller keeps the servers that Kubernetes objects describe to their steps.
package main

import (
	"os"

	"github.com/sub/sub/integrations/kubernetes/internal/command"
)

// version is set by the linker.
var version = "unknown"

func main() { os.Exit(command.Execute(version)) }
