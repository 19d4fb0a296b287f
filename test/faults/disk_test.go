package faults

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/provision"
	"github.com/sub/sub/test/internal/harness"
)

// newSmallHost starts a real sshd, whose ledger has a small disk to itself.
func newSmallHost(t *testing.T, sh shell) *host {
	op := harness.NewOperator(t)
	server := op.SSHD(lab.Options{Isolated: true, Prepare: fmt.Sprintf("mount --bind %s /bin/sh\nmount -t tmpfs -o size=256k,nr_inodes=100 small /srv", sh.program)})
	target, err := inventory.ParseHost("root@" + server.Address)
	require.NoError(t, err)
	return &host{Folder: harness.FolderAt(t, server.Path("/root")), t: t, ledger: "/srv/sub", target: target, owner: op, silence: harness.Patience}
}

// shell runs a script as a step of a second ledger, which is on another disk.
func (h *host) shell(script string) {
	other := *h
	other.ledger = "~/other"
	other.run(build, provision.StepSpec{Name: "s", Script: script}).expect("changed: s=ran")
	h.Remove("other")
}

func TestADiskThatTakesNoWritesIsNamed(t *testing.T) {
	eachShell(t, func(t *testing.T, sh shell) {
		for _, tc := range []struct{ name, harm, fix, message string }{
			{"full", "cat /dev/zero >>/srv/fill || :", "rm /srv/fill", "the disk is full"},
			{"no inodes", "touch /srv/fill{1..100} || :", "rm /srv/fill*", "the disk is full"},
			// It is made elsewhere, since a mount on which the runner has just opened its log cannot turn read-only.
			{"read-only", "[ ! -w /srv ] || { mkdir -p /run/ro; mount --bind -o ro /srv /run/ro; mount --move /run/ro /srv; }", "umount /srv", "read-only"},
		} {
			t.Run(tc.name, func(t *testing.T) {
				h := newSmallHost(t, sh)
				h.shell(tc.harm)
				assert.ErrorContains(t, h.run(build, a).expect("failed: a=pending").Err, tc.message, "on a blank host")
				h.shell(tc.fix)
				h.run(build, a).expect("changed: a=ran")

				h.shell(tc.harm)
				h.run(build, a).expect("ok: a=done")
				assert.ErrorContains(t, h.run(build, a, b).expect("failed: a=done b=pending").Err, tc.message, "before a step")
				h.shell(tc.fix)

				steps := []provision.StepSpec{a, once("b", tc.harm), once("c", "")}
				assert.ErrorContains(t, h.run(build, steps...).expect("failed: a=done b=interrupted c=pending").Err, tc.message, "after a step")
				h.settled("g1")
				h.shell(tc.harm) // the runner has given back what it had
				assert.ErrorContains(t, h.run(resolve(provision.Done)).expect("failed:").Err, tc.message)
				h.shell(tc.fix)
				h.run(build, steps...).expect("refused interrupted: a=done b=interrupted c=pending")
				h.run(resolve(provision.Done)).expect("changed:")
				h.run(build, steps...).expect("changed: a=done b=done c=ran")
				assert.Equal(t, "a b c", h.journal())
			})
		}
	})
}

func TestAStepThatFailsOnAFullDiskSaysSo(t *testing.T) {
	eachShell(t, func(t *testing.T, sh shell) {
		h := newSmallHost(t, sh)
		got := h.run(build, once("a", "cat /dev/zero >/srv/fill")).expect("failed: a=failed")
		assert.ErrorContains(t, got.Err, "the disk is full", "its log had no room for why")
	})
}
