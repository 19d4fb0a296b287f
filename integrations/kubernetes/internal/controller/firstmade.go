package controller

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sub/sub/integrations/kubernetes/internal/api"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/shortsum"
)

const (
	// madeAnnotation, on the Fleet, holds status.resolutions as JSON: a backup keeps only the one, and kubectl replace
	// only the other. GitOps and restores make a Resolution anew, and without an attempt's id only that time tells which attempt it meant.
	madeAnnotation = api.Group + "/resolutions"
	madeKept       = 500
)

func digestOf(resolution api.Resolution) string {
	spec := resolution.Spec
	return shortsum.Of(fmt.Sprintf("%s %q %s %d %s %d", resolution.Name, spec.Host, spec.Step, spec.Turn, spec.Action, spec.Before.Unix()), 12)
}

// firstMade returns that of each Resolution which needs it, by its digest, and has the Fleet remember the latest.
func (l *leader) firstMade(ctx context.Context, from client.Reader, resolutions ...api.Resolution) (made map[string]metav1.Time, err error) {
	resolutions = slices.DeleteFunc(slices.Clone(resolutions), func(each api.Resolution) bool { return each.Spec.Attempt != "" })
	err = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		object, err := l.getFleet(ctx, from)
		if err != nil {
			return err
		}
		var noted map[string]metav1.Time
		_ = json.Unmarshal([]byte(object.Annotations[madeAnnotation]), &noted) // else there is none
		made = map[string]metav1.Time{}
		maps.Copy(made, object.Status.Resolutions)
		maps.Copy(made, noted)
		for _, each := range resolutions {
			if known := made[digestOf(each)]; known.IsZero() || each.CreationTimestamp.Before(&known) {
				made[digestOf(each)] = each.CreationTimestamp
			}
		}
		kept := map[string]metav1.Time{}
		for _, digest := range lists.First(slices.SortedFunc(maps.Keys(made), func(a, b string) int { return cmp.Or(made[b].Compare(made[a].Time), cmp.Compare(a, b)) }), madeKept) {
			kept[digest] = made[digest]
		}
		if len(kept) == 0 {
			return nil
		} else if err := annotate(ctx, l.client, object, madeAnnotation, kept); err != nil || equality.Semantic.DeepEqual(kept, object.Status.Resolutions) {
			return err
		}
		object.Status.Resolutions = kept
		return l.client.Status().Update(ctx, object)
	})
	return made, err
}
