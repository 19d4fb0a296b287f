package program

import "fmt"

// NeedsEdit returns the error for a mistake whose cure changes the step's checksum. Hosts
// that have run a once-step would then be refused, so it also gives the line that accepts it.
// The file is an index in the step's Files, or -1.
func (s *Step) NeedsEdit(file int, err error) error {
	if !s.Repeatable {
		err = fmt.Errorf("%w\nif hosts have run this step, add to it with the edit: accepts = [%.12q]", err, s.Checksum)
	}
	return &SpecError{s.Name, file, err}
}
