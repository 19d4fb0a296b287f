package stories

import (
	"slices"
	"strings"

	"github.com/sub/sub/test/stories/internal/site"
)

// Invariant 4: every content that sub did not write is on the host, or among the originals.
const originalLost verdict = "4: a content that sub did not write is lost"

// original is a text that was put in a managed file by hand, or by a step's script.
type original struct {
	path, text string
	// editsSecret is whether sub's last content there held a secret.
	editsSecret bool
}

func (h *host) expectSaved(path, text string) {
	h.originals = append(h.originals, original{path, text, h.heldSecret[path]})
}

// forget is for a file that is about to be replaced or removed by hand.
func (h *host) forget(path string) {
	h.originals = slices.DeleteFunc(h.originals, func(o original) bool { return o.path == path && !h.saved(o) })
}

// isOriginal reports whether a file holds something that sub did not write.
func (h *host) isOriginal(path string) bool {
	return slices.ContainsFunc(h.originals, func(o original) bool { return o.path == path && strings.Contains(h.files[path].Text, o.text) })
}

// saved looks for a copy under the file's real path, in any of the host's ledgers.
func (h *host) saved(o original) bool {
	for path, file := range h.files {
		if strings.Contains(path, "/originals/") && strings.HasSuffix(path, h.Path(o.path)) && strings.Contains(file.Text, o.text) {
			return true
		}
	}
	return false
}

func (s *story) checkOriginals(e *event) {
	for _, v := range e.visits {
		holdsSecret := func(path string) bool { return len(s.secretsIn(v.files[path].Text)) > 0 }
		for _, line := range v.journal {
			if line.event == "scribble" { // on what this run may just have written
				v.originals = append(v.originals, original{line.path, site.Scribble(line.step), v.heldSecret[line.path] || holdsSecret(line.path)})
			}
		}
		v.originals = slices.DeleteFunc(v.originals, func(o original) bool {
			switch {
			case strings.Contains(v.files[o.path].Text, o.text):
			case v.saved(o):
				s.tally["an original was saved"] += min(1, strings.Count(v.before[o.path].Text, o.text))
			case o.editsSecret && holdsSecret(o.path): // the one exception, which keeps secrets out of the ledger
				return true
			default:
				s.fail(originalLost, "%q, in %s on %s", o.text, o.path, v.Name)
			}
			return false
		})
		for _, path := range v.changed() {
			if strings.HasPrefix(path, site.ManagedFolder+"/") && (holdsSecret(path) || !v.isOriginal(path)) {
				v.heldSecret[path] = holdsSecret(path)
			}
		}
	}
}
