package program

import (
	"errors"
	"fmt"
)

// CheckRerun returns an error unless each name is that of a repeatable step, and none
// comes after the step through, if that is set.
func (p *Program) CheckRerun(names []string, through string) error {
	reach, err := p.Through(through)
	if err != nil {
		return err
	}
	for _, name := range names {
		switch count, err := p.Through(name); {
		case name == "":
			return errors.New("a step's name is empty")
		case err != nil:
			return err
		case !p.Steps[count-1].Repeatable:
			return fmt.Errorf("%s is a once-step, which never runs again; append a new step that does the work", name)
		case count > reach:
			return fmt.Errorf("step %s comes after %s, where the run stops", name, through)
		}
	}
	return nil
}
