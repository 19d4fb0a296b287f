//go:build linux

package docs_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/creack/pty"
	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/remote"
	"github.com/sub/sub/test/internal/harness"
	"github.com/sub/sub/test/internal/yard"
)

// A desk is where a page's reader sits: a folder, a terminal, and whatever the page takes for granted.
// That is in testdata, in an archive with the page's path. Its comment may have these lines:
//
//	hosts NAME...   real sshd hosts, which ssh reaches by those names, also under example.org
//	needs PROGRAM   the page is skipped without it
//	podman          the reader is an ordinary account that has podman, and no network
//
// A member "before N" is shell that runs before the page's Nth session. It finds the page's blocks in $blocks,
// as 1.toml, 2.toml, 1.cue and so on. Any other member is a file in the folder.
type desk struct {
	*harness.Operator
	t       *testing.T
	tools   harness.Folder // first on PATH
	scripts map[string]string
	shell   []string
}

// writableSystem lets steps change an isolated host's /etc and /usr/local.
const writableSystem = `for folder in /etc /usr/local; do
	mkdir -p /run/upper$folder /run/work$folder
	mount -t overlay -o lowerdir=$folder,upperdir=/run/upper$folder,workdir=/run/work$folder overlay $folder
done`

func newDesk(t *testing.T, p page) *desk {
	t.Helper()
	d := &desk{Operator: harness.NewOperator(t), t: t, tools: harness.FolderAt(t, lab.Dir(t)), scripts: map[string]string{}}
	d.addProgram("sub", lab.Sub(t))
	d.shell = []string{"env", "-u", "CI", "-u", "COLUMNS", "NO_COLOR=1", "TERM=xterm", "TZ=UTC", "LC_ALL=C.UTF-8", "blocks=" + d.tools.Dir, "SUB_OPERATOR=deploy@laptop"}
	for _, role := range []string{"AUTHOR", "COMMITTER"} {
		d.shell = append(d.shell, "GIT_"+role+"_NAME=Test", "GIT_"+role+"_EMAIL=test@example.org")
	}
	d.shell = append(d.shell, lab.Need(t, "bash"), "-o", "pipefail", "-ec")
	lab.Need(t, "git")

	counts := map[string]int{}
	for _, b := range p.blocks() {
		counts[b.language]++
		d.tools.Write(fmt.Sprintf("%d.%s", counts[b.language], b.language), b.text)
	}
	archive, err := txtar.ParseFile(filepath.Join("testdata", strings.TrimSuffix(strings.TrimPrefix(p.name, "docs/"), ".md")+".txtar"))
	require.NoError(t, err)
	for _, member := range archive.Files {
		if strings.HasPrefix(member.Name, "before ") {
			d.scripts[member.Name] = string(member.Data)
		} else {
			d.save(member.Name, string(member.Data))
		}
	}
	for line := range strings.Lines(string(archive.Comment)) {
		if names, ok := strings.CutPrefix(line, "hosts "); ok {
			d.startHosts(strings.Fields(names))
		} else if program, ok := strings.CutPrefix(line, "needs "); ok {
			lab.Need(t, strings.TrimSpace(program))
		} else if line == "podman\n" {
			d.enterYard()
		}
	}
	t.Cleanup(func() {
		require.True(t, t.Failed() || t.Skipped() || len(d.scripts) == 0, "no session for %v", d.scripts)
	})
	return d
}

func (d *desk) addProgram(name string, command ...string) {
	require.NoError(d.t, os.Chmod(d.tools.Write(name, "#!/bin/sh\nexec "+remote.Quote(command...)+` "$@"`+"\n"), 0o755))
}

func (d *desk) startHosts(names []string) {
	config := ""
	for _, name := range names {
		host := d.Isolated(harness.Dash, writableSystem)
		config += fmt.Sprintf("Host %s %[1]s.example.org\nHostName 127.0.0.1\nPort %d\n", name, host.Port)
	}
	// Any other name is a closed port, and is never looked up.
	config += fmt.Sprintf("Host *\nHostName 127.0.0.1\nPort 1\nUser root\nIdentityFile %s\nIdentityAgent none\nUserKnownHostsFile %s\n", d.Lab().Identity, d.Lab().KnownHosts)
	d.addProgram("ssh", lab.Need(d.t, "ssh"), "-F", d.tools.Write("ssh_config", config))
}

func (d *desk) enterYard() {
	y := yard.New(d.t, yard.Rootless)
	y.AsRoot(remote.Quote("install", lab.Sub(d.t), d.tools.Path("sub")) + "\nchown -R nobody: " + remote.Quote(d.Dir))
	d.shell = slices.Insert(d.shell, 0, y.Entrance())
}

// save writes a file as the reader would: a script is executable, and all belongs to the folder's owner.
func (d *desk) save(name, text string) {
	d.Write(name, text)
	if strings.HasPrefix(text, "#!") {
		require.NoError(d.t, os.Chmod(d.Path(name), 0o755))
	}
	d.StartProgram("chown", "-R", "--reference=.", ".").Exits(0)
}

func (d *desk) prepare(session int) {
	name := fmt.Sprint("before ", session)
	if script, ok := d.scripts[name]; ok {
		printed, succeeded := d.enter(script)
		require.True(d.t, succeeded, "%s:\n%s", name, printed)
		delete(d.scripts, name)
	}
}

// enter runs shell in a terminal of 100 columns, and returns what stays on the screen.
func (d *desk) enter(command string) (printed string, succeeded bool) {
	run := d.Command(d.t.Context(), d.shell[0], append(slices.Clone(d.shell[1:]), `PATH=$blocks:$PATH`+"\n"+command)...)
	terminal, err := pty.StartWithSize(run, &pty.Winsize{Cols: 100, Rows: 50})
	require.NoError(d.t, err)
	defer terminal.Close()
	sent, _ := io.ReadAll(terminal) // a terminal ends with an error
	return leftOnScreen(string(sent)), run.Wait() == nil
}
