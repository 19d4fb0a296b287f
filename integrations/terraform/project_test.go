package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sub/sub/integrations/terraform/internal/provider"
	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/remote"
)

func TestMain(m *testing.M) {
	os.Exit(withProvider(m))
}

// withProvider builds the provider once, unless $SUB_PROVIDER names one.
func withProvider(m *testing.M) int {
	if os.Getenv("SUB_PROVIDER") == "" {
		dir, _ := os.MkdirTemp("", "sub") // the build then fails
		defer os.RemoveAll(dir)
		path := filepath.Join(dir, "provider")
		if output, err := exec.CommandContext(context.Background(), "go", "build", "-o", path, ".").CombinedOutput(); err != nil || os.Setenv("SUB_PROVIDER", path) != nil {
			fmt.Fprintf(os.Stderr, "cannot build the provider: %s", output)
			return 1
		}
	}
	return m.Run()
}

// project is a folder with a configuration, and a lab of hosts.
type project struct {
	*lab.Lab
	t       testing.TB
	cli     string
	dir     string
	env     []string
	servers []*lab.Host
}

func tofu(t testing.TB) string {
	return filepath.Join(lab.NeedRelease(t, "opentofu", "1.11.5"), "tofu")
}

func terraform(t testing.TB) string {
	return filepath.Join(lab.NeedRelease(t, "terraform", "1.15.5"), "terraform")
}

// eachCLI runs a test under OpenTofu and, in CI, under Terraform too.
func eachCLI(t *testing.T, hosts int, test func(*testing.T, *project)) {
	underCLIs(t, hosts, func(t *testing.T, p *project) {
		// With TLS, each start of the provider makes a P-521 certificate.
		p.env = append(p.env, "TF_DISABLE_PLUGIN_TLS=1", "GOGC="+os.Getenv("GOGC"))
		test(t, p)
	})
}

// underCLIs is eachCLI without its shortcuts: it runs them just as users do.
func underCLIs(t *testing.T, hosts int, test func(*testing.T, *project)) {
	t.Parallel()
	for _, name := range lab.Variants("tofu", "terraform") {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			find := map[string]func(testing.TB) string{"tofu": tofu, "terraform": terraform}[name]
			test(t, newProject(t, find(t), hosts))
		})
	}
}

// newProject installs the provider as "make install" does. Were it not found there,
// init would ask the host in its address, so the proxy is a closed port.
func newProject(t testing.TB, cli string, hosts int) *project {
	lab.NeedLinux(t)
	p := &project{Lab: lab.New(t), t: t, cli: cli, dir: lab.Dir(t)}
	for range hosts {
		p.servers = append(p.servers, p.Start(lab.Options{}))
	}
	home := filepath.Join(p.Dir, "home")
	output, err := exec.CommandContext(t.Context(), "../../packaging/install-provider.sh", os.Getenv("SUB_PROVIDER"), "0.0.1", home+"/.local").CombinedOutput()
	require.NoError(t, err, "%s", output)
	p.env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + home, "CHECKPOINT_DISABLE=1", "TF_INPUT=0", "TF_CLI_ARGS=-no-color", "HTTPS_PROXY=http://127.0.0.1:1",
	}
	p.write("versions.tf", fmt.Sprintf(`terraform {
  required_providers { sub = { source = %q } }
}`, provider.Source))
	require.Contains(t, p.run(0, "init"), "v0.0.1")
	return p
}

func (p *project) write(name, text string) { lab.Write(p.t, filepath.Join(p.dir, name), text) }

// configure writes main.tf. In it, HOSTS stands for all of them, ADDRESS for the first's, and SSH for how to reach them, with FLAGS.
func (p *project) configure(text string) {
	hosts := "{\n"
	for i, server := range p.servers {
		hosts += fmt.Sprintf("h%d = { address = %q }\n", i+1, server.Address)
	}
	address := "127.0.0.1:1"
	if len(p.servers) > 0 {
		address = p.servers[0].Address
	}
	flags := strconv.Quote(remote.Quote(p.Flags()...))
	p.write("main.tf", strings.NewReplacer("HOSTS", hosts+"}", "ADDRESS", address, "SSH", "{ opts = ["+flags+"] }", "FLAGS", flags).Replace(text))
}

// fleet configures one sub_fleet with these steps, on all the hosts.
func (p *project) fleet(steps string, more ...string) {
	p.configure(fmt.Sprintf(`resource "sub_fleet" "web" {
  hosts = HOSTS
  ssh   = SSH
  provision = { gen = "g", state_dir = "~/.sub", cmds = [%s] }
  %s
}`, steps, strings.Join(more, "\n")))
}

// step appends its name to the file ran.
func step(name string) string { return fmt.Sprintf(`{ name = %q, cmd = "echo %[1]s >>ran" },`, name) }

func (p *project) command(program string, args ...string) (*exec.Cmd, *bytes.Buffer) {
	command, output := exec.CommandContext(p.t.Context(), program, args...), &bytes.Buffer{}
	command.Dir, command.Env, command.Stdout, command.Stderr = p.dir, p.env, output, output
	return command, output
}

// runProgram requires an exit code, and returns the output with its lines joined, since the CLIs wrap them.
func (p *project) runProgram(code int, program string, args ...string) string {
	p.t.Helper()
	command, output := p.command(program, args...)
	_ = command.Run() // the code is checked
	require.Equal(p.t, code, command.ProcessState.ExitCode(), "%s:\n%s", args, output)
	return strings.Join(strings.Fields(output.String()), " ")
}

func (p *project) run(code int, args ...string) string {
	p.t.Helper()
	return p.runProgram(code, p.cli, args...)
}

func (p *project) apply(code int) string {
	p.t.Helper()
	return p.run(code, "apply", "-auto-approve")
}

const (
	idle    = 0
	refused = 1
	pending = 2
)

func (p *project) plan(want int) string {
	p.t.Helper()
	return p.run(want, "plan", "-detailed-exitcode")
}

func read(path string) string {
	text, _ := os.ReadFile(path) // a missing file is an empty one
	return strings.Join(strings.Fields(string(text)), " ")
}

func (p *project) state() string { return read(filepath.Join(p.dir, "terraform.tfstate")) }

// ran returns the steps that each host has run.
func (p *project) ran() (all []string) {
	for _, server := range p.servers {
		all = append(all, read(server.Path("ran")))
	}
	return all
}

func (p *project) awaitRan(want ...string) {
	p.t.Helper()
	require.Eventually(p.t, func() bool { return fmt.Sprint(p.ran()) == fmt.Sprint(want) }, 2*time.Minute, 20*time.Millisecond)
}

func (p *project) awaitLog(text string) {
	p.t.Helper()
	require.Eventually(p.t, func() bool { return strings.Contains(read(filepath.Join(p.dir, "log")), text) }, 2*time.Minute, 20*time.Millisecond)
}
