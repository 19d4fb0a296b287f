// Package option names the options of a run, for the messages of libraries. Each is spelt
// here once, as the command line has it.
package option

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sub/sub/remote"
)

// Name is an option. It prints as its flag.
type Name string

// The options.
const (
	Against         Name = "--against"
	Allow           Name = "--allow"
	AnyGeneration   Name = "--any-gen"
	AskSudoPassword Name = "--ask-sudo-pass"
	Batches         Name = "--batches"
	Claim           Name = "--claim"
	Engine          Name = "--engine"
	File            Name = "-f"
	Force           Name = "--force"
	From            Name = "--from"
	FromGeneration  Name = "--from-gen"
	Hosts           Name = "-H"
	ID              Name = "--id"
	Image           Name = "--image"
	Keep            Name = "--keep"
	Limit           Name = "--limit"
	NoSecrets       Name = "--no-secrets"
	Note            Name = "--note"
	Parallel        Name = "--parallel"
	Required        Name = "--required"
	Rerun           Name = "--rerun"
	Reveal          Name = "--reveal"
	Sudo            Name = "--sudo"
	Task            Name = "--task"
	Through         Name = "--through"
	To              Name = "--to"
	Var             Name = "--var"
	Verbose         Name = "-v"
	Wait            Name = "--wait"
	Where           Name = "--where"
	WithRequired    Name = "--with-required"
)

// AllowDropped is the value of Allow that names no refusal: it goes on without the hosts that filters have dropped.
const AllowDropped = "dropped"

// Allowances are the values that Allow takes.
var Allowances = []string{"ahead", "out-of-order", "requires", "moved", AllowDropped}

// With formats the option once for each value that is not empty, quoted for a shell and after a space.
func (n Name) With(values ...string) (text string) {
	for _, value := range values {
		if value != "" {
			text += " " + remote.Quote(string(n), value)
		}
	}
	return text
}

// If is the option after a space, if it is set.
func (n Name) If(set bool) string {
	if !set {
		return ""
	}
	return " " + string(n)
}

// Split reads an option that takes several values, between commas or repeated.
func Split(values []string) []string {
	var items []string
	for _, value := range values {
		depth := 0 // a comma within {a,b} is the pattern's own
		items = append(items, strings.FieldsFunc(value, func(r rune) bool {
			depth += map[rune]int{'{': 1, '}': -1}[r]
			return depth == 0 && slices.Contains([]rune(", \t\n"), r)
		})...)
	}
	return items
}

// RerunSteps splits the values of Rerun, and refuses values that name no step.
func RerunSteps(items []string) ([]string, error) {
	names := Split(items)
	if len(names) == 0 && len(items) > 0 {
		return nil, fmt.Errorf("%s names no step", Rerun)
	}
	return names, nil
}

// RehearsalRetry is how long a rehearsal's tests may take to pass, unless it is told.
const RehearsalRetry = 10 * time.Second
