package fleet_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/fleet"
	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/internal/sshtest"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision"
)

const header = "[provision]\ngen = 'g'\nstate_dir = '~/ledger'\n"

// reach returns the options that reach the servers from memory alone.
func reach(servers *sshtest.Fleet) (options fleet.Options, err error) {
	for _, host := range servers.Hosts {
		options.Hosts = append(options.Hosts, fleet.Host{Name: host.Name, Address: "deploy@" + host.Address})
	}
	key, err := os.ReadFile(servers.Identity)
	if err != nil {
		return options, err
	}
	options.PrivateKeys = [][]byte{key}
	options.KnownHosts, err = os.ReadFile(servers.KnownHosts)
	return options, err
}

func startHosts(t *testing.T, names ...string) (*sshtest.Fleet, fleet.Options) {
	t.Helper()
	lab.NeedLinux(t)
	servers, err := sshtest.Start(t.TempDir(), names...)
	require.NoError(t, err)
	t.Cleanup(servers.Close)
	options, err := reach(servers)
	require.NoError(t, err)
	return servers, options
}

func loadText(t *testing.T, text string, secrets ...string) *fleet.File {
	t.Helper()
	file, err := fleet.Load("sub.toml", fleet.LoadOptions{FS: fstest.MapFS{"sub.toml": {Data: []byte(text)}}, Confined: true, Secrets: secrets})
	require.NoError(t, err)
	return file
}

func open(t *testing.T, file *fleet.File, options fleet.Options) *fleet.Fleet {
	t.Helper()
	hosts, err := file.Open(t.Context(), options)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, hosts.Close()) })
	return hosts
}

func inJSON(t *testing.T, report any) string {
	t.Helper()
	text, err := json.Marshal(report)
	require.NoError(t, err)
	return string(text)
}

func TestAFailureIsAnErrorAndAReportWithHints(t *testing.T) {
	_, options := startHosts(t, "a")
	report, err := open(t, loadText(t, header+"cmds = [{ name = 's', cmd = 'echo no; exit 3' }]"), options).Provision(t.Context(), fleet.StepOptions{Claim: true})
	assert.ErrorIs(t, err, fleet.ErrFailed)
	assert.ErrorContains(t, err, "a: step s")
	assert.Contains(t, inJSON(t, report), `"hints":["the whole log: sub logs s --limit a",`)
	assert.Contains(t, report.Troubles()[0].Hints[1], "sub provision --claim --limit a")
	assert.Equal(t, "no", report.Troubles()[0].Hosts[0].Detail)
}

func TestAProgramHasTheGuards(t *testing.T) {
	t.Run("verify stops a rollout", func(t *testing.T) {
		_, options := startHosts(t, "a", "b")
		file := loadText(t, header+"cmds = [{ name = 's', cmd = 'true' }]\nrollout = { verify = true, verify_timeout = '1ms' }\n[test]\nt = 'host.name == \"\"'")
		report, err := open(t, file, options).Provision(t.Context(), fleet.StepOptions{})
		assert.ErrorIs(t, err, fleet.ErrFailed)
		assert.Equal(t, []provision.Status{provision.Failed, provision.NotStarted}, []provision.Status{report.Hosts[0].Status, report.Hosts[1].Status})
	})
	t.Run("adopt needs tests", func(t *testing.T) {
		_, options := startHosts(t, "a")
		hosts := open(t, loadText(t, header+"cmds = [{ name = 's', cmd = 'true' }]"), options)
		report, err := hosts.Adopt(t.Context(), fleet.AdoptOptions{})
		assert.ErrorIs(t, err, fleet.ErrFailed)
		assert.ErrorContains(t, report.Hosts[0].Err, "the file has no tests")
		_, err = hosts.Adopt(t.Context(), fleet.AdoptOptions{Force: true})
		assert.NoError(t, err)
	})
	t.Run("an older commit takes nothing back", func(t *testing.T) {
		_, options := startHosts(t, "a")
		provisionAt := func(day int) (*fleet.Report, error) {
			options.Commit = &fleet.Commit{Hash: strings.Repeat(fmt.Sprint(day), 40), Time: time.Date(2024, 1, day, 0, 0, 0, 0, time.UTC)}
			text := header + fmt.Sprintf("cmds = [{ name = 's', cmd = 'echo %d', repeatable = true }]", day)
			return open(t, loadText(t, text), options).Provision(t.Context(), fleet.StepOptions{})
		}
		_, err := provisionAt(2)
		require.NoError(t, err)
		report, err := provisionAt(1)
		assert.ErrorIs(t, err, fleet.ErrFailed)
		assert.Equal(t, lockfile.Ahead, report.Hosts[0].Reason)
	})
}

// chain is the text of an error and of all its causes, and their fields.
func chain(err error) (text string) {
	if err == nil {
		return ""
	}
	text = fmt.Sprintf("%s %#v\n", err, err)
	switch err := err.(type) { //nolint:errorlint // one link at a time
	case interface{ Unwrap() error }:
		text += chain(err.Unwrap())
	case interface{ Unwrap() []error }:
		for _, cause := range err.Unwrap() {
			text += chain(cause)
		}
	}
	return text
}

