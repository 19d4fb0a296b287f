package changes

import (
	"maps"
	"slices"
	"strings"

	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision/internal/outcome"
	"github.com/sub/sub/provision/internal/program"
	"github.com/sub/sub/provision/internal/runner"
)

// MarkUnjudged says of a pending step what a plan cannot know of it for want of secrets.
func MarkUnjudged(planned *outcome.StepResult, bound *program.Binding, s *program.Step) {
	if !bound.WithoutSecrets() {
		return
	}
	readsSecretFact := slices.ContainsFunc(slices.Concat(s.Conditions, s.Lets), func(e program.Expression) bool { return e.Secret })
	if readsSecretFact && bound.Choice(s).Later {
		planned.Note = strings.Replace(planned.Note, "known only later", "not known without secrets", 1)
	} else if planned.Need == lockfile.Unknown && bound.WouldRun(s) {
		planned.Note = "not judged without its secrets"
	}
}

// addFilesWithoutSecrets compares the files of a step that lacks its secrets. It renders
// no template, and quotes no file.
func (f Finder) addFilesWithoutSecrets(planned *outcome.StepResult, s *program.Step, found inspection) (err error) {
	found.Files = maps.Clone(found.Files)
	drifted := anyExists(f.Bound.AbsentPaths(s), found.Files)
	var changes []outcome.FileChange
	for _, u := range f.Bound.Uploads(s) {
		file := found.Files[u.Dest]
		if u.Template {
			file.Hash = f.Bound.Content(u).Hash
			found.Files[u.Dest] = file
		}
		summary := f.difference(s, u, found)
		drifted = drifted || summary != "" && file.WhyUnknown == ""
		if u.Template && file.Plain {
			summary = strings.TrimPrefix(summary+", content not compared without secrets", ", ")
		}
		if summary != "" {
			changes = append(changes, outcome.FileChange{Dest: u.Dest, Summary: summary})
		}
	}
	if drifted && planned.Need == lockfile.Unknown {
		planned.Need, planned.Uncertain, planned.Note = lockfile.Drifted, false, ""
		planned.Causes = append(planned.Causes, filesDrifted)
	}
	planned.Files, err = f.withStaleFiles(s, found.Installed, changes)
	return err
}

// cannotMask reports whether a file's diff would quote what a host has written or said,
// or a var that may hold a secret, with no secrets to look for in it.
func (f Finder) cannotMask(s *program.Step, u *program.Upload, file runner.FileInfo, installed runner.Installed) bool {
	return f.Bound.ReadsMaybeSecretVar(s, u) || f.Bound.WithoutSecrets() && hasHostsText(s, u, file, installed)
}
