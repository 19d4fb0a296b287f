package changes

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/shellstatus"
	"github.com/sub/sub/provision/internal/outcome"
	"github.com/sub/sub/provision/internal/program"
	"github.com/sub/sub/provision/internal/runner"
	"github.com/sub/sub/remote"
)

const probeTimeout = 30 * time.Second

// Drift is how the effect of a repeatable step has been undone. The zero value says that it holds.
type Drift struct {
	// Files is whether one of them differs, or an absent one is there.
	Files bool
	// Probe says how the probe failed, such as "exited with status 1".
	Probe string
	// ProbeBroken is whether it gave no answer: it timed out, or did not find a command.
	ProbeBroken bool
}

// Found reports whether the step has drifted.
func (d Drift) Found() bool { return d != Drift{} }

const exited = "exited with status "

func (d Drift) probeExited() bool { return strings.HasPrefix(d.Probe, exited) }

// Cause says why a step counts as drifted. If neither its files nor its probe are why, its When is.
func (d Drift) Cause() outcome.Cause {
	switch {
	case d.Probe != "":
		return outcome.Cause{Kind: outcome.CauseProbe, Note: "its probe " + d.Probe}
	case d.Files:
		return filesDrifted
	}
	return outcome.Cause{Kind: outcome.CauseDrift, Note: "its when was false after it ran, and is true again"}
}

// CanDrift reports whether a step has anything to look at.
func CanDrift(s *program.Step) bool {
	return s.Repeatable && (s.Probe != "" || s.HasFiles())
}

// Drift returns that of each step. A step's probe runs only if its files are as they should be.
func (f Finder) Drift(steps []*program.Step) ([]Drift, error) {
	var paths, absent []string
	for _, s := range steps {
		paths, absent = append(paths, f.Bound.Destinations(s)...), append(absent, f.Bound.AbsentPaths(s)...)
	}
	var found inspection
	if paths = append(paths, absent...); len(paths) > 0 {
		var err error
		if found, err = f.inspect(steps, absent, nil); err != nil {
			return nil, err
		}
	}
	for _, path := range paths {
		if found.Files[path].WhyUnknown != "" {
			return nil, cannotCompare(path, found.Files[path])
		}
	}
	drifts := make([]Drift, len(steps))
	var probed []int
	for i, s := range steps {
		drifts[i].Files = slices.ContainsFunc(f.Bound.Uploads(s), func(u *program.Upload) bool { return f.difference(s, u, found) != "" }) || anyExists(f.Bound.AbsentPaths(s), found.Files)
		if s.Probe != "" && !drifts[i].Files {
			probed = append(probed, i)
		}
	}
	endings, err := f.Host.Probe(lists.Map(probed, func(i int) remote.Command { return f.probeOf(steps[i]) }))
	if err != nil {
		return nil, err
	}
	for n, ending := range endings {
		drifts[probed[n]] = Drift{Probe: f.howProbeFailed(steps[probed[n]], ending), ProbeBroken: ending.Err != nil || ending.Status == shellstatus.NotFound}
	}
	return drifts, nil
}

func anyExists(paths []string, found map[string]runner.FileInfo) bool {
	return slices.ContainsFunc(paths, func(path string) bool { return found[path].Exists })
}

// probeOf leaves out pipefail, under which "list | grep -q x" would fail at random.
func (f Finder) probeOf(s *program.Step) remote.Command {
	env := f.Bound.Env(s)
	if s.ProbesItself {
		env[program.ProbeVar] = "1"
	}
	return remote.Command{Script: "set -eu; " + s.Probe, Env: env, Timeout: cmp.Or(s.Timeout, probeTimeout), Silent: true}
}

// howProbeFailed returns "" for a probe that passed.
func (f Finder) howProbeFailed(s *program.Step, ending remote.Outcome) string {
	switch {
	case ending.Err != nil:
		f.Warn(fmt.Sprintf("the probe of step %s %v, which counts as drift", s.Name, ending.Err))
		return ending.Err.Error()
	case ending.Status == 0:
		return ""
	case ending.Status == shellstatus.NotFound:
		f.Warn(fmt.Sprintf("the probe of step %s did not find a command, which counts as drift", s.Name))
	}
	return fmt.Sprint(exited, ending.Status)
}

func cannotCompare(path string, file runner.FileInfo) error {
	return &outcome.Problem{Fault: outcome.HostFault, Message: "cannot tell whether " + path + " has changed", Detail: file.WhyUnknown}
}
