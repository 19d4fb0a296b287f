package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sub/sub/fleet/internal/config"
	"github.com/sub/sub/internal/local"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision"
)

// lookBack is how many of a checkout's commits are searched for a host's version
// of a step, and how many an exported script knows by name.
const lookBack = 30

// A ledger's word goes on git's command line only if it is a commit's name.
var commitName = regexp.MustCompile(`^[0-9a-f]{40,64}$`)

// Lineage is the lockfile.Checkout of one run. It asks git nothing until a step
// differs, and then once for each commit, however many hosts name it.
type Lineage struct {
	ctx context.Context
	*Checkout
	warn func(string)

	mutex       sync.Mutex
	relations   map[string]lockfile.Relation
	definitions map[string]map[string]string // by commit and step
}

// Lineage is for a checkout that has a Head.
func (c *Checkout) Lineage(ctx context.Context, warn func(string)) *Lineage {
	return &Lineage{ctx: ctx, Checkout: c, warn: warn, relations: map[string]lockfile.Relation{}, definitions: map[string]map[string]string{}}
}

func (l *Lineage) lines(args ...string) ([]string, error) {
	// A partial clone would go to the network for a commit that it lacks.
	output, err := run(l.ctx, l.file.Dir, []string{"GIT_NO_LAZY_FETCH=1"}, args...)
	return strings.FieldsFunc(output, func(r rune) bool { return r == '\n' }), err
}

// find returns the commit that git names, or "" if it says that there is none.
func (l *Lineage) find(args ...string) (string, error) {
	found, err := l.lines(args...)
	if exit, ok := errors.AsType[*local.Error](err); ok && exit.Status == 1 {
		err = nil
	}
	return strings.Join(found, ""), err
}

func (l *Lineage) shallow() (bool, error) {
	answer, err := l.lines("rev-parse", "--is-shallow-repository")
	return slices.Contains(answer, "true"), err
}

// Relate says how the checkout stands to a commit of that date.
func (l *Lineage) Relate(commit string, committed time.Time) lockfile.Relation {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	relation, asked := l.relations[commit]
	if !asked && commitName.MatchString(commit) {
		var err error
		if relation, err = l.relate(commit, committed); err != nil {
			relation = lockfile.Relation{}
			l.warn(fmt.Sprintf("only dates can tell whether this checkout is older than commit %.12s: %v", commit, err))
		}
		l.relations[commit] = relation
	}
	return relation
}

func (l *Lineage) relate(commit string, committed time.Time) (r lockfile.Relation, err error) {
	head := l.Head.Hash
	if commit == head {
		return lockfile.Relation{Ancestry: lockfile.Contains}, nil
	}
	if shallow, err := l.shallow(); shallow || err != nil {
		return r, err
	}
	fetched, err := l.find("rev-parse", "--quiet", "--verify", commit+"^{commit}")
	if err != nil {
		return r, err
	}
	if fetched != "" {
		r.Base, err = l.find("merge-base", head, commit)
	} else { // they parted no later than this
		r.Base, err = l.find("rev-list", "-1", "--first-parent", fmt.Sprintf("--min-age=%d", committed.Unix()-1), head, "--")
	}
	switch {
	case err != nil:
		return r, err
	case r.Base == commit || fetched != "" && l.hasAmendment(commit):
		return lockfile.Relation{Ancestry: lockfile.Contains}, nil
	case r.Base == head && fetched != "":
		return lockfile.Relation{Ancestry: lockfile.Precedes}, nil
	}
	since := head
	if r.Base != "" {
		since = r.Base + ".." + head
	}
	r.Ancestry = lockfile.Diverges
	r.Since, err = l.lines("rev-list", fmt.Sprint("--max-count=", lookBack), "--full-history", since, "--", ".")
	return r, err
}

// hasAmendment reports whether the commit was amended here into one that the
// checkout has. Only the reflog tells that from a new commit on its parent.
func (l *Lineage) hasAmendment(commit string) bool {
	moves, _ := l.lines("log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", "HEAD", "--") // there may be none
	amended, previous := map[string]bool{commit: true}, ""
	for _, move := range slices.Backward(moves) {
		next, how, _ := strings.Cut(move, " ")
		if amended[previous] && strings.HasPrefix(how, "commit (amend)") {
			amended[next] = true
			if _, err := l.lines("merge-base", "--is-ancestor", next, l.Head.Hash); err == nil {
				return true
			}
		}
		previous = next
	}
	return false
}

