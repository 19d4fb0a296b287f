package lab_test

import (
	"context"
	"fmt"
	"net"
	"os/exec"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
)

func ssh(t *testing.T, l *lab.Lab, host *lab.Host, command string) string {
	t.Helper()
	args := append(l.Flags(), "-p", fmt.Sprint(host.Port), "127.0.0.1", command)
	output, err := exec.CommandContext(t.Context(), lab.Need(t, "ssh"), args...).CombinedOutput()
	require.NoError(t, err, "%s\n%s", output, host.Log())
	return string(output)
}

func TestAPlainHostHasAHomeOfItsOwn(t *testing.T) {
	l := lab.New(t)
	host := l.Start(lab.Options{})
	assert.Equal(t, host.Path("/")+"\n", ssh(t, l, host, "echo $HOME"))
	assert.Equal(t, 1, host.Logins())
}

func TestAnIsolatedHostCannotChangeThisMachine(t *testing.T) {
	l := lab.New(t)
	host := l.Start(lab.Options{Isolated: true})
	assert.Equal(t, "read-only\n", ssh(t, l, host, "touch /srv/mine; test -w /etc || echo read-only"))
	assert.FileExists(t, host.Path("/srv/mine"))
	assert.NoFileExists(t, "/srv/mine")

	const bootID = "cat /proc/sys/kernel/random/boot_id"
	before := ssh(t, l, host, bootID)
	host.Restart()
	assert.NotEqual(t, before, ssh(t, l, host, bootID))
}

func TestAFreePortIsNotGivenOutAgain(t *testing.T) {
	lab.NeedLinux(t)
	given := map[int]bool{}
	for range 500 {
		port := lab.FreePort(t)
		require.NotContains(t, given, port)
		given[port] = true
	}
}

func TestNothingListensOnAFreePortWhileProgramsStart(t *testing.T) {
	lab.NeedLinux(t)
	ctx, stop := context.WithCancel(t.Context())
	var starters sync.WaitGroup
	defer starters.Wait()
	defer stop()
	for range 4 {
		starters.Go(func() {
			for ctx.Err() == nil {
				_ = exec.CommandContext(ctx, "true").Run()
			}
		})
	}
	for range 300 {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", fmt.Sprint("127.0.0.1:", lab.FreePort(t)))
		require.NoError(t, err)
		require.NoError(t, listener.Close())
	}
}
