//go:build vm

package vm

import (
	"crypto/md5"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/sub/sub/test/internal/harness"
)

// Every step writes a file of its own, and flushes nothing. Some also replace the files of /srv/site.
const stepCount, effectLines = 40, 3000

func stepName(number int) string { return fmt.Sprintf("s%02d", number) }

// uploadedBy returns the names that a step uploads: none, a new one, one that it replaces, or enough to be flushed together.
func uploadedBy(number int) (names []string) {
	if number%5 == 3 {
		return []string{stepName(number)}
	}
	for i := range []int{0, 12, 0, 0, 1}[number%5] {
		names = append(names, fmt.Sprint("f", i))
	}
	return names
}

// content is what a step puts in any file.
func content(step string) string { return strings.Repeat(step+"\n", effectLines) }

func hashOf(step string) string { return fmt.Sprintf("%x", md5.Sum([]byte(content(step)))) }

// onlyAFile starts the name of a step without a script, which follows the step whose name and content its file has.
const onlyAFile = "file-"

// chained is told on the console by a step that an earlier one's start command has reached.
const chained = "chained steps"

// tellIfChained is for a step that leads no chain. Its runner's children are then the watchdog, the step, and a chain's listener.
const tellIfChained = `[ "$(wc -w </proc/$PPID/task/$PPID/children)" -lt 3 ] || echo ` + chained + ` >/dev/console`

func writeWorkload(op *harness.Operator) {
	var text strings.Builder
	for number := range stepCount {
		step, extra := stepName(number), ""
		if uploadedBy(number+1) != nil {
			extra = tellIfChained
		}
		fmt.Fprintf(&text, `[[provision.cmds]]
name = %q
cmd = '''
echo "start $SUB_STEP $$" >/dev/ttyS1
awk 'BEGIN { for (i = 0; i < %d; i++) print %[1]q }' >/srv/%[1]s
%[3]s
echo "finish $SUB_STEP $$" >/dev/ttyS1
'''
`, step, effectLines, extra)
		for _, name := range uploadedBy(number) {
			op.Write(step+"/"+name, content(step))
		}
		if op.Has(step) {
			fmt.Fprintf(&text, "files = [{ src = %q, dest = '/srv/site' }]\n", step)
		}
		if number%5 == 2 {
			fmt.Fprintf(&text, "[[provision.cmds]]\nname = '%s%s'\nrepeatable = true\nfiles = [{ content = %q, dest = '/srv/site/%[2]s' }]\n", onlyAFile, step, content(step))
		}
	}
	op.Steps(text.String())
}

// disks is what a guest found when it booted.
type disks struct {
	locks []string
	// writers has, for each file, the number of the step whose content it holds, or -1.
	writers map[string]int
}

func parseDisks(console string) disks {
	d := disks{writers: map[string]int{}}
	var hashes []string
	for number := range stepCount {
		hashes = append(hashes, hashOf(stepName(number)))
	}
	for line := range strings.Lines(console) {
		switch words := strings.Fields(line); {
		case len(words) == 2 && words[0] == "lock":
			d.locks = append(d.locks, words[1])
		case len(words) == 3 && words[0] == "file":
			d.writers[words[2]] = slices.Index(hashes, words[1])
		}
	}
	return d
}

// hasEffectOf is whether the step's file is whole, and each of its uploads is its own or a later step's.
func (d disks) hasEffectOf(step string) bool {
	if name, only := strings.CutPrefix(step, onlyAFile); only {
		number, written := d.writers["/srv/site/"+name]
		return written && stepName(number) == name
	}
	number, written := d.writers["/srv/"+step]
	return written && stepName(number) == step &&
		!slices.ContainsFunc(uploadedBy(number), func(name string) bool { return d.writers["/srv/site/"+name] < number })
}

// torn lists the uploaded files that are no step's.
func (d disks) torn() (paths []string) {
	for path, writer := range d.writers {
		if writer < 0 && strings.HasPrefix(path, "/srv/site/") {
			paths = append(paths, path)
		}
	}
	return paths
}

func TestPowerCutDamageIsSeenOnTheDisks(t *testing.T) {
	file := func(path, step string) string { return "file " + hashOf(step) + "  /srv/" + path + "\r\n" }
	for name, c := range map[string]struct {
		console   string
		hasEffect bool
		torn      []string
	}{
		"whole":          {file("s04", "s04") + file("site/f0", "s04"), true, nil},
		"replaced since": {file("s04", "s04") + file("site/f0", "s06"), true, nil},
		"old upload":     {file("s04", "s04") + file("site/f0", "s01"), false, nil},
		"no upload":      {file("s04", "s04"), false, nil},
		"torn upload":    {file("s04", "s04") + file("site/f0", "half"), false, []string{"/srv/site/f0"}},
		"torn effect":    {file("s04", "half") + file("site/f0", "s04"), false, nil},
	} {
		found := parseDisks(c.console)
		assert.Equal(t, c.hasEffect, found.hasEffectOf("s04"), name)
		assert.Equal(t, c.torn, found.torn(), name)
	}
}