func TestNoSecretLeavesThePackage(t *testing.T) {
	const secret = "hunter2-hunter2"
	_, options := startHosts(t, "a")
	var mu sync.Mutex
	var streamed string
	options.Secrets, options.StreamOutput = map[string]string{"PW": secret}, true
	options.Events = func(event fleet.Event) {
		mu.Lock()
		defer mu.Unlock()
		streamed += string(event.Output)
	}
	hosts := open(t, loadText(t, header+`cmds = [{ name = "s", secrets = ["PW"], cmd = 'echo "$PW" >pw; head -c 5 pw; sleep 0.4; tail -c +6 pw; exit 1' }]
[query]
pw = "cat pw"
bad = "cat pw >&2; false"
[test]
value = 'host.pw == ""'
error = 'host.bad == ""'`, "PW"), options)
	check := func(what string, report any, errs ...error) {
		text := fmt.Sprintf("%s %+v", inJSON(t, report), report)
		for _, err := range errs {
			text += chain(err)
		}
		assert.Contains(t, text, "***", what)
		assert.NotContains(t, text, "hunter2", what)
	}

	run, err := hosts.Provision(t.Context(), fleet.StepOptions{})
	check("provision", run, err, run.Hosts[0].Err)
	var problem *provision.Problem
	require.ErrorAs(t, run.Hosts[0].Err, &problem)
	assert.Equal(t, "***", strings.TrimSpace(problem.Detail))
	assert.Equal(t, "***\n", streamed)

	facts, err := hosts.Query(t.Context(), fleet.QueryOptions{})
	check("query", facts, err, facts.Hosts[0].Errors["bad"])
	tests, err := hosts.Test(t.Context(), fleet.TestOptions{})
	check("test", tests, err, tests.Results[1].Err)
	logs, err := hosts.Logs(t.Context(), fleet.LogsOptions{})
	require.NoError(t, err)
	defer logs.Close()
	check("logs", logs)
	printed, err := hosts.Exec(t.Context(), fleet.ExecOptions{Script: "cat pw"})
	require.NoError(t, err)
	defer printed.Close()
	text, err := io.ReadAll(printed.Hosts[0].Open())
	require.NoError(t, err)
	assert.Equal(t, "***\n", string(text))
}

func TestAGeneratorsErrorIsMasked(t *testing.T) {
	dir := t.TempDir()
	lab.Write(t, filepath.Join(dir, "pw"), "hunter2\n")
	file, err := fleet.Load(lab.Write(t, filepath.Join(dir, "sub.toml"), `secrets.PW.file = "pw"
collect = [{ type = "gen/bash", cmd = "cat pw >&2; false" }]
`+header+"cmds = [{ name = 's', cmd = 'true', secrets = ['PW'] }]"), fleet.LoadOptions{})
	require.NoError(t, err)
	_, err = file.Open(t.Context(), fleet.Options{For: fleet.StepOptions{}})
	assert.ErrorContains(t, err, "***")
	assert.NotContains(t, chain(err), "hunter2")
}

func TestEachOperationNeedsOnlyItsSecrets(t *testing.T) {
	_, options := startHosts(t, "a")
	var warnings []string
	options.Warn = func(message string) { warnings = append(warnings, message) }
	hosts := open(t, loadText(t, header+"cmds = [{ name = 's', cmd = 'true', secrets = ['PW'] }]", "PW"), options)
	assert.Empty(t, warnings)
	_, err := hosts.Query(t.Context(), fleet.QueryOptions{})
	assert.NoError(t, err)
	_, err = hosts.Resolve(t.Context(), fleet.ResolveOptions{Resolution: provision.Retry})
	assert.NoError(t, err)
	assert.Len(t, warnings, 1)
	_, err = hosts.Plan(t.Context(), fleet.StepOptions{})
	assert.ErrorContains(t, err, "secret PW: no value")
	_, err = hosts.Logs(t.Context(), fleet.LogsOptions{})
	assert.ErrorAs(t, err, new(*fleet.InputError))
}

func TestOverlappingCallsRunAStepOnce(t *testing.T) {
	servers, options := startHosts(t, "a", "b")
	hosts := open(t, loadText(t, header+"cmds = [{ name = 's', cmd = 'echo x >>count' }]\n[test]\nt = 'len(hosts) == 2'"), options)
	var calls sync.WaitGroup
	for range 3 {
		calls.Go(func() {
			_, err := hosts.Provision(t.Context(), fleet.StepOptions{})
			assert.NoError(t, err)
		})
		calls.Go(func() {
			_, err := hosts.Test(t.Context(), fleet.TestOptions{})
			assert.NoError(t, err)
		})
	}
	calls.Wait()
	for _, host := range servers.Hosts {
		count, err := os.ReadFile(filepath.Join(host.Home, "count"))
		require.NoError(t, err)
		assert.Equal(t, "x\n", string(count))
	}
}

