package program

import (
	"errors"
	"fmt"
	"io"

	"github.com/sub/sub/inventory"
	"github.com/sub/sub/provision/internal/runner"
)

// Preview is a file that a step would put on a host, or remove, as far as the inventory tells.
type Preview struct {
	Step, Dest string
	// Mode is the one that a new file would get. With KeepsMode, one that is there only takes its x.
	Mode      uint32
	KeepsMode bool
	Template  bool
	// Open returns its bytes. It is nil if the file is Absent, or only the host can tell them.
	Open   func() (io.ReadCloser, error)
	Absent bool
	// Doubtful is whether only the host can tell if the step runs there.
	Doubtful bool
}

// Preview returns those of each host, in order.
func (p *Program) Preview(hosts []inventory.Host, inputs Inputs) ([][]Preview, error) {
	bindings, err := p.Bind(hosts, inputs, len(p.Steps))
	if err != nil {
		return nil, err
	}
	all := make([][]Preview, len(hosts))
	for i, bound := range bindings {
		for _, s := range p.Steps {
			files, err := bound.preview(s)
			if err != nil {
				return nil, err
			}
			all[i] = append(all[i], files...)
		}
	}
	return all, nil
}

func (b *Binding) preview(s *Step) (files []Preview, err error) {
	if !s.HasFiles() {
		return nil, nil
	}
	made, doubtful, err := b.foresee(s)
	if err != nil || made.Skipped {
		return nil, err
	}
	bound, layout := b, s.listed
	if !made.Later {
		if bound, err = b.With(s, made); err != nil {
			return nil, err
		}
		layout = bound.layoutOf(s)
	}
	for _, u := range layout.uploads {
		file := Preview{Step: s.Name, Dest: u.Dest, Mode: u.Mode, Template: u.Template, Doubtful: doubtful}
		if !u.Template || !made.Later {
			file.Open = func() (io.ReadCloser, error) { return bound.Open(s, u) }
			rule := bound.ModeRule(s, u)
			file.KeepsMode = rule == runner.ModeOpen
			if rule == runner.ModePrivate {
				file.Mode &^= 0o077
			}
		}
		files = append(files, file)
	}
	for _, dest := range layout.absentPaths() {
		files = append(files, Preview{Step: s.Name, Dest: dest, Absent: true, Doubtful: doubtful})
	}
	return files, nil
}

// foresee decides a step as far as the inventory does. The choice is Later if a Let needs a host.
func (b *Binding) foresee(s *Step) (made Choice, doubtful bool, err error) {
	made.Vars, doubtful = inventory.Vars{}, s.Fleet
	for _, when := range s.Conditions {
		holds, err := b.byInventory(s, when)
		if errors.Is(err, errNeedsLogin) {
			doubtful = true
		} else if err != nil {
			return made, false, b.mistake(s, -1, fmt.Errorf("%s: %w", when, err))
		} else if holds == false {
			return Choice{Skipped: true}, false, nil
		}
	}
	for _, let := range s.Lets {
		result, err := b.byInventory(s, let)
		if errors.Is(err, errNeedsLogin) || err != nil && doubtful { // the when may guard it
			return Choice{Later: true}, doubtful, nil
		} else if err == nil {
			err = s.CheckValue(let, result)
		}
		if err != nil {
			return made, false, b.mistake(s, -1, fmt.Errorf("%s: %w", let, err))
		}
		made.Vars[let.Name] = result
	}
	return made, doubtful, nil
}
