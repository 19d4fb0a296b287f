package controller

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sub/sub/integrations/kubernetes/internal/api"
	"github.com/sub/sub/internal/shortsum"
)

// These, with those in problems.go, keep every object below 256 KiB.
const (
	hostsPerSlice     = 256
	nameBytesPerSlice = 32 << 10
)

// membership holds each slice's hosts, by the slice's name.
type membership map[string][]string

func membershipOf(all []api.FleetSlice) membership {
	m := membership{}
	for _, slice := range all {
		m[slice.Name] = slice.Spec.Hosts
	}
	return m
}

func (m membership) digest() string {
	return shortsum.Of(fmt.Sprint(m), 16) // fmt sorts the keys
}

func (m membership) set() map[string]bool {
	set := map[string]bool{}
	for _, hosts := range m {
		for _, host := range hosts {
			set[host] = true
		}
	}
	return set
}

// deal returns a membership of just these hosts, in which none has moved.
func (m membership) deal(hosts []string, prefix string) membership {
	undealt := membership{"": hosts}.set()
	dealt, size := membership{}, map[string]int{}
	add := func(slice, host string) {
		if undealt[host] && len(dealt[slice]) < hostsPerSlice && size[slice]+len(host) <= nameBytesPerSlice {
			dealt[slice], size[slice], undealt[host] = append(dealt[slice], host), size[slice]+len(host), false
		}
	}
	for _, slice := range slices.Sorted(maps.Keys(m)) {
		for _, host := range m[slice] {
			add(slice, host)
		}
	}
	number := 0
	for _, host := range hosts {
		for undealt[host] {
			add(fmt.Sprintf("%s-%d", prefix, number), host)
			if undealt[host] {
				number++
			}
		}
	}
	return dealt
}

// listSlices returns them by name. Those from the cache are not to be changed.
func (c *crew) listSlices(ctx context.Context, from client.Reader) ([]api.FleetSlice, error) {
	var list api.FleetSliceList
	err := from.List(ctx, &list, client.InNamespace(c.Namespace), client.MatchingLabels{api.FleetLabel: c.name}, client.UnsafeDisableDeepCopy)
	own := slices.DeleteFunc(list.Items, func(slice api.FleetSlice) bool {
		owner := metav1.GetControllerOfNoCopy(&slice)
		return owner == nil || owner.UID != c.uid
	})
	slices.SortFunc(own, func(a, b api.FleetSlice) int { return cmp.Or(len(a.Name)-len(b.Name), cmp.Compare(a.Name, b.Name)) })
	return own, err
}

// writeSlices makes, changes and deletes only those that differ.
func (c *crew) writeSlices(ctx context.Context, existing []api.FleetSlice, wanted membership) error {
	missing := maps.Clone(wanted)
	for _, slice := range existing {
		delete(missing, slice.Name)
		var err error
		if hosts := wanted[slice.Name]; hosts == nil {
			err = client.IgnoreNotFound(c.client.Delete(ctx, &slice, client.Preconditions{ResourceVersion: &slice.ResourceVersion}))
		} else if !slices.Equal(hosts, slice.Spec.Hosts) {
			slice.Spec.Hosts = hosts
			err = c.client.Update(ctx, &slice)
		}
		if err != nil {
			return err
		}
	}
	for name, hosts := range missing {
		if err := c.client.Create(ctx, &api.FleetSlice{ObjectMeta: c.owned(name), Spec: api.FleetSliceSpec{Hosts: slices.Clone(hosts)}}); err != nil {
			return err
		}
	}
	return nil
}
