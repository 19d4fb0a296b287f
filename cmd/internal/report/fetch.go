package report

import (
	"fmt"
	"strings"

	"github.com/sub/sub/fleet"
	"github.com/sub/sub/internal/plaintext"
)

// Fetched lists the copies that were made, each with its size.
func (p *Printer) Fetched(report *fleet.FetchReport) {
	if p.Format == JSON {
		p.json(report)
		return
	}
	var lines, growing []string
	var size int64
	failed := 0
	for _, host := range report.Hosts {
		for _, file := range host.Files {
			if file.Err == nil {
				lines, size = append(lines, fmt.Sprintf("%10s  %s\n", plaintext.Bytes(file.Size), oneLine(file.Local))), size+file.Size
			}
			if file.Growing {
				growing = append(growing, oneLine(file.Local))
			}
		}
		if len(host.Failures()) > 0 {
			failed++
		}
	}
	summary := fmt.Sprintf("%s: %s fetched (%s)", plaintext.Counted(len(report.Hosts), "host"), plaintext.Counted(len(lines), "file"), plaintext.Bytes(size))
	if failed > 0 {
		summary += ", " + p.out.paint(red, plaintext.Counted(failed, "host")+" failed")
	}
	if p.out.Size != nil && !p.Verbose && len(lines) > hostsListed {
		lines = append(lines[:detailsShown], fmt.Sprintf("%10s  and %d more (-v lists them)\n", "", len(lines)-detailsShown))
	}
	p.result(strings.Join(lines, ""))
	if len(growing) > 0 {
		p.Note("still growing, so only the beginning was copied: " + p.err.some(growing, 5))
	}
	p.troubles(report.Troubles())
	p.result(summary + "\n")
}
