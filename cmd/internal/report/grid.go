package report

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/sub/sub/fleet"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/plaintext"
	"github.com/sub/sub/provision"
)

// EstateStatus shows a grid of hosts by files, and then what there is to do.
func (p *Printer) EstateStatus(status *fleet.EstateReport) {
	if p.Format == HTML {
		p.statusPage(statusPageOf(status))
		return
	}
	for _, file := range status.Files {
		p.warnings(file.Hosts)
	}
	if p.Format == JSON {
		p.json(status)
		return
	}
	p.result(p.grid(status))
	shown := told{}
	for _, file := range status.Files {
		if work := p.workOf(file); work != "" {
			p.result("\n" + wrap(p.out.bold(plaintext.Clean(file.File)), "", p.gridWidth()) + "\n" + work)
		}
		p.troubles(shown.news(file))
	}
	p.estateSummary(status)
}

// gridWidth is 80 columns, or a terminal's own.
func (p *Printer) gridWidth() int {
	if p.out.Size == nil {
		return 80
	}
	return p.out.width()
}

// column is one file in a grid.
type column struct {
	file    int
	heading string
	width   int
}

// namesRoom is the least that a grid leaves for the hosts' names.
const namesRoom = 28

var marks = map[provision.Status]string{
	provision.OK: ".", provision.Pending: "P", provision.Running: ">", provision.Skipped: "s",
	provision.Refused: "R", provision.Failed: "F", provision.Unreachable: "U", provision.NotStarted: "n",
}

// grid has words for the statuses if there is room, and otherwise marks under numbers, in as many bands as that takes.
func (p *Printer) grid(status *fleet.EstateReport) string {
	hosts, room := byAttention(status.Hosts), max(p.gridWidth()-namesRoom, 8)
	var worded, numbered []column
	var key []string
	total := 0
	for i, title := range titlesOf(status.Files) {
		if results := status.Files[i].Hosts; len(results) > 0 {
			width := max(columnsOf(title), widest(lists.Map(results, func(r provision.Result) string { return string(r.Status) })))
			number := strconv.Itoa(len(numbered) + 1)
			worded, numbered = append(worded, column{i, title, width + 2}), append(numbered, column{i, number, len(number) + 1})
			key, total = append(key, number+" "+title), total+width+2
		}
	}
	if total <= room {
		return p.band(worded, hosts, func(s provision.Status) string { return string(s) })
	}
	text := fill(key, p.gridWidth()) + "\n"
	for band := range slices.Chunk(numbered, room/numbered[len(numbered)-1].width) {
		text += "\n" + p.band(band, hosts, func(s provision.Status) string { return marks[s] })
	}
	var legend []string
	for _, each := range byUrgency {
		if slices.ContainsFunc(status.Files, func(file *fleet.Report) bool {
			return slices.ContainsFunc(file.Hosts, func(r provision.Result) bool { return r.Status == each })
		}) {
			legend = append(legend, p.out.paint(colourOf(each), marks[each])+" "+string(each))
		}
	}
	return text + "\n" + fill(legend, p.gridWidth()) + "\n"
}

// titlesOf returns the files' names without folder or extension, where that tells them apart.
func titlesOf(files []*fleet.Report) []string {
	paths := lists.Map(files, func(file *fleet.Report) string {
		return oneLine(strings.TrimSuffix(file.File, filepath.Ext(file.File)))
	})
	counts := map[string]int{}
	for _, path := range paths {
		counts[filepath.Base(path)]++
	}
	return lists.Map(paths, func(path string) string {
		if counts[filepath.Base(path)] == 1 {
			return filepath.Base(path)
		}
		return path
	})
}

// band is a grid of some columns, in which equal rows are one. It leaves out the hosts that those files do not have.
func (p *Printer) band(columns []column, hosts []fleet.EstateHost, word func(provision.Status) string) string {
	var heading string
	for _, each := range columns {
		heading += pad(each.heading, each.width)
	}
	cellsOf := func(host fleet.EstateHost) (cells string) {
		for _, each := range columns {
			if result := host.Results[each.file]; result != nil {
				cells += pad(p.out.paint(colourOf(result.Status), word(result.Status)), each.width)
			} else {
				cells += pad("", each.width)
			}
		}
		return cells
	}
	var text strings.Builder
	text.WriteString(p.out.bold(heading+" hosts") + "\n")
	for _, same := range lists.GroupBy(hosts, func(host fleet.EstateHost) string { return fmt.Sprint(host.HasRole, cellsOf(host)) }) {
		cells, names := cellsOf(same.Items[0]), lists.Map(same.Items, func(host fleet.EstateHost) string { return host.Name })
		if strings.TrimSpace(cells) == "" {
			continue
		}
		var remarks []string
		if len(names) > 3 {
			remarks = append(remarks, plaintext.Counted(len(names), "host"))
		}
		if !same.Items[0].HasRole {
			remarks = append(remarks, p.out.paint(yellow, "no role"))
		}
		text.WriteString(p.beside(cells+" ", strings.Join(remarks, " with "), names))
	}
	return text.String()
}

// beside lists names to the right of a start, after any remark. One that does not fit there begins further left.
func (p *Printer) beside(start, remark string, names []string) string {
	margin, width := columnsOf(start), p.gridWidth()
	lines := strings.Split(p.out.names(names, p.out.width()-width+margin), "\n")
	if remark != "" && margin+columnsOf(remark+": "+lines[0]) <= width {
		lines[0] = remark + ": " + lines[0]
	} else if remark != "" {
		lines = append([]string{remark + ":"}, lines...)
	} else if margin+columnsOf(lines[0]) > width {
		lines = append([]string{""}, lines...)
	}
	text := strings.TrimRight(start+lines[0], " ") + "\n"
	for _, line := range lines[1:] {
		text += pad("", min(margin, width-columnsOf(line))) + line + "\n"
	}
	return text
}

// workOf says, for the hosts that are neither in order nor skipped, how far each has come.
func (p *Printer) workOf(file *fleet.Report) string {
	hosts := slices.DeleteFunc(slices.Clone(file.Hosts), func(r provision.Result) bool { return r.Status == provision.OK || r.Status == provision.Skipped })
	var text strings.Builder
	for _, same := range lists.GroupBy(lists.Map(hosts, progressOf), func(r row) string {
		return strings.TrimSuffix(p.out.paint(colourOf(r.status), string(r.status))+", "+plaintext.Clean(r.text), ", ")
	}) {
		names := plaintext.Some(lists.Map(same.Items, func(r row) string { return r.host }), 3)
		text.WriteString(wrap("  "+names+": "+same.Key, "  ", p.gridWidth()) + "\n")
	}
	return text.String()
}
