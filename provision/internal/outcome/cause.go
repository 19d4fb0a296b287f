package outcome

import (
	"strconv"
	"strings"

	"github.com/sub/sub/internal/plaintext"
)

// CauseKind is what a Cause is about.
type CauseKind string

// The kinds of cause.
const (
	CauseScript     CauseKind = "script"
	CauseSetting    CauseKind = "setting" // shell, when, scope, absent, prune, or a let's expression
	CauseFile       CauseKind = "file"
	CauseVar        CauseKind = "var" // or a let's value
	CauseSecret     CauseKind = "secret"
	CauseProbe      CauseKind = "probe"
	CauseDrift      CauseKind = "drift"      // of the step's files on the host
	CauseUnrecorded CauseKind = "unrecorded" // something has changed, and the ledger does not say what
)

// Change is how something differs from when a step last ran.
type Change string

// The changes.
const (
	WasAdded   Change = "added"
	WasRemoved Change = "removed"
	WasChanged Change = "changed"
)

// Cause is one reason why a step runs again, or is refused as edited.
type Cause struct {
	Kind CauseKind `json:"kind"`
	// Name is that of a var, secret or setting, or a file's destination. Where it cannot
	// be told which of several secrets has changed, it has them all, joined by " or ".
	Name   string `json:"name,omitempty"`
	Change Change `json:"change,omitempty"`
	// Old and New are the values of a var or setting, where they can and may be shown.
	Old *string `json:"old,omitempty"`
	New *string `json:"new,omitempty"`
	// Diff is the script's, in unified form.
	Diff string `json:"diff,omitempty"`
	// Output is what a probe that failed has printed.
	Output string `json:"output,omitempty"`
	// Note says more in words.
	Note string `json:"note,omitempty"`
}

// String is one short line, without the Diff or the Output.
func (c Cause) String() string {
	if c.Change == "" {
		return c.Note
	}
	subject, what := strings.TrimSpace(string(c.Kind)+" "+c.Name), string(c.Change)
	if c.Kind == CauseFile || c.Kind == CauseSetting {
		subject = c.Name
	}
	switch {
	case c.Old != nil && c.New != nil:
		from := startOfDifference(*c.Old, *c.New)
		what = quoteValue(*c.Old, from) + " -> " + quoteValue(*c.New, from)
	case c.Old != nil:
		what += ", was " + quoteValue(*c.Old, 0)
	case c.New != nil:
		what += ", now " + quoteValue(*c.New, 0)
	}
	if c.Note != "" {
		what += " (" + c.Note + ")"
	}
	return subject + ": " + what
}

const widestValue = 100

// startOfDifference returns from where to quote two values, so that they are seen to differ.
func startOfDifference(before, after string) int {
	same := 0
	for same < min(len(before), len(after)) && before[same] == after[same] {
		same++
	}
	if same < widestValue/2 || max(len(before), len(after)) <= widestValue {
		return 0
	}
	return plaintext.CharacterStart([]byte(before), same-widestValue/5)
}

func quoteValue(value string, from int) string {
	if from > 0 {
		value = "…" + value[from:]
	}
	return strconv.Quote(plaintext.Truncate(value, widestValue))
}
