package compare

import (
	"fmt"

	"github.com/sub/sub/internal/lists"
)

// Host is what has been read of one host so far, or why its state is not known.
type Host struct {
	State State
	// Written holds the paths that its ledgers record.
	Written []string
	Err     error
}

// NewHost returns one of which nothing has been read.
func NewHost() *Host { return &Host{State: State{}} }

// Report is Differences for people to read: what hosts have said goes through hide. It warns of each chosen path that neither side has.
func (s Scope) Report(first, second Side, hide func(string) string, warn func(string)) []Difference {
	for _, path := range s.absent(first.State, second.State) {
		warn(fmt.Sprintf("paths in [rehearse] has %s, which is on neither side, so nothing of it is compared", path))
	}
	return lists.Map(s.differences(first, second), func(d Difference) Difference {
		if d.Kind != Step && d.Kind != Generation { // whose names are the file's own
			d.Name, d.Values = hide(d.Name), lists.MapOrNil(d.Values, hide)
		}
		return d
	})
}
