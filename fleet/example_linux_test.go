package fleet_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"testing/fstest"

	"github.com/sub/sub/fleet"
	"github.com/sub/sub/internal/sshtest"
)

const site = `
[provision]
gen = "web-1"
state_dir = "~/ledger"
cmds = [{ name = "page", cmd = "echo hello >index.html" }]

[query]
page = "cat index.html"

[test]
greets = 'host.page == "hello"'
`

func Example() {
	options, stop := throwawayHosts("web1", "web2") // sets Hosts, PrivateKeys and KnownHosts
	defer stop()
	ctx := context.Background()

	file, err := fleet.Load("sub.toml", fleet.LoadOptions{FS: fstest.MapFS{"sub.toml": {Data: []byte(site)}}, Confined: true})
	if err != nil {
		log.Panic(err)
	}
	web, err := file.Open(ctx, options)
	if err != nil {
		log.Panic(err)
	}
	defer web.Close()

	for range 2 {
		report, err := web.Provision(ctx, fleet.StepOptions{})
		if err != nil {
			log.Panic(err)
		}
		for _, host := range report.Hosts {
			fmt.Println(host.Host, host.Status)
		}
	}
	tests, err := web.Test(ctx, fleet.TestOptions{})
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(len(tests.Results), "checks passed")
	// Output:
	// web1 changed
	// web2 changed
	// web1 ok
	// web2 ok
	// 2 checks passed
}

func throwawayHosts(names ...string) (options fleet.Options, stop func()) {
	dir, err := os.MkdirTemp("", "sub-example")
	if err != nil {
		log.Panic(err)
	}
	servers, err := sshtest.Start(dir, names...)
	if err == nil {
		options, err = reach(servers)
	}
	if err != nil {
		log.Panic(err)
	}
	return options, func() {
		servers.Close()
		_ = os.RemoveAll(dir)
	}
}
