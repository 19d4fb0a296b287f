package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sub/sub/fleet"
	"github.com/sub/sub/integrations/kubernetes/internal/api"
	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/internal/plaintext"
	"github.com/sub/sub/provision"
	"github.com/sub/sub/remote"
)

var actions = map[string]provision.Resolution{"Retry": provision.Retry, "Done": provision.Done, "Stop": provision.Stop}

const (
	resolutionsAtOnce = 16
	resolutionPause   = 5 * time.Second // before one that has to wait is tried again
)

func isOpen(resolution api.Resolution) bool {
	settled := meta.FindStatusCondition(resolution.Status.Conditions, api.Settled)
	return settled == nil || settled.Status == metav1.ConditionUnknown
}

func (r *replica) openResolutions(ctx context.Context, from client.Reader, fleet string) ([]api.Resolution, error) {
	var list api.ResolutionList
	err := from.List(ctx, &list, client.InNamespace(r.Namespace))
	return slices.DeleteFunc(list.Items, func(each api.Resolution) bool { return each.Spec.Fleet != fleet || !isOpen(each) }), err
}

func (r *replica) recordOutcome(ctx context.Context, resolution *api.Resolution, outcome condition) error {
	if !meta.SetStatusCondition(&resolution.Status.Conditions, outcome.at(resolution.Generation)) {
		return nil
	}
	return client.IgnoreNotFound(r.client.Status().Update(ctx, resolution))
}

func waiting(why string) condition {
	return condition{api.Settled, metav1.ConditionUnknown, "Waiting", why}
}

// tellOrphans is for the Resolutions of a Fleet that does not exist.
func (r *replica) tellOrphans(ctx context.Context, fleet string) error {
	open, err := r.openResolutions(ctx, r.client, fleet)
	for _, each := range open {
		err = errors.Join(err, r.recordOutcome(ctx, &each, waiting("there is no Fleet "+fleet+" in this namespace")))
	}
	return err
}

// resolveNext waits for Resolutions, and does them. It works beside the rounds, since
// it may be for a step that a run is waiting on.
func (l *leader) resolveNext(ctx context.Context) error {
	l.until(ctx, func() bool {
		cached, _ := l.openResolutions(ctx, l.client, l.name)
		return len(cached) > 0
	})
	open, err := l.openResolutions(ctx, l.server, l.name)
	if err != nil {
		return err
	}
	outcomes := parallel.Map(resolutionsAtOnce, open, func(each api.Resolution) condition { return l.resolve(ctx, each.Spec) })
	pause := time.Second / 4 // for the cache to catch up
	for i, outcome := range outcomes {
		err = errors.Join(err, l.recordOutcome(ctx, &open[i], outcome))
		switch outcome.status {
		case metav1.ConditionTrue:
			l.raise(ctx, core.EventTypeNormal, "Resolved", fmt.Sprintf("%s: %s, by the Resolution %s", open[i].Spec.Host, outcome.message, open[i].Name))
			select {
			case l.hurry <- struct{}{}:
			default:
			}
		case metav1.ConditionUnknown:
			pause = resolutionPause
		case metav1.ConditionFalse:
		}
	}
	parallel.Sleep(ctx, pause)
	return err
}

func (l *leader) resolve(ctx context.Context, spec api.ResolutionSpec) condition {
	object, loaded, err := l.load(ctx)
	existing, listErr := l.listSlices(ctx, l.server)
	members := membershipOf(existing)
	switch err := cmp.Or(err, listErr); {
	case err != nil:
		return waiting(err.Error())
	case loaded.Mistakes != nil:
		return waiting("the Fleet is not valid: " + loaded.Mistakes.Error())
	case loaded.Spec.Mode != api.Apply:
		return waiting("the Fleet's mode is Observe, in which no host is changed")
	case !members.set()[spec.Host] || object.Status.Revision.ID == "":
		return waiting("the Fleet has no host of that name")
	}
	hosts, err := loaded.File.Open(ctx, optionsFor(loaded, object.Status.Revision, members, []string{spec.Host}))
	if err != nil {
		return waiting(blame(loaded, err).Error())
	}
	defer hosts.Close()
	report, err := hosts.Resolve(ctx, fleet.ResolveOptions{Resolution: actions[spec.Action], Only: provision.Unsettled{Step: spec.Step, Turn: spec.Turn}})
	if report == nil {
		return waiting(err.Error())
	}
	return outcomeOf(report.Hosts[0])
}

func outcomeOf(host provision.Result) condition {
	_, lost := errors.AsType[*remote.Error](host.Err)
	why := plaintext.Describe(host.Err, false)
	switch {
	case host.Status == provision.Changed:
		return condition{api.Settled, metav1.ConditionTrue, "Settled", host.Note}
	case host.Status == provision.OK:
		return condition{api.Settled, metav1.ConditionFalse, "NothingToSettle", host.Note}
	case host.Status == provision.Skipped:
		return condition{api.Settled, metav1.ConditionFalse, "NothingToSettle", "the host is of generation " + host.Generation}
	case host.Status.Bad() && !lost:
		return condition{api.Settled, metav1.ConditionFalse, "Refused", why}
	}
	return waiting(cmp.Or(why, host.Note))
}
