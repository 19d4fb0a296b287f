package rollout

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/sub/sub/internal/backoff"
	"github.com/sub/sub/internal/local"
	"github.com/sub/sub/internal/mask"
	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/provision/internal/outcome"
)

// runHook reports whether the host may go on.
func (o *Rollout) runHook(ctx context.Context, e *entry, name, script string) bool {
	if script == "" {
		return true
	}
	// No hook may move a host that has meanwhile become another rollout's.
	e.lease.confirm()
	if !e.stillLeased() || o.Host.Operator.Stopped() || o.Host.Operator.MayStart() != nil {
		return false
	}
	o.Host.Operator.Notify(e.result.Host, "running the "+name+" hook")
	env := e.bound.Host.Env()
	maps.Copy(env, o.Program.Spec.TaskEnv())
	command := local.Command{Args: local.StrictShell(script), Dir: o.Program.Spec.Dir, Env: env.List(), Timeout: o.Policy.HookTimeout}
	output, err := command.Output(ctx)
	if failure, ok := errors.AsType[*local.Error](err); ok && ctx.Err() == nil {
		said := strings.TrimSpace(string(output.Stdout[max(len(output.Stdout)-16<<10, 0):]) + "\n" + output.Stderr)
		e.result.Status, e.result.Err = outcome.Failed, &outcome.Problem{Fault: outcome.HookFailed, Message: "the " + name + " hook " + failure.Unwrap().Error(), Detail: mask.Quoted(said).Sealed()}
	} else if err != nil {
		e.result.Warnings = append(e.result.Warnings, "the "+name+" hook was killed with the run, and may have done part of its work")
	}
	return err == nil
}

var verifyPauses = backoff.Pauses{First: time.Second / 4, Longest: 5 * time.Second}

// verifyBatch returns the entries that pass, all at one time or when time is up.
func (o *Rollout) verifyBatch(ctx context.Context, batch []*entry) (passed []*entry) {
	if o.Verify == nil || len(batch) == 0 {
		return batch
	}
	ctx, cancel := o.Host.Operator.UntilStopped(ctx)
	defer cancel()
	for _, e := range batch {
		o.Host.Operator.Notify(e.result.Host, "verifying")
	}
	deadline := time.Now().Add(o.Policy.VerifyTimeout)
	verdicts := o.Verify(ctx, hostsOf(batch))
	for tries := 0; errors.Join(verdicts...) != nil && time.Now().Before(deadline) && ctx.Err() == nil; tries++ {
		if parallel.Sleep(ctx, min(verifyPauses.After(tries), time.Until(deadline))) {
			verdicts = o.Verify(ctx, hostsOf(batch))
		}
	}
	if ctx.Err() != nil {
		return nil
	}
	for i, e := range batch {
		if verdicts[i] == nil {
			passed = append(passed, e)
			continue
		}
		message := fmt.Sprintf("verify did not pass within %s", o.Policy.VerifyTimeout)
		e.result.Status, e.result.Err = outcome.Failed, &outcome.Problem{Fault: outcome.VerifyFailed, Message: message, Detail: verdicts[i].Error(), Err: verdicts[i]}
	}
	return passed
}
