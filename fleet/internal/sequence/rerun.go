package sequence

import (
	"fmt"
	"slices"

	"github.com/sub/sub/fleet/internal/estate"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/option"
	"github.com/sub/sub/internal/suggest"
)

// CheckRerun refuses a name that is no repeatable step's in any of the files. Each item may hold several, as on the command line.
func CheckRerun(members []*estate.Member, items []string) error {
	names, err := option.RerunSteps(items)
	if err != nil {
		return err
	}
	repeatable := slices.Concat(lists.Map(members, repeatableSteps)...)
	for _, name := range names {
		if !slices.Contains(repeatable, name) {
			return fmt.Errorf("%s: no file has a repeatable step %q%s", option.Rerun, name, suggest.Hint(name, repeatable))
		}
	}
	return nil
}

// RerunIn returns those of the names that are a file's own.
func RerunIn(m *estate.Member, items []string) []string {
	return slices.DeleteFunc(option.Split(items), func(name string) bool { return !slices.Contains(repeatableSteps(m), name) })
}

func repeatableSteps(m *estate.Member) (names []string) {
	for _, step := range m.Config.Provision.Steps {
		if step.Repeatable {
			names = append(names, step.Name)
		}
	}
	return names
}
