package controller

import (
	"context"
	"encoding/json"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sub/sub/integrations/kubernetes/internal/api"
	"github.com/sub/sub/integrations/kubernetes/internal/revision"
	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/internal/times"
)

// revisionAnnotation holds status.revision as JSON, since a backup keeps annotations and no status.
const revisionAnnotation = api.Group + "/revision"

// date gives new content a time that is later than all before it. The writes fail if the
// Fleet has changed since it was read, which was before its Secrets and ConfigMaps were.
// So no replica, however late, can give old inputs a new date.
func (l *leader) date(ctx context.Context, object *api.Fleet, loaded *revision.Revision) (api.Revision, error) {
	stamp := object.Status.Revision
	if loaded.ID != "" { // a Secret that is gone for a moment makes no new revision
		stamp = stampFor(ctx, object, loaded)
		if err := annotate(ctx, l.client, object, revisionAnnotation, stamp); err != nil {
			return stamp, err
		}
	}
	if was := object.Status.Revision; was.ID == stamp.ID && was.Time.Equal(&stamp.Time) && object.Status.ObservedGeneration == object.Generation {
		return stamp, nil
	}
	l.lastRun = nil
	object.Status.Revision, object.Status.ObservedGeneration = stamp, object.Generation
	observing := readiness{condition: condition{api.Ready, metav1.ConditionUnknown, "Observing", "the hosts have yet to be compared with this revision"}, reconciling: true}
	observing.setIn(object)
	l.metrics.show(l.name, object.Status.Findings, observing.condition)
	l.log.Info("new revision", "revision", stamp.ID, "generation", object.Generation)
	return stamp, l.client.Status().Update(ctx, object)
}

func stampFor(ctx context.Context, object *api.Fleet, loaded *revision.Revision) api.Revision {
	var noted api.Revision
	_ = json.Unmarshal([]byte(object.Annotations[revisionAnnotation]), &noted) // else there is none
	shown := object.Status.Revision
	switch {
	// A Fleet that has the annotation and no status is from a backup, and is no newer than that, whatever it now names.
	case !noted.Time.IsZero() && (noted.ID == loaded.ID || shown.ID == ""):
		return api.Revision{ID: loaded.ID, Time: noted.Time}
	case shown.ID == loaded.ID || shown.ID == loaded.Version:
		return api.Revision{ID: loaded.ID, Time: shown.Time}
	}
	// A ledger has whole seconds. To wait keeps the dates from running ahead of the clock.
	earliest := times.Later(shown.Time.Time, noted.Time.Time).Add(time.Second)
	parallel.Sleep(ctx, min(time.Until(earliest), time.Second))
	return api.Revision{ID: loaded.ID, Time: metav1.NewTime(times.Later(time.Now(), earliest)).Rfc3339Copy()}
}

// annotate keeps a value as JSON, unless it is there already. It fails if the Fleet has changed since it was read.
func annotate[Value any](ctx context.Context, writer client.Writer, object *api.Fleet, name string, value Value) error {
	text, err := json.Marshal(value)
	if err != nil || object.Annotations[name] == string(text) {
		return err
	}
	patch := client.MergeFromWithOptions(object.DeepCopy(), client.MergeFromWithOptimisticLock{})
	metav1.SetMetaDataAnnotation(&object.ObjectMeta, name, string(text))
	return writer.Patch(ctx, object, patch)
}
