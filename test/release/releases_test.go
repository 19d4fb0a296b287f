// Package release guards two promises: what was written against a release keeps
// working, and a ledger that a release wrote reruns nothing.
package release

import (
	"testing"

	"github.com/sub/sub/test/internal/harness"
	"github.com/sub/sub/test/release/releases"
)

func TestMain(m *testing.M) { harness.Main(m) }

func eachRelease(t *testing.T, test func(*testing.T, releases.Release)) {
	t.Helper()
	for _, commit := range releases.Commits {
		t.Run(commit[:7], func(t *testing.T) { test(t, releases.Built(t, commit)) })
	}
}
