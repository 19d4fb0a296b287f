package fleet

import (
	"slices"

	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/mask"
	"github.com/sub/sub/inventory"
)

// HostsReport is what sub collect shows.
type HostsReport struct {
	// Hosts are those that operations act on. They have only their own vars.
	Hosts   []inventory.Host
	Filters []inventory.Filtering
}

// Hosts returns what Open found. It reads no secret and touches no host.
func (f *Fleet) Hosts() *HostsReport {
	if f == nil || f.file == nil {
		return &HostsReport{}
	}
	m, chosen := f.masker(), among(f.chosen)
	report := &HostsReport{Filters: mapOrNil(f.found.Filters, m.filtering)}
	for _, host := range f.found.Hosts {
		if chosen(host.Name) {
			host.Groups = slices.Clone(host.Groups)
			host.Vars, _ = m.Value(map[string]any(host.Vars)).(map[string]any)
			for _, name := range f.secretVars {
				if _, has := host.Vars[name]; has {
					host.Vars[name] = mask.Masked // however short it is
				}
			}
			report.Hosts = append(report.Hosts, host)
		}
	}
	return report
}

// MarshalJSON gives the JSON of sub collect.
func (r HostsReport) MarshalJSON() ([]byte, error) {
	type listed struct {
		Name   string         `json:"name"`
		Target string         `json:"target,omitempty"`
		Groups []string       `json:"groups,omitempty"`
		Vars   inventory.Vars `json:"vars"`
	}
	type dropped struct {
		Name string `json:"name"`
		By   string `json:"by"`
		Why  string `json:"why"`
	}
	document := struct {
		Hosts   []listed  `json:"hosts"`
		Dropped []dropped `json:"dropped"`
	}{Dropped: []dropped{}}
	document.Hosts = lists.Map(r.Hosts, func(host inventory.Host) listed {
		entry := listed{Name: host.Name, Groups: host.Groups, Vars: host.Vars}
		if entry.Vars == nil {
			entry.Vars = inventory.Vars{}
		}
		if target := host.Target.String(); target != host.Name {
			entry.Target = target
		}
		return entry
	})
	for _, filter := range r.Filters {
		for _, host := range filter.Dropped {
			document.Dropped = append(document.Dropped, dropped{host.Name, filter.Type, host.Why})
		}
	}
	return marshal(document)
}
