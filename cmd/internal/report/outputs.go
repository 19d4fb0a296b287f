package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/sub/sub/fleet"
	"github.com/sub/sub/internal/lists"
)

// Outputs shows each different output once, under the hosts that gave it.
func (p *Printer) Outputs(report *fleet.OutputReport) {
	if p.Format == JSON {
		err := report.WriteJSON(resultWriter{p})
		p.failure = cmp.Or(p.failure, err)
		return
	}
	outputs := slices.DeleteFunc(slices.Clone(report.Hosts), func(o fleet.Output) bool { return o.Open == nil && o.Note == "" })
	for _, same := range lists.GroupBy(outputs, func(o fleet.Output) string {
		return fmt.Sprint(o.Step, o.Task, o.Status, o.Variant, o.Note, o.Err != nil)
	}) {
		first, names := same.Items[0], lists.Map(same.Items, func(o fleet.Output) string { return o.Host })
		if first.Open == nil {
			p.Note(p.err.some(names, 10) + ": " + first.Note)
			continue
		}
		var label string
		switch {
		case first.Err != nil:
			label = p.out.paint(red, " (cut short)")
		case !first.Task.IsZero():
			label = " (step " + first.Step + " of task " + first.Task.Name + ", id " + first.Task.ID + ")"
		case first.Step != "":
			label = " (step " + first.Step + ")"
		case first.Status != 0:
			label = p.out.paint(red, fmt.Sprintf(" (exit status %d)", first.Status))
		}
		p.result(p.outputHeading(names, label) + "\n")
		lines := &lineWriter{emit: func(lines []string) { p.result(strings.Join(lines, "\n") + "\n") }}
		p.copyOutput(lines, first)
	}
	p.troubles(report.Troubles())
}

// outputHeading starts each of its lines with == on a terminal, to set it off from the output.
func (p *Printer) outputHeading(names []string, label string) string {
	heading := "== " + p.out.names(names, 20)
	if p.out.Size != nil {
		heading = strings.ReplaceAll(heading, "\n", "\n== ")
		if columnsOf(heading[strings.LastIndexByte(heading, '\n')+1:]+label) > p.out.width() {
			heading += "\n=="
		}
	}
	return p.out.bold(heading) + label
}

func (p *Printer) copyOutput(to io.WriteCloser, output fleet.Output) {
	if _, err := io.Copy(to, output.Open()); err != nil && p.failure == nil {
		p.failure = fmt.Errorf("cannot read back the output of %s: %w", output.Host, err)
	}
	_ = to.Close() // it only flushes
}

// resultWriter prints results that come in pieces. The printer keeps any failure.
type resultWriter struct{ *Printer }

func (w resultWriter) Write(piece []byte) (int, error) {
	w.result(string(piece))
	return len(piece), nil
}
