package fleet_test

import (
	"errors"
	"fmt"
	"testing/fstest"

	"github.com/sub/sub/fleet"
)

// A tree of values stands in for a file, and a mistake says where in it to look.
func ExampleLoad_values() {
	_, err := fleet.Load("web", fleet.LoadOptions{Values: map[string]any{
		"provision": map[string]any{
			"gen":  "web-1",
			"cmds": []map[string]any{{"name": "install", "cmd": "apt-get install -y nginx", "retries": "two"}},
		},
	}})
	if bad, ok := errors.AsType[*fleet.InputError](err); ok {
		fmt.Println(bad.Mistakes[0].Path)
		fmt.Println(bad.Mistakes[0].Message)
	}
	// Output:
	// [{provision -1} {cmds -1} { 0} {retries -1}]
	// provision.cmds.retries must be a whole number from 0 to 1000, not "two"
}

func ExampleLoad_confined() {
	files := fstest.MapFS{"sub.toml": {Data: []byte(`vars.token = { env = "TOKEN" }`)}}
	_, err := fleet.Load("sub.toml", fleet.LoadOptions{FS: files, Confined: true})
	fmt.Println(err)
	// Output:
	// sub.toml:1: vars.token.env cannot be used in a confined file, since it reaches the machine that sub runs on
}

func ExampleKeys() {
	ssh := fleet.Keys()[0]
	for _, key := range ssh.Fields[:3] {
		fmt.Println(ssh.Name, key.Name, key.Type, key.Reach == fleet.Machine)
	}
	// Output:
	// ssh user string false
	// ssh port integer false
	// ssh identity string true
}
