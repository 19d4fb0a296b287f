package runner

import (
	"strings"

	"github.com/sub/sub/internal/lists"
)

// Kind is what a host has at a path, which is not followed if it is a link.
type Kind byte

// The kinds, as the shell's list_kinds spells them. Any other is a special file.
const (
	Nothing      Kind = '-'
	PlainFile    Kind = 'f'
	Link         Kind = 'l'
	OpenFolder   Kind = 'd'
	ClosedFolder Kind = 'x' // the account may not enter it
)

// Kinds looks at the paths in one round trip, and reads no file.
func (r *Runner) Kinds(paths []string) (map[string]Kind, error) {
	got, err := r.read(r.patiently(callsOver("list_kinds", paths)) + "say listed")
	if err != nil {
		return nil, err
	} else if len(got.body) != len(paths) {
		return nil, got.unexpected()
	}
	kinds := make(map[string]Kind, len(paths))
	for i, name := range paths {
		kinds[name] = Kind(got.body[i])
	}
	return kinds, nil
}

// SameFolders reports of each pair of paths whether both lead to one folder.
func (r *Runner) SameFolders(pairs [][2]string) ([]bool, error) {
	var request strings.Builder
	for _, pair := range pairs {
		request.WriteString(call("test", pair[0]+"/.", "-ef", pair[1]+"/.") + " && printf y || printf n\n")
	}
	got, err := r.read(r.patiently(request.String()) + "say listed")
	if err != nil {
		return nil, err
	} else if len(got.body) != len(pairs) {
		return nil, got.unexpected()
	}
	return lists.Map([]byte(got.body), func(answer byte) bool { return answer == 'y' }), nil
}
