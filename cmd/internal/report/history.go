package report

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sub/sub/fleet"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/plaintext"
	"github.com/sub/sub/lockfile"
)

// History shows what was done on each host.
func (p *Printer) History(report *fleet.HistoryReport) {
	switch p.Format {
	case JSON:
		p.json(report)
		return
	case CSV:
		p.result(historyCSV([]fleet.FileReport[fleet.HistoryReport]{{Report: report}}, false))
	default:
		p.historyText(report.Hosts)
	}
	p.troubles(report.Troubles())
}

// historyText gives each host a block, but for those with nothing to show, which share one.
func (p *Printer) historyText(hosts []fleet.HostHistory) {
	var idle []string
	gap := ""
	for _, host := range hosts {
		if len(host.Events) > 0 || host.Note != "" {
			p.result(gap + p.out.bold(host.Host) + "\n" + p.events(host.Events))
			gap = "\n"
			if host.Note != "" {
				p.result(indent("  ", oneLine(host.Note)))
			}
		} else if host.Err == nil {
			idle = append(idle, host.Host)
		}
	}
	if len(idle) > 0 {
		p.result(gap + p.out.bold(p.out.names(idle, 0)) + "\n  no events\n")
	}
}

// events says who, and why, only where that changes: with that, a line would not fit the screen.
func (p *Printer) events(events []lockfile.Entry) string {
	var text strings.Builder
	width := widest(lists.Map(events, func(e lockfile.Entry) string { return e.Step }))
	generations := slices.ContainsFunc(events, func(e lockfile.Entry) bool { return e.Generation != events[0].Generation })
	shown := ""
	for _, event := range events {
		heading := p.out.fit("  "+origin(event, generations), "  ") + "\n"
		if event.Note != "" {
			heading += indent("  | ", plaintext.Escape(event.Note))
		}
		if heading != shown {
			text.WriteString(heading)
			shown = heading
		}
		when, result := "at an unknown time ", pad(string(event.Result), len(lockfile.ResultInterrupted))
		if !event.Time.IsZero() {
			when = event.Time.Local().Format(time.DateTime)
		}
		if event.Result == lockfile.ResultFailed || event.Result == lockfile.ResultInterrupted {
			result = p.out.paint(red, result)
		}
		text.WriteString(p.out.fit(indent("    ", when+"  "+result+"  "+pad(oneLine(event.Step), width)+"  "+event.Detail), "  "))
	}
	return text.String()
}

func origin(event lockfile.Entry, withGeneration bool) string {
	text := "by " + cmp.Or(oneLine(event.Operator), "an unknown operator")
	if !event.Task.IsZero() {
		text = event.Task.String() + ", " + text
	}
	if event.Commit != "" {
		text += fmt.Sprintf(", from commit %.12s", oneLine(event.Commit))
	}
	if event.Dirty == nil {
		text += " (dirty: not recorded)"
	} else if *event.Dirty {
		text += " (dirty)"
	}
	if withGeneration && event.Generation != "" {
		text += ", in generation " + event.Generation
	}
	return text
}

// historyCSV has a row for each event, and one for each host that has an error. An estate's has a further column, the file.
func historyCSV(files []fleet.FileReport[fleet.HistoryReport], ofEstate bool) string {
	var text strings.Builder
	table := csv.NewWriter(&text)
	row := func(file string, cells ...string) {
		if ofEstate {
			cells = append(cells, file)
		}
		_ = table.Write(lists.Map(cells, func(cell string) string { return inert(plaintext.Escape(cell)) })) // memory does not fail
	}
	row("file", "host", "time", "step", "result", "operator", "commit", "dirty", "note", "detail", "gen", "error", "task", "id")
	for _, each := range files {
		for _, host := range each.Report.Hosts {
			for _, e := range host.Events {
				row(each.File, append([]string{host.Host}, eventCells(e)...)...)
			}
			if host.Err != nil {
				row(each.File, host.Host, "", "", "", "", "", "", "", "", "", host.Failure(), "", "")
			}
		}
	}
	table.Flush()
	return text.String()
}

func eventCells(e lockfile.Entry) []string {
	when, dirty := "", ""
	if !e.Time.IsZero() {
		when = lockfile.Timestamp(e.Time)
	}
	if e.Dirty != nil {
		dirty = strconv.FormatBool(*e.Dirty)
	}
	return []string{when, e.Step, string(e.Result), e.Operator, e.Commit, dirty, e.Note, e.Detail, e.Generation, "", e.Task.Name, e.Task.ID}
}
