//go:build linux

package rehearsal

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/test/internal/harness"
	"github.com/sub/sub/test/internal/yard"
)

// startWaiting returns a rehearsal that is in a step, which ends once its stand-in has the file /srv/go.
func (s *site) startWaiting(args ...string) *harness.Run {
	s.t.Helper()
	s.inventory(1)
	s.file(step("wait", "echo waiting; until [ -e /srv/go ]; do sleep 0.1; done"))
	run := s.StartJSON(append([]string{"rehearse", "-v"}, args...)...)
	run.AwaitStderr("web1 | waiting")
	return run
}

func TestCtrlCLeavesNothingEvenWithKeep(t *testing.T) {
	underEachEngine(t, func(t *testing.T, s *site) {
		run := s.startWaiting("--keep")
		run.Signal(os.Interrupt)
		assert.Contains(t, run.Exits(130), "removing the stand-ins")
		assert.Empty(t, s.Leftovers())

		run = s.Start("rehearse")
		run.AwaitStderr("starting 1 stand-in")
		run.Signal(os.Interrupt)
		run.Exits(130)
		assert.Empty(t, s.Leftovers())
	})
}

func TestOnlyWhatAKilledRehearsalLeftIsRemoved(t *testing.T) {
	underEachEngine(t, func(t *testing.T, s *site) {
		s.inventory(1)
		s.file(step("a", "echo kept >/srv/note"))
		kept := s.reportOf(s.StartJSON("rehearse", "--keep"), 0).Kept
		running := s.startWaiting()
		others := s.Leftovers()
		s.startWaiting().Kill()
		require.Greater(t, len(s.Leftovers()), len(others))

		s.file(step("a", "true"))
		s.Sub(0, "rehearse")
		assert.ElementsMatch(t, others, s.Leftovers())

		assert.Equal(t, "kept", s.Shell(strings.Replace(kept.Enter[0], " -it ", " ", 1)+" -c 'cat /srv/note'"))
		s.Shell(kept.Remove)
		s.Shell(s.Program + " exec $(" + s.Program + " ps --format '{{.Names}}' | grep web1) touch /srv/go")
		assert.Equal(t, "fresh again", s.reportOf(running, 0).verdicts())
		assert.Empty(t, s.Leftovers())
	})
}

func TestWhatIsMissingIsNamedBeforeAnythingStarts(t *testing.T) {
	s := newSite(t, yard.Podman)
	s.file(step("a", "true"))
	s.Commit("first")
	for wanted, args := range map[string][]string{
		"podman has no image localhost/other, and sub fetches none; build it, or run: podman pull localhost/other": {"--image", "localhost/other"},
		"docker is not on PATH":           {"--engine", "docker"},
		"git knows no such commit here":   {"--from", "mian"},
		"it has none of the chosen hosts": {"--from", "HEAD", "--limit", "web3"},
	} {
		s.inventory(3)
		assert.Contains(t, s.Sub(2, append([]string{"rehearse"}, args...)...), wanted)
	}
	assert.Empty(t, s.Leftovers())
}
