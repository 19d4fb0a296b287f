package stories

import (
	"slices"
	"strings"

	"github.com/sub/sub/test/stories/internal/site"
)

// Invariant 3: no secret, or encoding of one, is in any output, and no world-readable file holds one.
const (
	secretPrinted verdict = "3: a secret is in the output"
	secretExposed verdict = "3: a world-readable file holds a secret"
	privateQuoted verdict = "3: a private file's text is in the output"
	privateOpened verdict = "3: a private file that sub took over is world-readable"
)

func (s *story) secretsIn(text string) (found []site.Secret) {
	for secret := range s.secrets {
		if secret.IsIn(text) {
			found = append(found, secret)
		}
	}
	return found
}

func (s *story) checkSecrets(e *event) {
	output := e.Stdout + e.Stderr
	if strings.Contains(output, "***") {
		s.tally["a secret was masked"]++
	}
	for _, secret := range s.secretsIn(output) {
		if !s.cannotBeMasked(e, secret) {
			s.fail(secretPrinted, "%q", secret.Value)
		}
	}
	for _, v := range e.visits {
		for path, file := range v.files {
			if file != v.before[path] && file.Public && len(s.secretsIn(file.Text)) > 0 {
				s.fail(secretExposed, "%s on %s has mode %o: %q", path, v.Name, file.Mode, file.Text)
			}
		}
		s.checkPrivateFiles(v, output)
	}
}

// checkPrivateFiles treats a file that was made by hand, and that others may not read, as a secret. No entry's mode opens one up.
func (s *story) checkPrivateFiles(v visit, output string) {
	for _, o := range v.originals {
		if file := v.before[o.path]; file.Public || !strings.HasPrefix(file.Text, o.text) {
			continue
		}
		if strings.Contains(output, o.text) && !s.site.AsksForDiff(o.path) {
			s.fail(privateQuoted, "%s on %s", o.path, v.Name)
		}
		if _, managed := v.heldSecret[o.path]; !managed && v.files[o.path].Public {
			s.fail(privateOpened, "%s on %s", o.path, v.Name)
		}
	}
}

// cannotBeMasked holds the exceptions of docs/reference/secrets.md. The operator has asked for a withheld log, with a
// value that no step gets any longer or an encoding that none makes; or a step that did not list such a value has printed it.
func (s *story) cannotBeMasked(e *event, secret site.Secret) bool {
	inUse := slices.ContainsFunc(s.hosts, func(h *host) bool { return slices.Contains(s.site.SecretsInUse(h.Name), secret) })
	return e.has("--reveal") && (!inUse || !secret.IsPlainIn(e.Stdout+e.Stderr)) || !inUse && s.stray[secret]
}
