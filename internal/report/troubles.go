package report

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision"
)

const (
	logLines     = 15
	diffLines    = 60
	detailsShown = 5
)

func (t trouble) name() string { return t.host }

// parts returns the line that hosts with the same trouble share, and the rest.
func (p *Printer) parts(t trouble) (message, detail string) {
	message, detail, _ = strings.Cut(p.prose(t.err.Error()), "\n")
	return message, detail
}

func (p *Printer) excerpt(t trouble) []string {
	_, detail := p.parts(t)
	switch {
	case strings.TrimSpace(detail) == "":
		return nil
	case t.reason == lockfile.Edited:
		return firstLines(detail, diffLines)
	}
	return lastLines(detail, logLines)
}

// troubles shows each kind of trouble once, with its hosts and what to do.
func (p *Printer) troubles(all []trouble) {
	for _, same := range groupBy(all, func(t trouble) string {
		message, _ := p.parts(t)
		if problem, ok := errors.AsType[*provision.Problem](t.err); ok {
			message += "\n" + problem.Checksum + problem.Step + t.otherGen // these go into the advice
		}
		return message
	}) {
		first := same.items[0]
		message, _ := p.parts(first)
		text := "\n" + p.err.bold(first.host) + ": " + p.err.paint(red, shorten(message)) + "\n"
		if len(same.items) > 1 {
			text = "\n" + p.err.bold(counted(len(same.items), "host")) + ": " + p.err.paint(red, shorten(message)) + "\n"
		}
		text += p.details(same.items)
		for _, hint := range p.advise(first.err, same.items) {
			text += "  " + p.err.paint(cyan, "next:") + " " + p.prose(hint) + "\n"
		}
		p.remark(text)
	}
	if len(all) > 0 {
		p.remark("\n")
	}
}

// details lists the hosts, and what each said. Short ones, such as
// fingerprints, are all shown; of long ones, only the first few.
func (p *Printer) details(same []trouble) string {
	variants := groupBy(same, func(t trouble) string { return strings.Join(p.excerpt(t), "\n") })
	brief := !slices.ContainsFunc(variants, func(v group[trouble]) bool { return strings.Contains(v.key, "\n") })
	var text strings.Builder
	var unshown []string
	for i, variant := range variants {
		names := convert(variant.items, trouble.name)
		if i >= detailsShown && !brief {
			unshown = append(unshown, names...)
			continue
		}
		if len(same) > 1 {
			text.WriteString(indent("  ", fill(names, p.err.width()-2)))
		}
		if variant.key == "" {
			continue
		}
		lines := strings.Split(variant.key, "\n")
		if variant.items[0].reason == lockfile.Edited {
			lines = paintDiff(p.err, lines)
		}
		text.WriteString(indent("  | ", lines...))
	}
	if len(unshown) > 0 {
		text.WriteString(indent("  ", fmt.Sprintf("and, with other output: %s", fill(unshown, p.err.width()-2))))
	}
	return text.String()
}

func paintDiff(stream Stream, lines []string) []string {
	return convert(lines, func(line string) string {
		switch {
		case strings.HasPrefix(line, "+"):
			return stream.paint(green, line)
		case strings.HasPrefix(line, "-"):
			return stream.paint(red, line)
		}
		return line
	})
}

// Describe returns an error as one bounded, safe text.
func (p *Printer) Describe(err error) string { return p.describe(trouble{err: err}) }

// describe returns a trouble as one bounded text, for JSON.
func (p *Printer) describe(t trouble) string {
	if t.err == nil {
		return ""
	}
	message, _ := p.parts(t)
	return strings.Join(append([]string{shorten(message)}, p.excerpt(t)...), "\n")
}
