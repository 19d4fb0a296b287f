package stories

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/sub/sub/test/stories/internal/site"
	"github.com/sub/sub/test/stories/internal/tree"
)

// leftOut holds the keys that in-process hosts cannot use, and why. Each covers the keys within it.
var leftOut = map[string]string{
	".rehearse":                 "it is for stand-ins, which test/rehearsal has",
	".ssh.jump":                 "the hosts forward no connections",
	".collect.*(fil/ping)":      "not every account may send ICMP, and loopback answers for a host that is down",
	".provision.cmds.*.reboot":  "the hosts have this machine's boot id, which never changes",
	".task.*.cmds.*.reboot":     "the same",
	".task.*.cmds.*.probe":      "only a repeatable step may have one, and a task has none",
	".provision.reboot_command": "nothing reboots",
	".provision.reboot_timeout": "nothing reboots",
}

// The generator knows a key only if its files really have it, so there is no list to keep in step.
func TestEveryKeyIsGenerated(t *testing.T) {
	generated := map[string]bool{}
	for seed := range uint64(3000) {
		plot := plots(seed).Example(int(seed))
		written := site.New(plot.site, plot.steps).Write(site.Access{HasOpenSSH: true})
		for _, file := range written.Trees {
			for _, key := range tree.KeysIn(file) {
				generated[key] = true
			}
		}
	}
	all, excuses := tree.AllKeys(), slices.Collect(maps.Keys(leftOut))
	assert.Subset(t, all, excuses, "leftOut names a key that does not exist")
	for _, key := range all {
		if slices.ContainsFunc(excuses, func(excuse string) bool { return key == excuse || strings.HasPrefix(key, excuse+".") }) {
			assert.False(t, generated[key], "%s is generated, so take it out of leftOut", key)
		} else {
			assert.True(t, generated[key], "no generated file has %s: add it in test/stories/internal/site", key)
		}
	}
}
