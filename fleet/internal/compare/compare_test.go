package compare

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/internal/lists"
)

// surveyed runs the script here, with only the programs in path.
func surveyed(t *testing.T, scope Scope, shell, path string) (State, error) {
	t.Helper()
	command := exec.CommandContext(t.Context(), shell, "-c", scope.scripts()[0])
	command.Env = []string{"PATH=" + path, "HOME=" + scope.paths[0]}
	printed, err := command.CombinedOutput()
	require.NoError(t, err)
	return parse(string(printed))
}

func parse(printed string) (State, error) {
	state := State{}
	return state, state.add(printed)
}

func busyBoxPath(t *testing.T, without string) string {
	dir := t.TempDir()
	for _, applet := range strings.Fields(strings.Replace("sh find stat sha256sum readlink cat sed awk", without, "", 1)) {
		require.NoError(t, os.Symlink(lab.Need(t, "busybox"), filepath.Join(dir, applet)))
	}
	return dir
}

func TestFilesAreToldApartWhateverTheirNames(t *testing.T) {
	lab.NeedLinux(t)
	names := []string{"plain", "a b", " lead", "a:b:c", "new\nline", "back\\slash", "cr\r", "-n", "\xff", "*", "$(false)"}
	for name, path := range map[string]func() string{"GNU": func() string { return os.Getenv("PATH") }, "BusyBox": func() string { return busyBoxPath(t, "") + ":/usr/bin" }} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			scope := Scope{paths: []string{dir, dir + "/absent"}, ignore: []string{dir + "/*.log", "~/file"}}
			for _, name := range append(names, "mode", "type", "deep/x.log") {
				lab.Write(t, filepath.Join(dir, name), "old")
			}
			require.NoError(t, os.Symlink("old", dir+"/link"))
			before, err := surveyed(t, scope, lab.Need(t, "sh"), path())
			require.NoError(t, err)

			wanted := []Difference{
				{Kind: File, Name: dir + "/empty", Only: "after"},
				{Kind: File, Name: dir + "/link", Trait: "target", Values: []string{"old", "new"}},
				{Kind: File, Name: dir + "/mode", Trait: "mode", Values: []string{"0644", "0600"}},
				{Kind: File, Name: dir + "/new/folder/file", Only: "after"},
				{Kind: File, Name: dir + "/type", Trait: "type", Values: []string{"file", "pipe"}},
			}
			for _, name := range names {
				wanted = append(wanted, Difference{Kind: File, Name: lab.Write(t, filepath.Join(dir, name), "new"), Trait: "content"})
			}
			lab.Write(t, dir+"/deep/x.log", "new")
			lab.Write(t, dir+"/file", "a ledger, which only in the home is left out")
			lab.Write(t, dir+"/new/folder/file", "")
			for _, err := range []error{
				os.Mkdir(dir+"/empty", 0o755), os.Chmod(dir+"/mode", 0o600), os.Remove(dir + "/link"), os.Symlink("new", dir+"/link"),
				os.Remove(dir + "/type"), syscall.Mkfifo(dir+"/type", 0o600),
			} {
				require.NoError(t, err)
			}
			after, err := surveyed(t, scope, lab.Need(t, "bash"), path())
			require.NoError(t, err)
			assert.ElementsMatch(t, wanted, scope.differences(Side{"before", before}, Side{"after", after}))
		})
	}
}

func TestAHostWithoutAToolIsNotTakenForEmpty(t *testing.T) {
	_, err := surveyed(t, Scope{paths: []string{t.TempDir()}, ignore: alwaysDiffers}, lab.Need(t, "sh"), busyBoxPath(t, "sha256sum"))
	assert.ErrorContains(t, err, "sha256sum is not installed")
}

