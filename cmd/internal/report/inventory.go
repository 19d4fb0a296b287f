package report

import (
	"fmt"
	"strings"

	"github.com/sub/sub/fleet"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/plaintext"
	"github.com/sub/sub/inventory"
)

// filter says how many hosts a filter dropped and, if verbose, which.
func (p *Printer) filter(filter inventory.Filtering) {
	text := fmt.Sprintf("%s dropped %d of %s", filter.Type, len(filter.Dropped), plaintext.Counted(filter.Judged, "host"))
	if count := len(filter.Dropped); count > 0 && count <= 5 && !p.Verbose {
		text += ": " + strings.Join(lists.Map(filter.Dropped, func(d inventory.Dropped) string { return d.Name }), ", ")
	}
	for i := 0; p.Verbose && i < len(filter.Dropped); i++ {
		why, _, _ := strings.Cut(filter.Dropped[i].Why, "\n")
		text += "\n  " + filter.Dropped[i].Name + ": " + why
	}
	p.Note(text)
}

// Inventory lists the hosts, one a line.
func (p *Printer) Inventory(report *fleet.HostsReport) {
	if p.Format == JSON {
		p.json(report)
		return
	}
	if len(report.Unmanaged) > 0 {
		p.Note("only read, with manage = false: " + p.err.some(report.Unmanaged, 5))
	}
	var text strings.Builder
	for _, host := range report.Hosts {
		text.WriteString(host.Name + "\n")
	}
	p.result(text.String())
}
