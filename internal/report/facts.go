package report

import (
	"encoding/csv"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sub/sub/query"
)

// Facts shows what each host answered to the named facts.
func (p *Printer) Facts(names []string, fleet []query.Answers) {
	var troubles []trouble
	for _, answers := range fleet {
		troubles = append(troubles, troublesOf(answers)...)
	}
	switch p.Format {
	case JSON:
		p.json(map[string][]answersJSON{"hosts": convert(fleet, p.answersJSON)})
		return
	case CSV:
		p.result(p.factsCSV(names, fleet))
	default:
		p.result(p.factsText(names, fleet))
	}
	p.troubles(troubles)
}

func troublesOf(answers query.Answers) []trouble {
	if answers.Err != nil {
		return []trouble{{host: answers.Host.Name, err: answers.Err}}
	}
	return convert(slices.Sorted(maps.Keys(answers.Errors)), func(name string) trouble {
		return trouble{host: answers.Host.Name, err: fmt.Errorf("fact %s: %w", name, answers.Errors[name])}
	})
}

// spell gives a string as it is, and anything else as JSON.
func (p *Printer) spell(value any) string {
	if text, ok := value.(string); ok {
		return escape(p.mask(text))
	}
	return compactJSON(p.maskValue(value))
}

// factsText is a table if that fits the screen, and else a block for each host.
func (p *Printer) factsText(names []string, fleet []query.Answers) string {
	table := [][]string{append([]string{"host", "gen"}, names...)}
	for _, answers := range fleet {
		cells := []string{answers.Host.Name, p.factCell(answers, "gen")}
		for _, name := range names {
			cells = append(cells, p.factCell(answers, name))
		}
		table = append(table, cells)
	}
	widths, total, fits := make([]int, len(table[0])), 0, true
	for column := range widths {
		cells := convert(table, func(cells []string) string { return cells[column] })
		widths[column] = widest(cells)
		total += widths[column] + 2
		fits = fits && !strings.ContainsAny(strings.Join(cells, ""), "\n\t")
	}

	var text strings.Builder
	for i, cells := range table {
		if fits && total <= p.out.width()+2 {
			line := ""
			for column, cell := range cells {
				line += pad(cell, widths[column]+2)
			}
			line = strings.TrimRight(line, " ")
			if i == 0 {
				line = p.out.bold(line)
			}
			text.WriteString(line + "\n")
		} else if i > 0 {
			text.WriteString(p.out.bold(cells[0]) + "\n")
			margin := widest(table[0][1:]) + 2
			for column, cell := range cells[1:] {
				text.WriteString(indent("  ", pad(table[0][column+1], margin)+strings.ReplaceAll(cell, "\n", "\n"+pad("", margin))))
			}
		}
	}
	return text.String()
}

func (p *Printer) factCell(answers query.Answers, name string) string {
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
	return p.spell(value)
}

func (p *Printer) factsCSV(names []string, fleet []query.Answers) string {
	own := func(heading string) string { // a fact keeps its name
		if slices.Contains(names, heading) {
			return "(" + heading + ")"
		}
		return heading
	}
	rows := [][]string{slices.Concat([]string{own("host"), "gen"}, names, []string{own("error")})}
	for _, answers := range fleet {
		cells := []string{inert(answers.Host.Name), answers.Generation}
		for _, name := range names {
			cells = append(cells, p.csvCell(answers.Facts[name]))
		}
		messages := convert(troublesOf(answers), func(t trouble) string { message, _ := p.parts(t); return message })
		rows = append(rows, append(cells, inert(strings.Join(messages, "; "))))
	}
	var text strings.Builder
	_ = csv.NewWriter(&text).WriteAll(rows) // memory does not fail
	return text.String()
}

func (p *Printer) csvCell(value any) string {
	switch value := value.(type) {
	case nil:
		return ""
	case int, float64:
		return p.spell(value)
	case []string:
		return inert(p.spell(strings.Join(value, "\n")))
	}
	return inert(p.spell(value))
}

// inert keeps a spreadsheet from taking a cell for a formula.
func inert(cell string) string {
	if start := strings.TrimLeft(cell, " \n\t"); start != "" && strings.ContainsRune("=+-@＝＋－＠", []rune(start)[0]) {
		return "'" + cell
	}
	return cell
}

type answersJSON struct {
	Name   string            `json:"name"`
	Gen    string            `json:"gen"`
	Facts  map[string]any    `json:"facts"`
	Errors map[string]string `json:"errors"`
	Error  string            `json:"error"`
	Hints  []string          `json:"hints,omitempty"`
}

func (p *Printer) answersJSON(answers query.Answers) answersJSON {
	document := answersJSON{
		Name: answers.Host.Name, Gen: answers.Generation, Facts: map[string]any{}, Errors: map[string]string{},
		Error: p.Describe(answers.Err),
	}
	for name, value := range answers.Facts {
		document.Facts[name] = p.maskValue(value)
	}
	for name, err := range answers.Errors {
		document.Errors[name] = p.Describe(err)
	}
	for _, each := range troublesOf(answers) {
		document.Hints = slices.Compact(append(document.Hints, p.advise(each.err, nil)...))
	}
	return document
}
