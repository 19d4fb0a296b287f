package report

import (
	"fmt"
	"slices"

	"github.com/sub/sub/fleet"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/plaintext"
)

// differencesListed is the most of one kind that a terminal or a page lists.
const differencesListed = 40

// Diff shows how two hosts differ.
func (p *Printer) Diff(report *fleet.DiffReport) {
	both := report.Hosts[0] + " and " + report.Hosts[1]
	switch troubles := report.Troubles(); {
	case p.Format == JSON:
		p.json(report)
	case len(troubles) > 0:
		p.troubles(troubles)
	case len(report.Differences) == 0:
		p.result(both + " are alike\n")
	default:
		p.result(indent("", p.differenceLines(report.Differences, report.Hosts)...))
		p.result(both + ": " + plaintext.Counted(len(report.Differences), "difference") + "\n")
	}
}

func (p *Printer) differenceLines(all []fleet.Difference, sides [2]string) []string {
	if p.out.Size == nil || p.Verbose {
		return differenceLines(all, sides, len(all), "")
	}
	return differenceLines(all, sides, differencesListed, " (-v lists them)")
}

// differenceLines lists the first few of each kind.
func differenceLines(all []fleet.Difference, sides [2]string, most int, forTheRest string) (lines []string) {
	const widestName = 48
	kindWidth := widest(lists.Map(all, func(d fleet.Difference) string { return string(d.Kind) }))
	nameWidth := widest(slices.DeleteFunc(lists.Map(all, nameOf), func(name string) bool { return columnsOf(name) > widestName }))
	for _, kind := range lists.GroupBy(all, func(d fleet.Difference) string { return string(d.Kind) }) {
		shown := kind.Items[:min(len(kind.Items), most)]
		for _, d := range shown {
			lines = append(lines, pad(kind.Key, kindWidth)+"  "+pad(nameOf(d), nameWidth)+"  "+oneLine(describeDifference(d, sides)))
		}
		if rest := len(kind.Items) - len(shown); rest > 0 {
			lines = append(lines, fmt.Sprintf("%s  and %d more%s", pad(kind.Key, kindWidth), rest, forTheRest))
		}
	}
	return lines
}

func nameOf(d fleet.Difference) string {
	if d.File != "" {
		return oneLine(d.Name + " of " + d.File)
	}
	return oneLine(d.Name)
}

func describeDifference(d fleet.Difference, sides [2]string) string {
	if d.Only != "" {
		return "only on " + d.Only
	} else if d.Values == nil {
		return "the " + d.Trait + " differs"
	}
	return fmt.Sprintf("%s: %s on %s, %s on %s", d.Trait, d.Values[0], sides[0], d.Values[1], sides[1])
}
