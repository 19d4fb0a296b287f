//go:build linux

package docs_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var update = flag.Bool("update", false, "rewrite the output in the manual's sessions, where it is wrong")

// An exchange is a command of a session, and the output that the page shows for it.
type exchange struct{ command, output string }

func exchanges(session string) (all []exchange) {
	for _, part := range strings.Split("\n"+strings.TrimSuffix(session, "\n"), "\n$ ")[1:] {
		command, output, _ := strings.Cut(part+"\n", "\n")
		all = append(all, exchange{command, output})
	}
	return all
}

// savedAs is the first line of a block that the reader is to save, or to add to a file.
var savedAs = regexp.MustCompile(`^# ([\w./-]+\.\w+)(, at the end)?\n`)

// TestSessions follows each page from top to bottom, as a reader would, on the desk that testdata has for it.
func TestSessions(t *testing.T) {
	for _, p := range manual(t) {
		if strings.Contains(p.text, "```console") {
			t.Run(strings.TrimPrefix(p.name, "docs/"), func(t *testing.T) {
				t.Parallel()
				follow(t, p)
			})
		}
	}
}

func follow(t *testing.T, p page) {
	t.Helper()
	d := newDesk(t, p)
	var fresh strings.Builder
	sessions, copied := 0, 0
	for _, b := range p.blocks() {
		if found := savedAs.FindStringSubmatch(b.text); found != nil && found[2] == "" {
			d.save(found[1], b.text)
		} else if found != nil {
			d.save(found[1], d.Read(found[1])+"\n"+b.text[len(found[0]):])
		} else if b.language == "console" {
			sessions++
			d.prepare(sessions)
			fresh.WriteString(p.text[copied:b.start] + replay(t, d, b.text))
			copied = b.end
		}
	}
	require.Equal(t, strings.Count(p.text, "```console"), sessions, "a session must start at the margin")
	if text := fresh.String() + p.text[copied:]; *update && text != p.text {
		require.NoError(t, os.WriteFile(filepath.Join(top, p.name), []byte(text), 0o644))
	}
}

// replay types a session's commands, and returns the session as it should be.
func replay(t *testing.T, d *desk, session string) (fresh string) {
	t.Helper()
	all := exchanges(session)
	require.NotEmpty(t, all, "a session without a command")
	for _, each := range all {
		printed, succeeded := d.enter(each.command)
		require.True(t, succeeded || printed != "", "%s failed in silence", each.command)
		if !shows(each.output, printed) {
			if !*update {
				assert.Equal(t, each.output, printed, "$ %s\nif the page is stale, run: make docs", each.command)
			}
			each.output = printed
		}
		fresh += fmt.Sprintf("$ %s\n%s", each.command, each.output)
	}
	return fresh
}

func TestHowTosOpenWithASession(t *testing.T) {
	for _, p := range pagesUnder(t, "docs/howto") {
		blocks := p.blocks()
		first := slices.IndexFunc(blocks, func(b block) bool { return b.language == "console" })
		assert.Equal(t, 0, first, p.name)
	}
}
