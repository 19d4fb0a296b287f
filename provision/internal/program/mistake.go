package program

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/sub/sub/internal/lists"
)

// NeedsEdit returns the error for a mistake whose cure changes the step's checksum. Hosts
// that have run a once-step would then be refused, so it also gives the line that accepts it.
// The file is an index in the step's Files, or -1.
func (s *Step) NeedsEdit(file int, err error) error {
	return &SpecError{s.Name, file, fmt.Errorf("%w%s", err, s.AcceptsLine())}
}

// AcceptsLine returns what to add to a message whose cure is an edit: a line, or for a repeatable step nothing.
func (s *Step) AcceptsLine() string {
	if s.Repeatable {
		return ""
	}
	accepts := append(lists.Map(s.Accepts, strconv.Quote), fmt.Sprintf("%.12q", s.Checksum))
	return fmt.Sprintf("\nif hosts have run this step, add to it with the edit: accepts = [%s]", strings.Join(accepts, ", "))
}