// Definition returns that of a step at a commit, or "" if it is not known.
func (l *Lineage) Definition(commit, step string) string {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if _, asked := l.definitions[commit]; !asked && commitName.MatchString(commit) {
		l.definitions[commit] = l.define(commit)
	}
	return l.definitions[commit][step]
}

// define runs nothing of the old file's. It leaves out the sources that the commit
// lacks, such as built artefacts.
func (l *Lineage) define(commit string) map[string]string {
	scratch, err := os.MkdirTemp("", "sub")
	if err != nil {
		l.warn(fmt.Sprintf("the steps of commit %.12s cannot be compared with this checkout's: %v", commit, err))
		return nil
	}
	defer os.RemoveAll(scratch)
	file := l.file
	past, err := writeTree(l.ctx, file.Dir, commit, scratch)
	if err != nil { // it was never fetched
		return nil
	}
	then, err := config.Load(filepath.Join(past.root, past.prefix, filepath.Base(file.Path)), l.options)
	if err != nil || then.Provision == nil {
		return nil
	}
	definitions, vars, spec := map[string]string{}, then.WrittenVars(), *then.Provision
	for _, step := range then.Provision.Steps {
		step.Files = slices.DeleteFunc(slices.Clone(step.Files), func(f provision.FileSpec) bool {
			_, err := os.Stat(filepath.Join(then.Dir, f.Source))
			return err != nil || !isRelative(f.Source)
		})
		spec.Steps = []provision.StepSpec{step}
		if !step.Repeatable {
			continue
		}
		if program, err := provision.Compile(spec); err == nil {
			definitions[step.Name] = program.Definitions(vars, isRelative)[step.Name]
		}
	}
	return definitions
}

func isRelative(source string) bool {
	return !filepath.IsAbs(source) && !strings.HasPrefix(source, "~/")
}

// Definitions returns the definitions of the working tree's steps.
func (l *Lineage) Definitions(program *provision.Program) map[string]string {
	untracked, err := l.untrackedSources()
	if err != nil {
		l.warn("git cannot tell which sources it tracks, so a stale checkout may pass for a new one: " + err.Error())
	}
	return program.Definitions(l.file.WrittenVars(), func(source string) bool {
		for path := filepath.Clean(source); path != filepath.Dir(path); path = filepath.Dir(path) {
			if untracked[path] {
				return false
			}
		}
		return isRelative(source)
	})
}

// untrackedSources returns the files and folders that git does not track, at
// least those that hold a repeatable step's source in the file's folder.
func (l *Lineage) untrackedSources() (map[string]bool, error) {
	var tops []string
	for _, step := range l.file.Provision.Steps {
		for _, file := range step.Files {
			if top, _, _ := strings.Cut(filepath.Clean(file.Source), "/"); step.Repeatable && file.Source != "" && filepath.IsLocal(top) {
				tops = append(tops, ":(literal)"+top)
			}
		}
	}
	untracked := map[string]bool{}
	if len(tops) == 0 {
		return untracked, nil
	}
	listing, err := run(l.ctx, l.file.Dir, nil, append([]string{"ls-files", "-z", "--others", "--directory", "--"}, tops...)...)
	for path := range strings.SplitSeq(listing, "\x00") {
		untracked[filepath.Clean(path)] = true
	}
	return untracked, err
}

// Recent returns the checkout's latest commits and, if it has more, the date of
// the last of them. A shallow clone has none to vouch for.
func (l *Lineage) Recent() (commits []string, horizon time.Time, err error) {
	if shallow, err := l.shallow(); shallow || err != nil {
		return nil, horizon, err
	}
	lines, err := l.lines("rev-list", "--timestamp", fmt.Sprint("--max-count=", lookBack), l.Head.Hash, "--")
	for i, line := range lines {
		var seconds int64
		var commit string
		if _, err := fmt.Sscan(line, &seconds, &commit); err != nil {
			return nil, horizon, fmt.Errorf("git rev-list printed %q", line)
		}
		commits = append(commits, commit)
		if i == lookBack-1 {
			horizon = time.Unix(seconds, 0)
		}
	}
	return commits, horizon, err
}
