package remote

import (
	"cmp"
	"sync"
)

// Ways holds other files' ways of logging in, by the names that targets have as their Via. It is safe for concurrent use.
type Ways struct{ byName sync.Map }

type way struct {
	dialer *Dialer
	// beneath are flags that count only for a Dialer that With has made, and lose to its own.
	beneath Flags
}

// Add must come before a target with that name is dialled.
func (w *Ways) Add(name string, dialer *Dialer) { w.byName.Store(name, way{dialer: dialer}) }

// Under returns the name of a way that is another's, with these flags beneath.
func (w *Ways) Under(name string, beneath Flags) string {
	if len(beneath.Args()) == 0 {
		return name
	}
	under := name + " " + Quote(beneath.Args()...)
	w.byName.Store(under, way{w.find(name).dialer, beneath})
	return under
}

func (w *Ways) find(name string) way {
	stored, _ := w.byName.Load(name)
	found, _ := stored.(way)
	return found
}

// via returns the Dialer for a target: that of its way, with all that has been derived from this one.
func (d *Dialer) via(target Target) *Dialer {
	if target.Via == "" || d.options.Ways == nil {
		return d
	}
	found := d.options.Ways.find(target.Via)
	other := *found.dialer
	if d.added != nil {
		other.flags = d.added.Then(found.beneath.parsed).Then(other.flags)
	}
	other.unattended, other.waiter, other.reboots = d.unattended, d.waiter, d.reboots
	return &other
}

func withoutVia(target Target) Target {
	target.Via = ""
	return target
}

// Spelt returns a target with the account and the port that its way would give it, and without that way.
func (d *Dialer) Spelt(target Target) Target {
	if target.Via != "" {
		flags := d.With(Flags{}).via(target).flags
		port, _ := ParsePort(flags.First("port")) // 0, if there is none
		target.User, target.Port = cmp.Or(target.User, Flags{flags}.User()), cmp.Or(target.Port, port)
	}
	return withoutVia(target)
}