func TestAnyNumberOfWrittenFilesIsSurveyed(t *testing.T) {
	lab.NeedLinux(t)
	dir := t.TempDir()
	written := []string{"~/in-home", "/srv/within", lab.Write(t, dir+"/in-home", ""), lab.Write(t, dir+"/ignored/file", "")}
	for n := range 5000 {
		written = append(written, fmt.Sprint(dir, "/a folder that is not there/", n))
	}
	state := State{}
	for _, script := range (Scope{paths: []string{"/srv"}, ignore: []string{dir + "/ignored"}}).With(written).scripts()[1:] {
		command := exec.CommandContext(t.Context(), lab.Need(t, "sh"), "-c", script)
		command.Env = append(os.Environ(), "HOME="+dir)
		printed, err := command.CombinedOutput()
		require.NoError(t, err)
		require.NoError(t, state.add(string(printed)))
	}
	assert.ElementsMatch(t, []Item{{Kind: File, Name: "./in-home"}, {Kind: File, Name: dir + "/in-home"}}, slices.Collect(maps.Keys(state)))
}

func TestWhatCannotBeReadFailsTheHost(t *testing.T) {
	_, err := parse("\x00failures\x00\x00find: '/opt': No such file or directory\nfind: '/etc/ssl/private': Permission denied")
	assert.EqualError(t, err, "not all of it can be read, so it cannot be compared; run again with --sudo, or add to ignore in [rehearse]\nfind: '/etc/ssl/private': Permission denied")
}

func printed(records ...string) string {
	return strings.Join(lists.Map(append(records, "failures "), func(record string) string { return "\x00" + strings.Replace(record, " ", "\x00\x00", 1) }), "")
}

func TestPackagesAccountsAndServices(t *testing.T) {
	first, err := parse(printed(
		"packages kernel.x86_64 6.1\nkernel.x86_64 6.2\nnginx 1.22\nlinux-headers 1\n",
		"passwd www:x:33:33::/var/www:/bin/false\nann:x:1000:1000::/home/ann:/bin/sh\n", "group www:x:33:\nann:x:1000:\nsudo:x:27:ann\n", "passwords ann locked\n",
		"services cron.service   enabled enabled\nssh.service enabled enabled\n",
		"stats 81a4:33:33:www:www:/srv/a\n81a4:7:7:UNKNOWN:UNKNOWN:/srv/b\n",
	))
	require.NoError(t, err)
	second, err := parse(printed(
		"packages kernel.x86_64 6.2\nkernel.x86_64 6.1\nnginx 1.24\n",
		"passwd www:x:34:35::/var/www:/bin/false\nann:x:1001:1001::/home/ann:/bin/sh\n", "group www:x:35:\nann:x:1001:\nsudo:x:27:\n", "passwords ann empty\n",
		"services cron.service masked enabled\n",
		"stats 81a4:34:35:www:www:/srv/a\n81a4:8:7:UNKNOWN:UNKNOWN:/srv/b\n",
	))
	require.NoError(t, err)
	assert.Equal(t, []Difference{
		{Kind: Package, Name: "nginx", Trait: "version", Values: []string{"1.22", "1.24"}},
		{Kind: Account, Name: "ann", Trait: "groups", Values: []string{"ann,sudo", "ann"}},
		{Kind: Account, Name: "ann", Trait: "password", Values: []string{"locked", "empty"}},
		{Kind: Account, Name: "ann", Trait: "uid", Values: []string{"1000", "1001"}},
		{Kind: Service, Name: "cron.service", Trait: "state", Values: []string{"enabled", "masked"}},
		{Kind: Service, Name: "ssh.service", Only: "a"},
		{Kind: File, Name: "/srv/b", Trait: "owner", Values: []string{"7:7", "8:7"}},
	}, Scope{ignore: []string{"package:linux-*", "*"}}.differences(Side{"a", first}, Side{"b", second}))
}

func FuzzParse(f *testing.F) {
	f.Add(printed("packages a 1\n", "stats 81a4:0:0:root:root:/a\n", "sums 00  /a\n", "passwd a:x:1:1::/:/bin/sh", "group a:x:1:a"))
	f.Add("\x00stat\x00/a\nb\x0081a4:0:0:root:root\n\x00link\x00/c\x00d\n" + printed())
	f.Fuzz(func(t *testing.T, text string) {
		if state, err := parse(text); err == nil {
			assert.Empty(t, Scope{}.differences(Side{"a", state}, Side{"b", state}))
			assert.Contains(t, text, "\x00failures\x00", "a description that is cut short is refused")
		}
	})
}
