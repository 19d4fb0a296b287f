package benchlab

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/sshtest"
)

// dirVariable makes a test binary the second process.
const dirVariable = "BENCH_FLEET_DIR"

// Fleet is hosts of package sshtest, which a second process serves. They share a port and a host key.
type Fleet struct {
	// Hosts are addresses in 127.1.0.0/16, with the port.
	Hosts []string
	// Dir has the hosts' homes, each named as its host is.
	Dir string
	Access

	b       *testing.B
	input   io.Writer
	answers *json.Decoder
}

// Access is how to reach a Fleet.
type Access struct {
	// Flags are for ssh. Identity and KnownHosts are the files that they name.
	Flags                []string
	Identity, KnownHosts string
}

// StartFleet starts one that lasts as long as the benchmark. TestMain must call ServeIfAsked.
func StartFleet(b *testing.B, size int) *Fleet {
	b.Helper()
	fleet, port := &Fleet{Dir: InMemory(b), b: b}, lab.FreePort(b)
	for i := range size {
		fleet.Hosts = append(fleet.Hosts, fmt.Sprintf("127.1.%d.%d:%d", i/250, i%250+1, port))
	}
	server := exec.Command(os.Args[0], fleet.Hosts...) //nolint:noctx // it ends with its input
	server.Env, server.Stderr = append(os.Environ(), dirVariable+"="+fleet.Dir), os.Stderr
	input, err := server.StdinPipe()
	require.NoError(b, err)
	output, err := server.StdoutPipe()
	require.NoError(b, err)
	require.NoError(b, server.Start())
	b.Cleanup(func() {
		_ = input.Close()
		_ = server.Wait()
	})
	fleet.input, fleet.answers = input, json.NewDecoder(output)
	require.NoError(b, fleet.answers.Decode(&fleet.Access))
	return fleet
}

// Logins counts each host's so far.
func (f *Fleet) Logins() (counts []int) {
	fmt.Fprintln(f.input)
	require.NoError(f.b, f.answers.Decode(&counts))
	return counts
}

// ServeIfAsked returns at once, except in the second process. That serves the hosts,
// answers each line of its input with the counts of logins, and exits when the input ends.
func ServeIfAsked() {
	dir := os.Getenv(dirVariable)
	if dir == "" {
		return
	}
	fleet, err := sshtest.Start(dir, os.Args[1:]...)
	if err != nil {
		log.Fatal(err)
	}
	answers := json.NewEncoder(os.Stdout)
	_ = answers.Encode(Access{fleet.Flags(), fleet.Identity, fleet.KnownHosts})
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		_ = answers.Encode(lists.Map(fleet.Hosts, (*sshtest.Host).Logins))
	}
	fleet.Close()
	os.Exit(0)
}
