package program

import (
	"maps"

	"github.com/sub/sub/internal/mask"
	"github.com/sub/sub/inventory"
)

// Choice is what a host does with a step that is decided late. With no flag set, it runs it.
type Choice struct {
	Skipped   bool // its When is false
	Elsewhere bool // it is a fleet step, and has finished
	Later     bool // a dry run cannot tell
	// Awaits, with Later, is what the step reads of Inputs.Unknown, such as "the var db".
	Awaits string
	// Vars holds the values of its Let, as far as they are known.
	Vars inventory.Vars
	// Chosen is the host of a fleet step, in a dry run that knows it. With OnlyHere, that
	// is this host, and no other will do.
	Chosen   string
	OnlyHere bool

	unread  bool // the run stops short of the step, and lacks its inputs
	dropped bool // the host is past the step, and Vars has been let go
	// secretMarks are those of the secrets among Vars, and outlast them.
	secretMarks []mask.Mark
}

// NeedsOnlyLock reports whether a once-step is recorded as done without running here.
func (c Choice) NeedsOnlyLock() bool { return c.Skipped || c.Elsewhere }

// Undecided reports whether a step is decided late, and has not been yet.
func (b *Binding) Undecided(s *Step) bool {
	_, decided := b.choices[s]
	return s.decidedLate() && !decided
}

// Runs reports whether the step, where it is pending, is known to run here, and with what.
func (b *Binding) Runs(s *Step) bool { return b.WouldRun(s) && !b.lacksSecrets(s) }

// WouldRun is Runs, were the secrets at hand.
func (b *Binding) WouldRun(s *Step) bool {
	return !b.Undecided(s) && !b.choices[s].NeedsOnlyLock() && !b.choices[s].Later && !b.choices[s].unread
}

// hostFor returns the host with a step's own vars.
func (b *Binding) hostFor(s *Step) inventory.Host { return s.withVars(b.Host, b.choices[s].Vars) }

// Choice returns what has been decided about a step.
func (b *Binding) Choice(s *Step) Choice { return b.choices[s] }

// With returns a binding in which a step is decided, and its templates are rendered.
func (b *Binding) With(s *Step, made Choice) (*Binding, error) {
	own := b.clone()
	return own, own.choose(s, made)
}

// Undo returns a binding in which a step is undecided again.
func (b *Binding) Undo(s *Step) *Binding {
	own := b.clone()
	delete(own.choices, s)
	own.unplace(s)
	return own
}

// DropVars returns a binding that has let go of a step's Vars, which may be as large as the fleet.
func (b *Binding) DropVars(s *Step) *Binding {
	if len(b.choices[s].Vars) == 0 {
		return b
	}
	own := b.clone()
	own.choices[s] = Choice{dropped: true, secretMarks: b.choices[s].secretMarks}
	return own
}

// DroppedVars reports whether a step must be decided afresh before it can run.
func (b *Binding) DroppedVars(s *Step) bool { return b.choices[s].dropped }

func (b *Binding) clone() *Binding {
	own := *b
	own.choices, own.rendered = maps.Clone(b.choices), maps.Clone(b.rendered)
	own.placed, own.writers.own = maps.Clone(b.placed), maps.Clone(b.writers.own)
	return &own
}

func (b *Binding) choose(s *Step, made Choice) error {
	if b.choices == nil {
		b.choices = map[*Step]Choice{}
	}
	b.choices[s] = made
	made.secretMarks = b.learn(b.secretLets(s))
	b.choices[s] = made
	b.unplace(s)
	if !b.WouldRun(s) {
		return nil
	}
	return b.complete(s)
}
