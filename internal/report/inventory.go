package report

import (
	"fmt"
	"strings"

	"github.com/sub/sub/inventory"
)

// Filters says how many hosts each filter dropped and, if verbose, which.
func (p *Printer) Filters(filters []inventory.Filtering) {
	for _, filter := range filters {
		text := fmt.Sprintf("%s dropped %d of %s", filter.Type, len(filter.Dropped), counted(filter.Judged, "host"))
		if count := len(filter.Dropped); count > 0 && count <= 5 && !p.Verbose {
			text += ": " + strings.Join(convert(filter.Dropped, func(d inventory.Dropped) string { return d.Name }), ", ")
		}
		for i := 0; p.Verbose && i < len(filter.Dropped); i++ {
			why, _, _ := strings.Cut(filter.Dropped[i].Why, "\n")
			text += "\n  " + filter.Dropped[i].Name + ": " + why
		}
		p.Note(text)
	}
}

// Inventory lists the hosts, one a line.
func (p *Printer) Inventory(hosts []inventory.Host, filters []inventory.Filtering) {
	if p.Format != JSON {
		var text strings.Builder
		for _, host := range hosts {
			text.WriteString(host.Name + "\n")
		}
		p.result(text.String())
		return
	}
	type listed struct {
		Name   string `json:"name"`
		Target string `json:"target,omitempty"`
		Vars   any    `json:"vars"`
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
	document.Hosts = convert(hosts, func(host inventory.Host) listed {
		entry := listed{Name: host.Name, Vars: p.maskValue(map[string]any(inventory.Vars{}.Under(host.Vars)))}
		if target := host.Target.String(); target != host.Name {
			entry.Target = target
		}
		return entry
	})
	for _, filter := range filters {
		for _, host := range filter.Dropped {
			document.Dropped = append(document.Dropped, dropped{host.Name, filter.Type, p.mask(host.Why)})
		}
	}
	p.json(document)
}
