package git

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sub/sub/fleet/internal/config"
	"github.com/sub/sub/internal/plaintext"
	"github.com/sub/sub/provision"
)

// Strays returns a mistake for each folder that would send a .git, or files that git ignores, without saying so.
func (s *Sources) Strays(ctx context.Context, program *provision.Program) (mistakes config.Error) {
	for _, sent := range program.Sent() {
		if sent.SendIgnored || len(sent.Folders) == 0 {
			continue
		}
		if ignored, err := s.ignored(ctx, sent); err != nil {
			err = fmt.Errorf("src %s may hold files that git ignores: %w", sent.Source, err)
			mistakes = append(mistakes, s.file.Place(&provision.SpecError{Step: sent.Step, File: sent.File, Err: err}))
		} else if strays, kept := separate(sent.Files, ignored); len(strays) > 0 {
			err = fmt.Errorf("src %s holds %s, which git keeps out of commits, and hosts would get\nto leave that out, give the entry: exclude = %s\nor, to send it: send_ignored = true",
				sent.Source, plaintext.Some(strays, 3), excludeList(sent.Exclude, strays, kept))
			mistakes = append(mistakes, s.file.Place(program.NeedsEdit(sent.Step, sent.File, err)))
		}
	}
	return mistakes
}

// ignored returns the names in a source that git ignores. Some are those of folders.
func (s *Sources) ignored(ctx context.Context, sent *provision.Sent) (map[string]bool, error) {
	ignored := map[string]bool{}
	for _, dir := range s.partsOf(sent) {
		if !dir.isFolder {
			continue
		}
		repositories := s.repositoriesAround(dir.path)
		innermost := slices.IndexFunc(repositories, func(r *repository) bool { return isTop(r.top) })
		if innermost < 0 || !installed() {
			continue
		}
		names, err := repositories[innermost].straysIn(ctx, dir, sent.Files)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			ignored[filepath.Join(dir.name, name)] = true
		}
	}
	return ignored, nil
}

// straysIn returns none for a folder that is ignored whole, as a build's output is: by a
// rule such as dist/, or by one such as dist/* that spares only what keeps the folder in git.
func (r *repository) straysIn(ctx context.Context, dir part, sent []string) ([]string, error) {
	path, _ := below(r.top, dir.path)
	if path != "." {
		if whole, err := r.ignores(ctx, path); whole || err != nil {
			return nil, err
		}
	}
	names, err := r.ignoredIn(ctx, path)
	if err != nil || len(names) == 0 || path == "." {
		return names, err
	}
	spared := map[string]bool{}
	for _, file := range sent {
		if name, inside := below(dir.name, file); inside {
			spared[name] = true
		}
	}
	for _, name := range append(names, ".gitignore", ".gitkeep", ".keep") {
		delete(spared, name)
	}
	if len(spared) == 0 {
		if whole, err := r.ignores(ctx, filepath.Join(path, anyName)); whole || err != nil {
			return nil, err
		}
	}
	return names, nil
}

// separate gives each .git, and each ignored folder, as one stray.
func separate(files []string, ignored map[string]bool) (strays, kept []string) {
	for _, file := range files {
		stray := ""
		for name := file; name != "."; name = filepath.Dir(name) {
			if ignored[name] || filepath.Base(name) == ".git" {
				stray = name
			}
		}
		if stray == "" {
			kept = append(kept, file)
		} else {
			strays = append(strays, stray)
		}
	}
	return slices.Compact(strays), kept
}

// excludeList returns an entry's exclude with patterns added, which match all the strays and no kept file.
func excludeList(present string, strays, kept []string) string {
	patterns := strings.FieldsFunc(present, func(r rune) bool { return r == '\n' })
	strayed, taken, added := countPatterns(strays), countPatterns(kept), map[string]bool{}
	for _, stray := range strays {
		candidates := patternsFor(stray)
		pattern := "/" + escaped(stray)
		if i := slices.IndexFunc(candidates, func(p string) bool { return taken[p] == 0 && strayed[p] > 2 }); i >= 0 {
			pattern = candidates[i]
		} else if name := escaped(filepath.Base(stray)); taken[name] == 0 {
			pattern = name
		}
		if !added[pattern] {
			patterns, added[pattern] = append(patterns, pattern), true
		}
	}
	for i, pattern := range patterns {
		patterns[i] = plaintext.CompactJSON(pattern)
	}
	return "[" + strings.Join(patterns, ", ") + "]"
}

// patternsFor returns those that match a file at any depth: each name on its way, and then the extensions of those.
func patternsFor(file string) []string {
	names := strings.Split(escaped(file), "/")
	patterns := slices.Clone(names)
	for _, name := range slices.Backward(names) {
		if extension := filepath.Ext(name); extension != "" {
			patterns = append(patterns, "*"+extension)
		}
	}
	return patterns
}

func countPatterns(files []string) map[string]int {
	counts := map[string]int{}
	for _, file := range files {
		for _, pattern := range patternsFor(file) {
			counts[pattern]++
		}
	}
	return counts
}

var escaper = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "!", `\!`, "{", `\{`)

func escaped(name string) string { return escaper.Replace(name) }
