package fleet

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sub/sub/internal/plaintext"
	"github.com/sub/sub/internal/planwords"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision"
)

// warnOfRequired adds to a status a warning for each host on which a required file has work, or is in trouble.
func (c *call) warnOfRequired(ctx context.Context, report *Report) {
	positions := map[string]int{}
	for i, host := range report.Hosts {
		if host.Status != provision.Skipped && host.Status != provision.Unreachable && host.Reason != lockfile.Requires && canBeNamed(host) {
			positions[host.Host] = i
		}
	}
	hints := report.hints
	hints.Steps.WithRequired = true
	for _, reached := range c.required {
		path := reached.file.config.Path
		part, results, err := c.lookAtRequired(ctx, reached, func(name string) bool { _, wanted := positions[name]; return wanted })
		if err != nil && ctx.Err() == nil {
			c.warn(fmt.Sprintf("cannot tell whether %s, which is required, has work pending: %v", path, err))
		}
		for _, result := range results {
			own := &report.Hosts[positions[part.rootName(result.Host)]]
			if work := describeWork(result); work != "" && own.Reason != lockfile.Unfinished {
				own.Warnings = append(own.Warnings, fmt.Sprintf("%s is required, and %s; to see it: %s", path, work, hints.Plan()))
			}
		}
	}
}

// lookAtRequired plans a required file on some of the call's hosts. It does without its secrets if they cannot be read.
func (c *call) lookAtRequired(ctx context.Context, reached *reachedFile, wanted func(name string) bool) (*call, []provision.Result, error) {
	if !slices.ContainsFunc(namesOf(c.hosts), wanted) {
		return nil, nil, nil
	}
	file, err := c.opened.file(ctx, c.openFile, reached, noSecrets)
	if err != nil {
		return nil, nil, err
	}
	part := &call{openFile: file, noSecrets: c.noSecrets}
	part.actOn(wanted)
	if part.readSecrets(ctx, allSecrets, "") != nil {
		part.noSecrets = true
	}
	report, err := part.planFile(ctx, StepOptions{NoDiffs: true, Allow: []string{string(lockfile.Requires)}, withoutDropped: true})
	if err != nil {
		return nil, nil, err
	}
	return part, report.Hosts, nil
}

// describeWork returns "" for a host that is in order, as far as is known.
func describeWork(result provision.Result) string {
	var steps []string
	for _, step := range planwords.Steps(result, "") {
		if step.Need != lockfile.Unknown {
			steps = append(steps, fmt.Sprintf("%s (%s)", step.Name, step.Need))
		}
	}
	switch {
	case result.Status.Bad():
		return "there the host is " + strings.TrimSuffix(fmt.Sprintf("%s: %s", result.Status, result.Reason), ": ")
	case len(steps) > 0:
		return "has work pending: " + plaintext.Some(steps, 3)
	case result.Status == provision.Pending && result.Note != "":
		return "has work pending: " + result.Note
	}
	return ""
}
