package report

import (
	"fmt"
	"strings"

	"github.com/sub/sub/fleet"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/plaintext"
)

func doubtAbout(file fleet.RenderedFile) string {
	if len(file.Otherwise) > 0 {
		return fmt.Sprintf("  (if step %s runs there; else that of %s)", file.Step, strings.Join(file.Otherwise, " or "))
	} else if file.Uncertain {
		return fmt.Sprintf("  (if step %s runs there)", file.Step)
	}
	return ""
}

// Rendered lists the files that were written.
func (p *Printer) Rendered(report *fleet.RenderReport) {
	var lines, others []string
	written := 0
	for _, host := range report.Hosts {
		others = append(others, lists.Map(host.Others, oneLine)...)
		for _, file := range host.Files {
			if file.Local == "" {
				p.Warn(fmt.Sprintf("%s: %s is not written, since a let of step %s reads a fact; sub plan shows it", host.Name, file.Dest, file.Step))
				continue
			}
			written++
			lines = append(lines, file.Mode+"  "+oneLine(file.Local)+doubtAbout(file)+"\n")
		}
	}
	if len(others) > 0 {
		p.Warn("no step would put these there, so they are from before: " + p.err.some(others, 5))
	}
	if p.Format == JSON {
		p.json(report)
		return
	}
	p.result(strings.Join(lines, "") + plaintext.Counted(len(report.Hosts), "host") + ": " + plaintext.Counted(written, "file") + " written\n")
}
