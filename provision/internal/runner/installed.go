package runner

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
)

// Installed is what a host's ledgers record of the files that steps have put in place.
type Installed struct {
	// steps holds this ledger's records by step, and then by path.
	steps map[string]map[string]*Record
	// byPath holds those of every layer.
	byPath map[string][]*Record
}

// Record is what one step has noted of one path.
type Record struct {
	Step string
	// Elsewhere is whether the step is another layer's.
	Elsewhere bool
	// Hash is of what the step wrote. It is empty if the step has only begun to.
	Hash string
	// Secret is whether the step had secrets.
	Secret bool
	// Kept is nil in a record by a release, which notes no modes.
	Kept *Kept
	// begun holds the hashes of installs that were cut short, which may never have been written.
	begun []string
}

// Has reports whether the step wrote that content, or began to.
func (r *Record) Has(hash string) bool {
	return hash != "" && (hash == r.Hash || slices.Contains(r.begun, hash))
}

// Kept is what a file is to have where its step does not say.
type Kept struct {
	// Mode lacks the x that an executable source adds.
	Mode uint32
	// Owner and Group are numbers, or empty where any will do.
	Owner, Group string
	// Released is whether a release installed the file first, so that it is not made private.
	Released bool
}

const (
	// holdsSecrets stands for the hash in a second line, for the files of a step with secrets.
	holdsSecrets = "secret"
	// unfinished is the line that comes before those of an install that has only begun.
	unfinished = "unfinished"
)

// String returns what stands for the hash in a further line.
func (k Kept) String() string {
	origin := "new"
	if k.Released {
		origin = "released"
	}
	return fmt.Sprintf("kept %o %s %s %s", k.Mode, cmp.Or(k.Owner, "-"), cmp.Or(k.Group, "-"), origin)
}

func parseKept(text string) *Kept {
	words := strings.Fields(text)
	if len(words) < 5 || words[0] != "kept" {
		return nil
	}
	mode, err := strconv.ParseUint(words[1], 8, 12)
	if err != nil {
		return nil
	}
	return &Kept{uint32(mode), strings.Trim(words[2], "-"), strings.Trim(words[3], "-"), words[4] == "released"}
}

func hashLine(hash, path string) string { return hash + "  " + path + "\n" }

// parseInstalled reads what list_written gives: each record under the heading that tail gives it.
func parseInstalled(listing string) Installed {
	i := Installed{map[string]map[string]*Record{}, map[string][]*Record{}}
	step, records, part, begun := "", map[string]*Record{}, 0, false
	for line := range strings.SplitSeq(listing, "\n") {
		about, name, _ := strings.Cut(line, "  ")
		switch {
		case line == "==> /dev/null <==":
			part++
		case strings.HasPrefix(line, "==> "):
			step, records, begun = path.Base(strings.TrimSuffix(line, " <==")), map[string]*Record{}, false
			if part == 1 {
				i.steps[step] = records
			}
		case line == unfinished:
			begun = true
		case !strings.Contains(name, "/"):
		case records[name] == nil && len(about) == 2*sha256.Size:
			records[name] = &Record{Step: step, Elsewhere: part > 1}
			i.byPath[name] = append(i.byPath[name], records[name])
			fallthrough
		case records[name] != nil:
			records[name].note(about, begun)
		}
	}
	return i
}

// note takes in the part of a line that comes before the path.
func (r *Record) note(about string, begun bool) {
	switch kept := parseKept(about); {
	case kept != nil:
		r.Kept = kept
	case about == holdsSecrets:
		r.Secret = true
	case len(about) != 2*sha256.Size:
	case begun:
		r.begun = append(r.begun, about)
	default:
		r.Hash = about
	}
}

// Of returns a step's record of a path, or nil.
func (i Installed) Of(step, path string) *Record { return i.steps[step][path] }

// At returns the records of a path, of any step and layer.
func (i Installed) At(path string) []*Record { return i.byPath[path] }

// All returns every path that has a record, in any layer.
func (i Installed) All() []string { return slices.Collect(maps.Keys(i.byPath)) }

// Has reports whether some step last installed that content at that path.
func (i Installed) Has(path, hash string) bool {
	return slices.ContainsFunc(i.At(path), func(r *Record) bool { return r.Has(hash) })
}

// Secret reports whether a step with secrets has installed a file at that path.
func (i Installed) Secret(path string) bool {
	return slices.ContainsFunc(i.At(path), func(r *Record) bool { return r.Secret })
}

// Elsewhere reports whether another layer has installed a file at that path.
func (i Installed) Elsewhere(path string) bool {
	return slices.ContainsFunc(i.At(path), func(r *Record) bool { return r.Elsewhere })
}

// Released reports whether a release has installed a file at that path.
func (i Installed) Released(path string) bool {
	return slices.ContainsFunc(i.At(path), func(r *Record) bool { return r.Kept == nil || r.Kept.Released })
}

// Paths returns, sorted, where a step has installed files or begun to.
func (i Installed) Paths(step string) []string { return slices.Sorted(maps.Keys(i.steps[step])) }

// Wrote returns the hash of what a step is known to have put at a path, or "".
func (i Installed) Wrote(step, path string) string { return cmp.Or(i.Of(step, path), &Record{}).Hash }

// Began reports whether an install of the step that was cut short had a file for the path.
func (i Installed) Began(step, path string) bool {
	return len(cmp.Or(i.Of(step, path), &Record{}).begun) > 0
}

// Leftover is a file that a step wrote, no longer has, and leaves on the host.
type Leftover struct {
	Path, Hash string
	Secret     bool
	Kept       *Kept
}

// record returns the step's part of Installed. An unattended host adds what was kept.
func (s Staging) record() string {
	var lines strings.Builder
	add := func(path, hash string, secret bool, kept *Kept) {
		lines.WriteString(hashLine(hash, path))
		if secret {
			lines.WriteString(hashLine(holdsSecrets, path))
		}
		if kept != nil && !s.Unattended {
			lines.WriteString(hashLine(kept.String(), path))
		}
	}
	for _, file := range s.Files {
		add(file.Dest, file.Hash, s.HasSecrets, &file.Kept)
	}
	for _, file := range s.Leftovers {
		add(file.Path, file.Hash, file.Secret, file.Kept)
	}
	return lines.String()
}
