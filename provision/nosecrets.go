package provision

import (
	"errors"
	"slices"
	"strings"

	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision/internal/runner"
)

// This file has what a Plan does under Inputs.NoSecrets.

func (b *binder) lacksSecrets(s *step) bool { return b.noSecrets && len(s.Secrets) > 0 }

// refuseWithoutSecrets is the result of an operation that would change a host.
func (e *Engine) refuseWithoutSecrets() []Result {
	return lists.Map(e.hosts, func(b *binding) Result {
		return Result{Host: b.host.Name, Status: Failed, Err: errors.New("an engine with NoSecrets can only plan")}
	})
}

// markUnjudged says of the pending steps what is unknown for want of secrets.
func markUnjudged(h *hostRun, pending []int) {
	if !h.bound.noSecrets {
		return
	}
	for _, index := range pending {
		s, result := h.bound.steps[index], &h.report.Steps[index]
		readsSecretFact := slices.ContainsFunc(slices.Concat(s.when, s.lets), func(e expression) bool { return e.secret })
		if readsSecretFact && h.bound.choices[s].later {
			result.Note = strings.Replace(result.Note, "known only later", "not known without secrets", 1)
		} else if result.Need == lockfile.Unknown && h.bound.wouldRun(s) {
			result.Note = "not judged without its secrets"
		}
	}
}

// compareWithoutSecrets is fileChanges for a step that lacks its secrets. It renders
// no template, and quotes no file.
func compareWithoutSecrets(h *hostRun, index int) error {
	s, result := h.bound.steps[index], &h.report.Steps[index]
	if len(s.Files) == 0 && result.Need != lockfile.Changed {
		return nil
	}
	found, installed, err := h.conn.runner.Inspect(append(destinations(s.uploads), s.absentPaths()...))
	if err != nil {
		return err
	}
	drifted := slices.ContainsFunc(s.absent, func(a absence) bool { return found[a.dest].Exists })
	var changes []FileChange
	for _, u := range s.uploads {
		file := found[u.Dest]
		if u.Template {
			file.Hash = h.bound.content(u).hash
		}
		summary := h.bound.difference(u, file)
		drifted = drifted || summary != "" && file.Doubt == ""
		if u.Template && file.Plain {
			summary = strings.TrimPrefix(summary+", content not compared without secrets", ", ")
		}
		if summary != "" {
			changes = append(changes, FileChange{Dest: u.Dest, Summary: summary})
		}
	}
	if drifted && result.Need == lockfile.Unknown {
		result.Need, result.Uncertain, result.Note = lockfile.Drifted, false, ""
		result.Causes = append(result.Causes, filesDrifted)
	}
	result.Files, err = withSurplus(h, s, installed, changes)
	return err
}

// cannotMask reports whether a file's diff would quote what a host has written or said,
// or an unvetted var, with no secrets to look for in it.
func (b *binding) cannotMask(s *step, u *upload, file runner.FileInfo, installed runner.Installed) bool {
	if u.template != nil && slices.ContainsFunc(b.unvetted, func(name string) bool { return u.template.Vars[name] }) {
		return true
	}
	readsFacts := slices.ContainsFunc(s.lets, func(let expression) bool { return let.asks })
	return b.noSecrets && (file.Exists && !installed.Has(u.Dest, file.Hash) || u.Template && readsFacts)
}
