package controller

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"

	"github.com/sub/sub/integrations/kubernetes/internal/api"
	"github.com/sub/sub/integrations/kubernetes/internal/revision"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/plaintext"
)

type condition struct {
	kind            string
	status          metav1.ConditionStatus
	reason, message string
}

// longestNote is the limit of an Event's text.
const longestNote = 1024

func (c condition) at(generation int64) metav1.Condition {
	return metav1.Condition{Type: c.kind, Status: c.status, Reason: c.reason, Message: clip(c.message, longestNote), ObservedGeneration: generation}
}

func setCondition(object *api.Fleet, c condition) {
	meta.SetStatusCondition(&object.Status.Conditions, c.at(object.Generation))
}

func (r *round) publish(ctx context.Context, found survey) error {
	findings := api.Findings{Hosts: countByStatus(found.members), FailedTests: found.failedTests, Problems: merge(found.problems), Warnings: merge(found.warnings)}
	return r.writeStatus(ctx, findings, condition{api.Synced, metav1.ConditionTrue, "Observed", "the spec is valid, and the hosts have been observed"}, readiness(findings, found.heldUp, r.Spec.Mode))
}

func (r *round) publishMistakes(ctx context.Context, mistakes revision.Mistakes) error {
	findings := api.Findings{Problems: merge(mistakes)}
	message := strings.Join(lists.Map(findings.Problems, describe), "; ")
	return r.publishUnsynced(ctx, findings, "Invalid", message)
}

func (r *round) publishStalled(ctx context.Context, refusal error) error {
	message := "the API server refuses what a round needs: " + refusal.Error()
	findings := api.Findings{Problems: merge([]api.Problem{{Message: message, Hints: []string{"remove the cause; the round is tried again every few seconds"}}})}
	return r.publishUnsynced(ctx, findings, "Stalled", message)
}

func (r *round) publishUnsynced(ctx context.Context, findings api.Findings, reason, message string) error {
	return r.writeStatus(ctx, findings, condition{api.Synced, metav1.ConditionFalse, reason, message}, condition{api.Ready, metav1.ConditionFalse, "NotSynced", message})
}

func (r *round) publishSuspended(ctx context.Context) error {
	const message = "spec.suspend is true, so the hosts are neither observed nor changed"
	return r.writeStatus(ctx, api.Findings{}, condition{api.Synced, metav1.ConditionUnknown, "Suspended", message}, condition{api.Ready, metav1.ConditionUnknown, "Suspended", message})
}

func readiness(found api.Findings, heldUp bool, mode api.Mode) condition {
	hosts, ready := found.Hosts, condition{kind: api.Ready, status: metav1.ConditionFalse}
	var parts []string
	for _, each := range hosts.ByStatus() {
		if *each.Hosts > 0 {
			parts = append(parts, fmt.Sprint(*each.Hosts, " ", each.Status))
		}
	}
	ready.message = plaintext.Counted(hosts.Total, "host") + ": " + strings.Join(parts, ", ")
	if len(found.Problems) > 0 {
		ready.message += "; " + describe(found.Problems[0])
	}
	switch unfinished := hosts.OK+hosts.Skipped < hosts.Total; {
	case hosts.Failed+hosts.Refused+hosts.Unreachable > 0, unfinished && heldUp:
		ready.reason = "HostsFailed"
	case unfinished && mode == api.Apply:
		ready.reason = "Applying"
	case unfinished:
		ready.reason = "Pending"
	case found.FailedTests > 0:
		ready.reason = "TestsFailed"
	case hosts.OK == 0:
		ready.reason, ready.message = "AllSkipped", ready.message+"; check provision's gen and claim"
	default:
		ready.status, ready.reason = metav1.ConditionTrue, "Done"
	}
	return ready
}

var errOvertaken = errors.New("the Fleet has changed since the round began")

// writeStatus writes only a change, and only while this round's revision is the Fleet's.
func (r *round) writeStatus(ctx context.Context, findings api.Findings, synced, ready condition) error {
	var before api.FleetStatus
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		object, err := r.getFleet(ctx, r.server)
		if err != nil {
			return err
		} else if !r.held.Valid() || object.Generation != r.generation || object.Status.Revision.ID != r.ID {
			return errOvertaken
		}
		before, object.Status.Findings = *object.Status.DeepCopy(), *findings.DeepCopy()
		setCondition(object, synced)
		setCondition(object, ready)
		if equality.Semantic.DeepEqual(before, object.Status) {
			return nil
		}
		return r.client.Status().Update(ctx, object)
	})
	if err == nil {
		r.metrics.show(r.name, findings, synced, ready)
		r.announceStatus(ctx, before, findings, ready)
	}
	return err
}

// announceStatus raises an Event for each new problem, and for a new reason to be ready or not.
func (r *round) announceStatus(ctx context.Context, before api.FleetStatus, now api.Findings, ready condition) {
	for _, problem := range now.Problems {
		if !slices.ContainsFunc(before.Problems, func(old api.Problem) bool { return old.Message == problem.Message && old.Turn == problem.Turn }) {
			r.raise(ctx, core.EventTypeWarning, ready.reason, describe(problem))
		}
	}
	if was := meta.FindStatusCondition(before.Conditions, api.Ready); len(now.Problems) == 0 && (was == nil || was.Reason != ready.reason) {
		r.raise(ctx, core.EventTypeNormal, ready.reason, ready.message)
	}
}

// raise logs, and makes an Event. A recorder would fold those with one reason into the first, whatever their text.
func (l *leader) raise(ctx context.Context, kind, reason, text string) {
	text, now := clip(text, longestNote), metav1.Now()
	l.log.Info(text, "reason", reason)
	err := l.client.Create(ctx, &core.Event{
		ObjectMeta:     metav1.ObjectMeta{Namespace: l.Namespace, Name: fmt.Sprintf("%s.%x", l.name, now.UnixNano())},
		InvolvedObject: core.ObjectReference{APIVersion: api.Version.String(), Kind: "Fleet", Namespace: l.Namespace, Name: l.name, UID: l.uid},
		Type:           kind, Reason: reason, Message: text, Source: core.EventSource{Component: "sub-controller"}, FirstTimestamp: now, LastTimestamp: now, Count: 1,
	})
	if err != nil && ctx.Err() == nil {
		l.log.Warn("an Event was not recorded", "error", err.Error())
	}
}
