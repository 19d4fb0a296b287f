package git

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sub/sub/lockfile"
)

// lookBack is how many of a checkout's commits are searched for a host's version
// of a step, and how many an exported script knows by name.
const lookBack = 30

// A ledger's word goes on git's command line only if it is a commit's name.
var commitName = regexp.MustCompile(`^[0-9a-f]{40,64}$`)

// Lineage is the lockfile.Checkout of one run. It asks git nothing of the past until
// a step differs, and then once for each commit, however many hosts name it.
type Lineage struct {
	ctx      context.Context
	checkout *Checkout
	steps    *stepReader

	mutex     sync.Mutex
	relations map[string]lockfile.Relation
	versions  map[string]*version // by commit; nil for one that is not known
	err       error
}

// Lineage is for a checkout that has a Head.
func (c *Checkout) Lineage(ctx context.Context, steps Steps) (*Lineage, error) {
	reader, err := newStepReader(ctx, c, steps)
	if err != nil {
		return nil, err
	}
	return &Lineage{
		ctx: ctx, checkout: c, steps: reader,
		relations: map[string]lockfile.Relation{}, versions: map[string]*version{lockfile.WorkingTree: reader.working},
	}, nil
}

// Err returns the first failure of git.
func (l *Lineage) Err() error {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.checkout.explain(l.err)
}

func (l *Lineage) lines(args ...string) ([]string, error) {
	// A partial clone would go to the network for a commit that it lacks.
	output, err := run(l.ctx, l.checkout.dir(), []string{"GIT_NO_LAZY_FETCH=1"}, args...)
	return strings.FieldsFunc(output, func(r rune) bool { return r == '\n' }), err
}

// find returns the commit that git names, or "" if it says that there is none.
func (l *Lineage) find(args ...string) (string, error) {
	found, err := l.lines(args...)
	if saysNo(err) {
		err = nil
	}
	return strings.Join(found, ""), err
}

func (l *Lineage) has(commit string) (bool, error) {
	found, err := l.find("rev-parse", "--quiet", "--verify", commit+"^{commit}")
	return found != "", err
}

// Relate says how the checkout stands to a commit of that date.
func (l *Lineage) Relate(commit string, committed time.Time) lockfile.Relation {
	if !commitName.MatchString(commit) {
		return lockfile.Relation{Ancestry: lockfile.Dated}
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	relation, asked := l.relations[commit]
	if !asked && l.err == nil {
		relation, l.err = l.relate(commit, committed)
		l.relations[commit] = relation
	}
	return relation
}

func (l *Lineage) relate(commit string, committed time.Time) (r lockfile.Relation, err error) {
	head := l.checkout.Head.Hash
	if commit == head {
		return lockfile.Relation{Ancestry: lockfile.Contains}, nil
	}
	fetched, err := l.has(commit)
	if err != nil {
		return r, err
	}
	if fetched {
		r.Base, err = l.find("merge-base", head, commit)
	} else { // they parted no later than this
		r.Base, err = l.find("rev-list", "-1", "--first-parent", fmt.Sprintf("--min-age=%d", committed.Unix()-1), head, "--")
	}
	switch {
	case err != nil:
		return r, err
	case r.Base == commit || fetched && l.hasAmendment(commit):
		return lockfile.Relation{Ancestry: lockfile.Contains}, nil
	case r.Base == head && fetched:
		return lockfile.Relation{Ancestry: lockfile.Precedes}, nil
	case r.Base == "": // in a shallow clone, the two may have parted where it cannot see
		if shallow, err := l.find("rev-parse", "--is-shallow-repository"); shallow == "true" || err != nil {
			return lockfile.Relation{Ancestry: lockfile.Untold}, err
		}
	}
	r.Ancestry = lockfile.Diverges
	r.Since, err = l.since(r.Base)
	return r, err
}

// since returns the latest commits after a base that touch the file's folder, and then
// the latest of all, since a source or an inventory may lie anywhere.
func (l *Lineage) since(base string) (commits []string, err error) {
	span := l.checkout.Head.Hash
	if base != "" {
		span = base + ".." + span
	}
	for _, path := range []string{".", ":/"} {
		found, err := l.lines("rev-list", fmt.Sprint("--max-count=", lookBack), "--full-history", span, "--", path)
		if err != nil {
			return nil, err
		}
		commits = append(commits, slices.DeleteFunc(found, func(commit string) bool { return slices.Contains(commits, commit) })...)
	}
	return commits, nil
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
			if _, err := l.lines("merge-base", "--is-ancestor", next, l.checkout.Head.Hash); err == nil {
				return true
			}
		}
		previous = next
	}
	return false
}

// Definitions returns those of the working tree's steps. A file that git does not track has none.
func (l *Lineage) Definitions() map[string]string {
	if l.steps.working == nil {
		return nil
	}
	return l.steps.working.definitions
}

// Definition returns that of a step at a commit, or "" if it is not known.
func (l *Lineage) Definition(commit, step string) string {
	if then := l.versionAt(commit); then != nil {
		return then.definitions[step]
	}
	return ""
}

// Tracked returns that of a step and a host at a commit, or zero if it is not known.
func (l *Lineage) Tracked(commit, step, host string) lockfile.Tracked {
	if then := l.versionAt(commit); then != nil && host != "" {
		return then.tracked(step, host)
	}
	return lockfile.Tracked{}
}

func (l *Lineage) versionAt(commit string) *version {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if _, asked := l.versions[commit]; !asked && l.err == nil && l.steps.working != nil && commitName.MatchString(commit) {
		var fetched bool
		l.versions[commit] = nil
		if fetched, l.err = l.has(commit); fetched {
			l.versions[commit], l.err = l.steps.readCommit(l.ctx, commit)
		}
	}
	return l.versions[commit]
}

// Recent returns the checkout's latest commits and, if it has more, the date of
// the last of them.
func (l *Lineage) Recent() (commits []string, horizon time.Time, err error) {
	lines, err := l.lines("rev-list", "--timestamp", fmt.Sprint("--max-count=", lookBack), l.checkout.Head.Hash, "--")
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
	return commits, horizon, l.checkout.explain(err)
}
