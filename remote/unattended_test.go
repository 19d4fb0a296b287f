package remote

import (
	"os/exec"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
)

func TestAnUnattendedLoginUsesOnlyWhatWasAnswered(t *testing.T) {
	s := newSite(t)
	require.NoError(t, exec.CommandContext(t.Context(), lab.Need(t, "ssh-keygen"), "-p", "-a", "1", "-N", "sesame", "-f", s.Identity).Run())
	var asked atomic.Int32
	dialer := dialerWith(t, Options{Flags: flagsOf(t, s.Flags()...), Timeout: patience, Prompt: func(string) (string, error) {
		asked.Add(1)
		return "sesame", nil
	}})
	assert.Equal(t, KeyLocked, visit(t, dialer.Unattended(), s.target))
	assert.Zero(t, asked.Load())
	assert.Equal(t, reached, visit(t, dialer, s.target))
	assert.Equal(t, reached, visit(t, dialer.Unattended(), s.target))
	assert.EqualValues(t, 1, asked.Load())
}

func TestAnUnattendedLoginPassesByAControlMaster(t *testing.T) {
	s := newSite(t)
	socket := filepath.Join(s.Dir, "master")
	flags := append(s.Flags(), "-o", "ControlPath="+socket, "-p", strconv.Itoa(s.host.Port))
	master := exec.CommandContext(t.Context(), lab.Need(t, "ssh"), append(flags, "-M", "-N", s.target.Host)...)
	require.NoError(t, master.Start())
	t.Cleanup(func() { _ = master.Wait() })
	require.EventuallyWithT(t, func(t *assert.CollectT) { assert.FileExists(t, socket) }, patience, 10*time.Millisecond)

	dialer := dialerWith(t, Options{Flags: flagsOf(t, flags...), Timeout: patience, OpenSSH: true})
	assert.Equal(t, reached, visit(t, dialer, s.target))
	assert.Equal(t, 1, s.host.Logins())
	assert.Equal(t, reached, visit(t, dialer.Unattended(), s.target))
	assert.Equal(t, 2, s.host.Logins())
}
