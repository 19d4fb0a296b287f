package controller

import (
	"context"
	"log/slog"
	"net/netip"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sub/sub/integrations/kubernetes/internal/api"
)

// replica is this process.
type replica struct {
	Options
	identity string
	log      *slog.Logger
	metrics  *metrics
	// client reads from a cache, which may be behind, and server does not.
	client client.Client
	server client.Reader

	lifetime context.Context
	working  sync.WaitGroup
	crews    map[string]*crew // only for Reconcile, which has one worker
}

func (r *replica) key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: r.Namespace, Name: name}
}

func (r *replica) allows(address netip.Addr) bool {
	return slices.ContainsFunc(r.AllowHosts, func(block netip.Prefix) bool { return block.Contains(address.Unmap()) })
}

// Reconcile only starts, wakes or stops a Fleet's crew. A round may take hours, and must delay no other Fleet.
func (r *replica) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	var object api.Fleet
	err := r.client.Get(ctx, request.NamespacedName, &object)
	if err != nil && !apierrors.IsNotFound(err) {
		return ctrl.Result{}, err
	}
	gone := err != nil || object.DeletionTimestamp != nil
	if c := r.crews[request.Name]; c != nil && (gone || c.uid != object.UID) {
		c.dismiss()
		delete(r.crews, request.Name)
	}
	if gone {
		return ctrl.Result{}, r.tellOrphans(ctx, request.Name)
	}
	if r.crews[request.Name] == nil {
		r.crews[request.Name] = r.startCrew(&object)
	}
	r.crews[request.Name].wake()
	return ctrl.Result{}, nil
}
