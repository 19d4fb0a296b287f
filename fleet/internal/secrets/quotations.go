package secrets

import (
	"errors"
	"slices"

	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision"
)

// Quotations finds what results quote of their hosts: the ends of logs, the diffs, and the values of vars.
func Quotations(results []provision.Result) (texts []*string) {
	for _, result := range results {
		if problem, ok := errors.AsType[*provision.Problem](result.Err); ok && problem.Detail != "" {
			texts = append(texts, &problem.Detail)
		}
		for _, step := range result.Steps {
			for i, cause := range step.Causes {
				if cause.Diff != "" {
					texts = append(texts, &step.Causes[i].Diff)
				}
				texts = append(texts, slices.DeleteFunc([]*string{cause.Old, cause.New}, func(value *string) bool { return value == nil })...)
			}
			for i := range step.Files {
				if step.Files[i].Diff != "" {
					texts = append(texts, &step.Files[i].Diff)
				}
			}
		}
	}
	return texts
}

// WithholdLogs takes out the ends of logs, and what facts have printed.
func WithholdLogs(results []provision.Result) {
	for _, result := range results {
		if problem, ok := errors.AsType[*provision.Problem](result.Err); ok && problem.Detail != "" && result.Reason != "" && result.Reason != lockfile.Edited {
			problem.Detail = "(not shown, since the secrets have not been read)"
		}
	}
}
