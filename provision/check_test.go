package provision

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestCompileRefusesWhatAFileCouldNotSay(t *testing.T) {
	for want, spoil := range map[string]func(*Spec){
		"name of a generation":  func(s *Spec) { s.Generation = "a b" },
		"neither / nor ~/":      func(s *Spec) { s.StateDir = "ledger" },
		"ledger's own folder":   func(s *Spec) { s.StateDir = "~/" },
		"the name is taken":     func(s *Spec) { s.Steps[1].Name = "A" },
		"nothing to do":         func(s *Spec) { s.Steps[0].Script = " " },
		"only a repeatable":     func(s *Spec) { s.Steps[0].Probe = "true" },
		"12 or more hex digits": func(s *Spec) { s.Steps[0].Accepts = []string{"a"} },
		"retries must be":       func(s *Spec) { s.Steps[0].Retries = -1 },
		"NUL":                   func(s *Spec) { s.Steps[0].Script = "a\x00" },
		"set by sub itself":     func(s *Spec) { s.Steps[0].Secrets = []string{"SUB_HOST"} },
		"not octal":             func(s *Spec) { s.Steps[0].Files = []File{{Source: "a", Dest: "b", Mode: "0999"}} },
		"an owner or a group":   func(s *Spec) { s.Steps[0].Files = []File{{Source: "a", Dest: "b", Owner: "-R"}} },
		"at least one host":     func(s *Spec) { s.Rollout = &Rollout{Batches: []Batch{{}}} },
	} {
		spec := specOf("a", "b")
		spoil(&spec)
		_, err := Compile(spec)
		assert.ErrorContains(t, err, want)
	}
}

func TestAnEngineNeedsAProgramAndADialer(t *testing.T) {
	program, err := Compile(specOf("a"))
	assert.NoError(t, err)
	for _, given := range []*Program{nil, {}, program} {
		_, err := NewEngine(given, nil, Options{})
		assert.ErrorContains(t, err, "an engine needs")
	}
}
