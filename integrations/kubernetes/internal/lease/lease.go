// Package lease lets replicas take turns through Leases. A Lease does not fence: a
// holder that was frozen must ask Valid before it acts.
package lease

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"time"

	coordination "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sub/sub/internal/parallel"
)

// ErrLost is the cause with which a Held's context ends, if it could not be renewed.
var ErrLost = errors.New("the Lease was lost")

// Taker takes Leases for one replica. It is not safe for concurrent use.
type Taker struct {
	Client   client.Client
	Identity string
	// Duration is how long the others are to wait for a holder that has gone silent.
	Duration time.Duration

	seen map[string]sighting
}

// sighting is when a version of a Lease was first seen. Expiry goes by that, so
// that the replicas' clocks need not agree.
type sighting struct {
	version string
	at      time.Time
}

// Free reports whether a Lease may be taken. One that is held expires only if it is asked about again and again.
func (t *Taker) Free(lease *coordination.Lease) bool {
	if holder := ptr.Deref(lease.Spec.HolderIdentity, ""); holder == "" || holder == t.Identity {
		return true
	}
	if t.seen == nil {
		t.seen = map[string]sighting{}
	}
	if t.seen[lease.Name].version != lease.ResourceVersion {
		t.seen[lease.Name] = sighting{lease.ResourceVersion, time.Now()}
	}
	return time.Since(t.seen[lease.Name].at) > time.Duration(ptr.Deref(lease.Spec.LeaseDurationSeconds, 0))*time.Second
}

// Take holds a free Lease, and makes it if it has no resource version. Its annotations
// are removed. If it has changed since it was read, Take returns nil.
func (t *Taker) Take(ctx context.Context, lease *coordination.Lease) (*Held, error) {
	now := metav1.NowMicro()
	lease = lease.DeepCopy()
	lease.Annotations = nil
	lease.Spec = coordination.LeaseSpec{HolderIdentity: &t.Identity, LeaseDurationSeconds: new(int32(t.Duration.Seconds())), AcquireTime: &now, RenewTime: &now}
	var err error
	if lease.ResourceVersion == "" {
		err = t.Client.Create(ctx, lease)
	} else {
		err = t.Client.Update(ctx, lease)
	}
	if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) {
		return nil, nil //nolint:nilnil // losing a race is no error
	} else if err != nil {
		return nil, err
	}
	held := &Held{client: t.Client, key: client.ObjectKeyFromObject(lease), identity: t.Identity, duration: t.Duration, renewed: now.Time}
	held.ctx, held.end = context.WithCancelCause(ctx)
	held.renewing.Go(held.keep)
	return held, nil
}

// Held is a Lease that is being renewed. Release it.
type Held struct {
	client   client.Client
	key      client.ObjectKey
	identity string
	duration time.Duration

	ctx      context.Context
	end      context.CancelCauseFunc
	renewing sync.WaitGroup

	mu      sync.Mutex
	renewed time.Time // when the last renewal that succeeded was sent
}

// Context ends when the Lease is lost or released.
func (h *Held) Context() context.Context { return h.ctx }

// Valid reports whether nobody else can have the Lease yet, with time to spare. Once false, it stays so.
func (h *Held) Valid() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	// The monotonic clock stands still while a machine is suspended, so the wall clock is asked too.
	if max(time.Since(h.renewed), time.Since(h.renewed.Round(0))) > h.duration*2/3 {
		h.end(ErrLost)
	}
	return h.ctx.Err() == nil
}

func (h *Held) keep() {
	for parallel.Sleep(h.ctx, h.duration/5) && h.Valid() {
		now := metav1.NowMicro()
		switch err := h.patch(h.ctx, operation{"add", "/spec/renewTime", now}); {
		case apierrors.IsInvalid(err) || apierrors.IsNotFound(err):
			h.end(ErrLost)
		case err == nil && h.Valid():
			h.mu.Lock()
			h.renewed = now.Time
			h.mu.Unlock()
		}
	}
}

// Annotate replaces the Lease's annotations.
func (h *Held) Annotate(annotations map[string]string) error {
	return h.patch(h.ctx, operation{"add", "/metadata/annotations", annotations})
}

// Release lets the next replica have the Lease at once, with these annotations. It
// works after the context has ended, and changes nothing if somebody else holds it.
func (h *Held) Release(annotations map[string]string) error {
	h.end(nil)
	h.renewing.Wait()
	return h.patch(context.WithoutCancel(h.ctx), operation{"add", "/metadata/annotations", annotations}, operation{"add", "/spec/holderIdentity", ""})
}

// operation is one of a JSON Patch.
type operation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value"`
}

// patch fails as invalid unless this replica is the holder.
func (h *Held) patch(ctx context.Context, changes ...operation) error {
	ctx, cancel := context.WithTimeout(ctx, h.duration/3)
	defer cancel()
	text, err := json.Marshal(append([]operation{{"test", "/spec/holderIdentity", h.identity}}, changes...))
	if err != nil {
		return err
	}
	lease := &coordination.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: h.key.Namespace, Name: h.key.Name}}
	return h.client.Patch(ctx, lease, client.RawPatch(types.JSONPatchType, text))
}
