package runner

import (
	"crypto/sha256"
	"maps"
	"path"
	"slices"
	"strings"
)

// Installed is the ledger's record of the files that steps have put in place.
type Installed struct {
	lines map[string]bool
	// steps holds each step's paths, with a hash each. Those in begun are of an
	// install that was cut short, so they may never have been written.
	steps, begun map[string]map[string]string
}

const (
	// holdsSecrets stands for the hash in a second line, for the files of a step with secrets.
	holdsSecrets = "secret"
	// unfinished is the line that comes before those of an install that has only begun.
	unfinished = "unfinished\n"
)

func hashLine(hash, path string) string { return hash + "  " + path + "\n" }

// parseInstalled reads the files of files/, each under the heading that tail gives it.
func parseInstalled(listing string) Installed {
	i := Installed{map[string]bool{}, map[string]map[string]string{}, map[string]map[string]string{}}
	step, paths := "", map[string]string{}
	for line := range strings.Lines(listing) {
		i.lines[line] = true
		if heading, ok := strings.CutPrefix(line, "==> "); ok {
			step, paths = path.Base(strings.TrimSuffix(heading, " <==\n")), map[string]string{}
			i.steps[step], i.begun[step] = paths, map[string]string{}
		} else if line == unfinished && step != "" {
			paths = i.begun[step]
		} else if hash, name, ok := strings.Cut(strings.TrimSuffix(line, "\n"), "  "); ok && len(hash) == 2*sha256.Size && strings.Contains(name, "/") {
			paths[name] = hash
		}
	}
	return i
}

// Has reports whether some step last installed that content at that path.
func (i Installed) Has(path, hash string) bool { return i.lines[hashLine(hash, path)] }

// Secret reports whether a step with secrets has installed a file at that path.
func (i Installed) Secret(path string) bool { return i.Has(path, holdsSecrets) }

// Paths returns, sorted, where a step has installed files or begun to.
func (i Installed) Paths(step string) []string {
	paths := slices.AppendSeq(slices.Collect(maps.Keys(i.steps[step])), maps.Keys(i.begun[step]))
	slices.Sort(paths)
	return slices.Compact(paths)
}

// Wrote returns the hash of what a step is known to have put at a path, or "".
func (i Installed) Wrote(step, path string) string { return i.steps[step][path] }

// Began reports whether an install of the step that was cut short had a file for the path.
func (i Installed) Began(step, path string) bool { return i.begun[step][path] != "" }

// Leftover is a file that a step wrote, no longer has, and leaves on the host.
type Leftover struct {
	Path, Hash string
	Secret     bool
}

// record returns the step's part of Installed.
func (s Staging) record() string {
	var lines strings.Builder
	add := func(path, hash string, secret bool) {
		lines.WriteString(hashLine(hash, path))
		if secret {
			lines.WriteString(hashLine(holdsSecrets, path))
		}
	}
	for _, file := range s.Files {
		add(file.Dest, file.Hash, s.HasSecrets)
	}
	for _, file := range s.Leftovers {
		add(file.Path, file.Hash, file.Secret)
	}
	return lines.String()
}

// OtherLayersFiles returns the paths that the host's other layers have installed.
func (r *Runner) OtherLayersFiles() (map[string]bool, error) {
	got, err := r.read(r.patiently("list_written_elsewhere\n"))
	if err != nil {
		return nil, err
	} else if got.kind != "listed" {
		return nil, unreadableRecord("the other layers of "+r.stateDir, got.body)
	}
	paths := map[string]bool{}
	for line := range strings.SplitSeq(got.body, "\n") {
		_, name, _ := strings.Cut(line, "  ")
		paths[name] = true
	}
	return paths, nil
}
