package provider

import (
	"maps"
	"slices"
	"sync"
)

// pin is an entry of pinned_keys.
type pin struct {
	Key      string `tfsdk:"key"`
	Instance string `tfsdk:"instance"`
}

// pins is the host keys that have been accepted. A key belongs to a name and an
// instance; that of a jump host, to its address.
type pins struct {
	mu        sync.Mutex
	byName    map[string]pin
	instances map[string]string
}

// pinsFor keeps those of a state's pins that still hold for these hosts.
func pinsFor(state settings, hosts []host) *pins {
	p := &pins{byName: map[string]pin{}, instances: map[string]string{}}
	for _, h := range hosts {
		p.instances[h.Name] = h.instance
	}
	for name, kept := range state.pinned() {
		instance, listed := p.instances[name]
		isJump := !listed && !slices.ContainsFunc(state.hosts, func(h host) bool { return h.Name == name })
		if isJump || listed && instance == kept.Instance {
			p.byName[name] = kept
		}
	}
	return p
}

func (s settings) pinned() map[string]pin {
	all := map[string]pin{}
	for name, value := range s.table("pinned_keys") {
		fields, _ := value.(map[string]any)
		entry := block{values: fields}
		all[name] = pin{entry.text("key"), entry.text("instance")}
	}
	return all
}

func (p *pins) keys() map[string]string {
	keys := map[string]string{}
	for name, kept := range p.all() {
		keys[name] = kept.Key
	}
	return keys
}

func (p *pins) learn(name, key string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.byName[name] = pin{key, p.instances[name]}
}

func (p *pins) all() map[string]pin {
	p.mu.Lock()
	defer p.mu.Unlock()
	return maps.Clone(p.byName)
}