func TestACallThatIsCutShortReturnsAnError(t *testing.T) {
	file := loadText(t, header+"cmds = [{ name = 's', cmd = 'sleep 0.3' }]\n[test]\nt = 'true'")
	_, options := startHosts(t, "a")
	ctx, cancel := context.WithCancel(t.Context())
	options.Events = func(event fleet.Event) {
		if event.Kind == fleet.StepBegan {
			cancel()
		}
	}
	hosts := open(t, file, options)
	report, err := hosts.Provision(ctx, fleet.StepOptions{})
	assert.ErrorIs(t, err, context.Canceled)
	assert.Len(t, report.Hosts, 1)

	errorOf := func(_ any, err error) error { return err }
	for i, err := range []error{
		errorOf(file.Open(ctx, options)), errorOf(file.Check(ctx, fleet.CheckOptions{})), file.Export(ctx, io.Discard, fleet.ExportOptions{}),
		errorOf(hosts.Plan(ctx, fleet.StepOptions{})), errorOf(hosts.Status(ctx)), errorOf(hosts.Test(ctx, fleet.TestOptions{})),
		errorOf(hosts.Query(ctx, fleet.QueryOptions{})), errorOf(hosts.Adopt(ctx, fleet.AdoptOptions{})), errorOf(hosts.Logs(ctx, fleet.LogsOptions{})),
		errorOf(hosts.Exec(ctx, fleet.ExecOptions{})), errorOf(hosts.Resolve(ctx, fleet.ResolveOptions{Resolution: provision.Done})),
	} {
		assert.ErrorIs(t, err, context.Canceled, i)
	}
	_, err = hosts.Provision(t.Context(), fleet.StepOptions{})
	assert.NoError(t, err, "the fleet outlasts a call")
	require.NoError(t, hosts.Close())
	assert.ErrorContains(t, errorOf(hosts.Status(t.Context())), "closed")
}

func TestHostKeysFromMemory(t *testing.T) {
	_, options := startHosts(t, "a")
	_, other := startHosts(t, "b")
	query := func(options fleet.Options) error {
		_, err := open(t, loadText(t, ""), options).Query(t.Context(), fleet.QueryOptions{})
		return err
	}
	options.KnownHosts = nil
	assert.ErrorIs(t, query(options), fleet.ErrFailed, "unknown")

	learning, pinned := options, map[string]string{}
	learning.AcceptNew, learning.OnNewKey = true, func(host, key string) { pinned[host] = key }
	require.NoError(t, query(learning))
	options.Hosts[0].HostKey = pinned["a"]
	assert.NoError(t, query(options))

	other.Hosts[0].HostKey = pinned["a"]
	assert.ErrorIs(t, query(other), fleet.ErrFailed, "a pin wins over known_hosts")
	options.AllowAddress = func(netip.Addr) bool { return false }
	assert.ErrorIs(t, query(options), fleet.ErrFailed)
}

func TestBadOptionsAreInputErrors(t *testing.T) {
	one := []fleet.Host{{Name: "localhost"}}
	loop := map[string]any{}
	loop["loop"] = loop
	for name, options := range map[string]fleet.Options{
		"no name":            {Hosts: []fleet.Host{{Address: "localhost"}}},
		"a flag for a name":  {Hosts: []fleet.Host{{Name: "-oProxyCommand=x"}}},
		"a bad user":         {Hosts: []fleet.Host{{Name: "localhost", User: "a;b"}}},
		"a bad port":         {Hosts: []fleet.Host{{Name: "localhost", Port: -1}}},
		"twice":              {Hosts: []fleet.Host{{Name: "localhost"}, {Name: "LOCALHOST"}}},
		"vars without end":   {Hosts: []fleet.Host{{Name: "localhost", Vars: loop}}},
		"a bad host key":     {Hosts: []fleet.Host{{Name: "localhost", HostKey: "x"}}},
		"a bad private key":  {Hosts: one, PrivateKeys: [][]byte{nil}},
		"two inventories":    {Hosts: one, HostPatterns: []string{"localhost"}},
		"negative parallel":  {Hosts: one, Parallel: -1},
		"nobody to ask":      {Hosts: one, AskSudoPassword: true},
		"a limit outside":    {Hosts: one, Limit: []string{"@../hosts"}},
		"no such step":       {Hosts: one, For: fleet.StepOptions{Through: "x"}},
		"no such reason":     {Hosts: one, For: fleet.StepOptions{Allow: []string{"edited"}}},
		"no such resolution": {Hosts: one, For: fleet.ResolveOptions{}},
		"no such fact":       {Hosts: one, For: fleet.QueryOptions{Names: []string{"x"}}},
	} {
		_, err := loadText(t, header).Open(t.Context(), options)
		assert.ErrorAs(t, err, new(*fleet.InputError), name)
	}
	_, err := loadText(t, header).Open(t.Context(), fleet.Options{Hosts: []fleet.Host{}})
	assert.ErrorIs(t, err, fleet.ErrNoHosts)
}
