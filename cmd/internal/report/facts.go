package report

import (
	"encoding/csv"
	"slices"
	"strings"

	"github.com/sub/sub/fleet"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/plaintext"
)

// Facts shows what each host answered.
func (p *Printer) Facts(report *fleet.QueryReport) {
	switch p.Format {
	case JSON:
		p.json(report)
		return
	case CSV:
		p.result(factsCSV(report.Facts, report.Hosts))
	default:
		p.result(p.factsText(report.Facts, report.Hosts))
	}
	p.troubles(report.Troubles())
}

// formatValue gives a string as it is, and anything else as JSON.
func formatValue(value any) string {
	if text, ok := value.(string); ok {
		return plaintext.Escape(text)
	}
	return plaintext.CompactJSON(value)
}

// factsText is a table if that fits the screen, and else a block for each host.
func (p *Printer) factsText(names []string, hosts []fleet.Answers) string {
	table := [][]string{append([]string{"host", "gen"}, names...)}
	for _, answers := range hosts {
		cells := []string{answers.Host, p.factCell(answers, "gen")}
		for _, name := range names {
			cells = append(cells, p.factCell(answers, name))
		}
		table = append(table, cells)
	}
	widths, total, fits := make([]int, len(table[0])), 0, true
	for column := range widths {
		cells := lists.Map(table, func(cells []string) string { return cells[column] })
		widths[column] = widest(cells)
		total += widths[column] + 2
		fits = fits && !strings.ContainsAny(strings.Join(cells, ""), "\n\t")
	}

	if !fits || total > p.out.width()+2 {
		return p.factBlocks(table[0], table[1:])
	}
	var text strings.Builder
	for i, cells := range table {
		line := ""
		for column, cell := range cells {
			line += pad(cell, widths[column]+2)
		}
		line = strings.TrimRight(line, " ")
		if i == 0 {
			line = p.out.bold(line)
		}
		text.WriteString(line + "\n")
	}
	return text.String()
}

// factBlocks gives each row of the table a block. On a terminal, hosts with the same answers share one.
func (p *Printer) factBlocks(headings []string, rows [][]string) string {
	var text strings.Builder
	margin := widest(headings[1:]) + 2
	for _, same := range lists.GroupBy(rows, func(cells []string) string {
		if p.out.Size == nil {
			return cells[0]
		}
		return strings.Join(cells[1:], "\x00")
	}) {
		text.WriteString(p.out.bold(p.out.names(lists.Map(same.Items, func(cells []string) string { return cells[0] }), 0)) + "\n")
		for column, cell := range same.Items[0][1:] {
			text.WriteString(indent("  ", pad(headings[column+1], margin)+strings.ReplaceAll(cell, "\n", "\n"+pad("", margin))))
		}
	}
	return text.String()
}

func (p *Printer) factCell(answers fleet.Answers, name string) string {
	value, known := answers.Facts[name]
	switch {
	case name == "gen" && answers.Err != nil:
		return p.out.paint(red, "(no answer)")
	case answers.Errors[name] != nil:
		return p.out.paint(red, "(error)")
	case name == "gen" && answers.Generation != "":
		return answers.Generation
	case !known:
		return "-"
	}
	if lines, ok := value.([]string); ok {
		value = strings.Join(lines, "\n")
	}
	return formatValue(value)
}

func factsCSV(names []string, hosts []fleet.Answers) string {
	own := func(heading string) string { // a fact keeps its name
		if slices.Contains(names, heading) {
			return "(" + heading + ")"
		}
		return heading
	}
	rows := [][]string{slices.Concat([]string{own("host"), "gen"}, names, []string{own("error")})}
	for _, answers := range hosts {
		cells := []string{inert(answers.Host), answers.Generation}
		for _, name := range names {
			cells = append(cells, csvCell(answers.Facts[name]))
		}
		messages := lists.Map(answers.Failures(), func(err error) string { message, _ := plaintext.Split(err, false); return message })
		rows = append(rows, append(cells, inert(strings.Join(messages, "; "))))
	}
	var text strings.Builder
	_ = csv.NewWriter(&text).WriteAll(rows) // memory does not fail
	return text.String()
}

func csvCell(value any) string {
	switch value := value.(type) {
	case nil:
		return ""
	case int, float64:
		return formatValue(value)
	case []string:
		return inert(formatValue(strings.Join(value, "\n")))
	}
	return inert(formatValue(value))
}

// inert keeps a spreadsheet from taking a cell for a formula.
func inert(cell string) string {
	if start := strings.TrimLeft(cell, " \n\t"); start != "" && strings.ContainsRune("=+-@＝＋－＠", []rune(start)[0]) {
		return "'" + cell
	}
	return cell
}
