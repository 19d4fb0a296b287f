package files

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/remote"
)

func TestMain(m *testing.M) { os.Exit(lab.BuildOnce(m)) }

// site is one isolated host, and the operator's folder.
type site struct {
	*lab.Host
	t           *testing.T
	lab         *lab.Lab
	dir, binary string
}

// shells makes each of them the host's sh. With BusyBox, so is every utility.
var shells = map[string]string{
	"dash": "",
	"bash": "mount --bind /usr/bin/bash /usr/bin/dash",
	"busybox": `mkdir /run/bin && cp /usr/bin/busybox /usr/bin/bash /run/bin && /run/bin/busybox --install -s /run/bin
		mv /run/bin/bash /run/login && sed 's,/bin/bash,/run/login,' /etc/passwd >/run/passwd
		mount --bind /run/passwd /etc/passwd && mount --bind /run/bin /usr/bin`,
}

func newSite(t *testing.T, prepare string) *site {
	t.Helper()
	t.Parallel()
	lab.Need(t, "busybox")
	l := lab.New(t)
	return &site{Host: l.Start(lab.Options{Isolated: true, Prepare: prepare}), t: t, lab: l, dir: t.TempDir(), binary: lab.Sub(t)}
}

func (s *site) write(name, content string) { lab.Write(s.t, filepath.Join(s.dir, name), content) }

// describe writes the file. The text goes on from the keys of [provision].
func (s *site) describe(text string) {
	flags, err := json.Marshal(remote.Quote(s.lab.Flags()...))
	require.NoError(s.t, err)
	s.write("sub.toml", fmt.Sprintf("ssh.opts = [%s]\ncollect = [{ type = 'gen/list', hosts = [%q] }]\n[provision]\ngen = 'g'\n%s", flags, s.Address, text))
}

type run struct {
	*exec.Cmd
	t      *testing.T
	output bytes.Buffer
}

func (s *site) start(args ...string) *run {
	r := &run{Cmd: exec.CommandContext(s.t.Context(), s.binary, args...), t: s.t}
	r.Dir, r.Stdout, r.Stderr = s.dir, &r.output, &r.output
	require.NoError(s.t, r.Start())
	return r
}

func (r *run) exits(code int) string {
	r.t.Helper()
	_ = r.Wait()
	require.Equal(r.t, code, r.ProcessState.ExitCode(), r.output.String())
	return r.output.String()
}

func (r *run) kill() {
	require.NoError(r.t, r.Process.Kill())
	_ = r.Wait()
}

func (s *site) read(path string) string {
	content, _ := os.ReadFile(s.Path(path))
	return string(content)
}

func (s *site) list(path string) (names []string) {
	entries, _ := os.ReadDir(s.Path(path))
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func (s *site) await(condition func() bool) {
	s.t.Helper()
	require.Eventually(s.t, condition, 2*time.Minute, 2*time.Millisecond)
}
