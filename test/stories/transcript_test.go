package stories

import (
	"fmt"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/sub/sub/remote"
	"github.com/sub/sub/test/stories/internal/world"
)

// note adds a line to the transcript, from which a person can act the story out again.
func (s *story) note(format string, args ...any) { fmt.Fprintf(&s.transcript, format+"\n", args...) }

func (s *story) noteFile(name, old, text string) {
	switch old {
	case text:
	case "":
		s.note("--- %s\n%s", name, text)
	default:
		s.note("%s", udiff.Unified(name, name, old, text))
	}
}

func (s *story) noteResult(result world.Result) {
	printed := result.Stderr + result.Stdout
	if strings.HasPrefix(result.Stdout, "#!") {
		printed = result.Stderr + "(a script)\n"
	} else if strings.HasPrefix(result.Stdout, "{") {
		printed = result.Stderr + strings.Join(strings.Fields(result.Stdout), " ") + "\n"
	}
	for line := range strings.Lines(printed) {
		s.note("    %s", strings.TrimSuffix(line, "\n"))
	}
	s.note("    exit %d", result.Exit)
}

// fail ends the story with a verdict, and adds the details to the transcript.
func (s *story) fail(why verdict, format string, args ...any) {
	s.note("\nFAILED: %s\n"+format, append([]any{why}, args...)...)
	panic(why)
}

// must is for the test's own work.
func (s *story) must(err error) {
	if err != nil {
		s.fail("the test itself failed", "%v", err)
	}
}

func shellWords(words ...string) string { return remote.Quote(words...) }
