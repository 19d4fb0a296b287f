package cmd_test

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/sub/sub/cmd"
	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/internal/sshtest"
	"github.com/sub/sub/remote"
)

var update = flag.Bool("update", false, "rewrite the golden files within the scripts")

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"sub": func() { os.Exit(cmd.Main(os.Args[1:])) }})
}

// TestScripts runs testdata/*.txtar. Beside testscript's own commands:
//
//	hosts NAME...        start hosts, whose homes are $WORK/NAME
//	down NAME            make one unreachable
//	use FILE [AS]        make FILE, with the hosts added, the sub.toml
//	exits CODE ARG...    run sub, and require that exit code
//	await FILE REGEXP    wait until the file matches
func TestScripts(t *testing.T) {
	lab.NeedLinux(t)
	examples, err := filepath.Abs("../examples")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir: "testdata", UpdateScripts: *update, RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Values[fleetKey{}] = new(*sshtest.Fleet)
			env.Setenv("EXAMPLES", examples)
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			env.Setenv("GIT_CEILING_DIRECTORIES", filepath.Dir(env.WorkDir))
			return nil
		},
		Condition: func(condition string) (bool, error) {
			program, ok := strings.CutPrefix(condition, "lacks:")
			if _, err := exec.LookPath(program); ok && (err == nil || os.Getenv("CI") == "") {
				return err != nil, nil
			}
			return false, fmt.Errorf("unknown condition, or one that CI may not skip for: %s", condition)
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"hosts": startHosts, "down": stopHost, "use": useFile, "exits": exits, "await": await,
		},
	})
}

type fleetKey struct{}

func fleetOf(ts *testscript.TestScript) **sshtest.Fleet {
	fleet, _ := ts.Value(fleetKey{}).(**sshtest.Fleet)
	return fleet
}

func startHosts(ts *testscript.TestScript, _ bool, names []string) {
	fleet, err := sshtest.Start(ts.MkAbs("."), names...)
	ts.Check(err)
	ts.Defer(fleet.Close)
	*fleetOf(ts) = fleet
	table := "host,address\n"
	for _, host := range fleet.Hosts {
		table += host.Name + "," + host.Address + "\n"
		ts.Setenv("ADDRESS_"+host.Name, host.Address)
	}
	ts.Check(os.WriteFile(ts.MkAbs("hosts.csv"), []byte(table), 0o600))
}

func stopHost(ts *testscript.TestScript, _ bool, name []string) {
	for _, host := range (*fleetOf(ts)).Hosts {
		if host.Name == name[0] {
			host.Stop()
		}
	}
}

// useFile puts the hosts last, so that the file's own lines keep their numbers.
func useFile(ts *testscript.TestScript, _ bool, args []string) {
	flags, err := json.Marshal(remote.Quote((*fleetOf(ts)).Flags()...))
	ts.Check(err)
	text := ts.ReadFile(args[0]) + fmt.Sprintf("\n[ssh]\nopts = [%s]\n", flags)
	if !strings.Contains(text, "[[collect]]") {
		text += "[[collect]]\ntype = 'gen/file'\npath = 'hosts.csv'\n"
	}
	// Renamed into place, for a watch that may be reading it.
	ts.Check(os.WriteFile(ts.MkAbs("next.toml"), []byte(text), 0o600))
	ts.Check(os.Rename(ts.MkAbs("next.toml"), ts.MkAbs(append(args, "sub.toml")[1])))
}

func exits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	err := ts.Exec("sub", args[1:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, not %s", code, args[0])
	}
}

func await(ts *testscript.TestScript, _ bool, args []string) {
	pattern := regexp.MustCompile("(?s)" + args[1])
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(20 * time.Millisecond) {
		text, err := os.ReadFile(ts.MkAbs(args[0]))
		if err == nil && pattern.Match(text) {
			return
		} else if time.Now().After(deadline) {
			ts.Fatalf("%s never matched %s:\n%s", args[0], args[1], text)
		}
	}
}
