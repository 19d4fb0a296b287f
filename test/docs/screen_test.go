package docs_test

import (
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// rewind is how sub takes its progress off the screen, or draws it again: it moves up that many lines.
var rewind = regexp.MustCompile(`^(?:.*\r)?\x1b\[(\d+)A`)

var styleOrErasure = regexp.MustCompile(`\x1b\[[\d;]*[mKJ]|\r`)

// leftOnScreen returns what a terminal still shows after it was sent the text.
func leftOnScreen(sent string) string {
	var screen []string
	for line := range strings.Lines(sent) {
		if found := rewind.FindStringSubmatch(line); found != nil {
			up, _ := strconv.Atoi(found[1])
			screen, line = screen[:len(screen)-up], line[len(found[0]):]
		}
		if line = styleOrErasure.ReplaceAllString(line, ""); line != "" {
			screen = append(screen, strings.TrimRight(line, " \n")+"\n")
		}
	}
	return strings.Join(screen, "")
}

// What differs from run to run: times, commits and durations.
var changeable = regexp.MustCompile(`\d{4}-\d\d-\d\d \d\d:\d\d(:\d\d)?|commit [0-9a-f]{12}|\bin (\d+m)?[\d.]+m?s\b`)

// shows reports whether a page's output is what was printed. In it, "…" stands
// for any text within a line, and a line of only that for any lines.
func shows(shown, printed string) bool {
	pattern := ""
	for line := range strings.Lines(changeable.ReplaceAllString(shown, "*")) {
		if strings.TrimSpace(line) == "…" {
			pattern += `(?:.*\n)*`
		} else {
			pattern += strings.ReplaceAll(regexp.QuoteMeta(line), "…", ".*")
		}
	}
	return regexp.MustCompile(`\A` + pattern + `\z`).MatchString(changeable.ReplaceAllString(printed, "*"))
}

func TestOutputIsCompared(t *testing.T) {
	for _, c := range []struct {
		shown, sent string
		same        bool
	}{
		{"web1  ok\n", "web1  ok\r\n", true},
		{"web1  ok\n", "web1  failed\r\n", false},
		{"web1  ok\n", "web1  ok\r\nweb2  ok\r\n", false},
		{"", "error\r\n", false},
		{"built in 1.2s\n", "built in 350ms\r\n", true},
		{"a\n…\nd…\n", "a\r\nb\r\nc\r\ndone\r\n", true},
		{"a…\n", "a\r\nb\r\n", false},
		{"kept\ndone\n", "kept\r\n\rbar\x1b[K\r\nstep\x1b[K\r\n\x1b[J\r\x1b[2Abar\x1b[K\r\n\x1b[J\r\x1b[1A\x1b[Jdone\r\n", true},
	} {
		assert.Equal(t, c.same, shows(c.shown, leftOnScreen(c.sent)), "%q", c.sent)
	}
}
