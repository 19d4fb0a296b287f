package report

import (
	"slices"
	"strings"

	"github.com/sub/sub/fleet"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/plaintext"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision"
)

const detailsShown = 5

// troubles shows each kind of trouble once, with its hosts and what to do.
func (p *Printer) troubles(all []fleet.Trouble) {
	for _, trouble := range all {
		who := trouble.Hosts[0].Name
		if len(trouble.Hosts) > 1 {
			who = plaintext.Counted(len(trouble.Hosts), "host")
		}
		text := "\n" + p.err.headed(who, p.err.paint(red, trouble.Message)) + "\n" + p.details(trouble)
		for _, hint := range trouble.Hints {
			text += p.err.fit("  "+p.err.paint(cyan, "next:")+" "+plaintext.Clean(hint), "      ") + "\n"
		}
		p.remark(text)
	}
	if len(all) > 0 {
		p.remark("\n")
	}
}

// details lists the hosts, and what each said. Short ones, such as
// fingerprints, are all shown; of long ones, only the first few.
func (p *Printer) details(trouble fleet.Trouble) string {
	variants := lists.GroupBy(trouble.Hosts, func(host fleet.TroubledHost) string { return host.Detail })
	brief := !slices.ContainsFunc(variants, func(v lists.Group[fleet.TroubledHost]) bool { return strings.Contains(v.Key, "\n") })
	var text strings.Builder
	var unshown []string
	for i, variant := range variants {
		names := lists.Map(variant.Items, func(host fleet.TroubledHost) string { return host.Name })
		if i >= detailsShown && !brief {
			unshown = append(unshown, names...)
			continue
		}
		if len(trouble.Hosts) > 1 {
			text.WriteString(indent("  ", p.err.names(names, 2)))
		}
		if variant.Key == "" {
			continue
		}
		lines := strings.Split(variant.Key, "\n")
		if trouble.Reason == lockfile.Edited {
			lines = paintDiff(p.err, lines)
		}
		text.WriteString(indent("  | ", lines...))
	}
	if len(unshown) > 0 {
		text.WriteString(p.err.fit(indent("  ", "and, with other output: "+p.err.names(unshown, 2)), ""))
	}
	return text.String()
}

func paintDiff(stream Stream, lines []string) []string {
	return lists.Map(lines, func(line string) string {
		switch {
		case strings.HasPrefix(line, "+"):
			return stream.paint(green, line)
		case strings.HasPrefix(line, "-"):
			return stream.paint(red, line)
		}
		return line
	})
}

// told holds the troubles that are a host's own, and so the same in every file that has it.
type told map[[2]string]bool

// news returns a file's troubles, less those that earlier files have shown for all their hosts.
func (t told) news(file *fleet.Report) []fleet.Trouble {
	isOwn := map[string]bool{}
	for _, host := range file.Hosts {
		isOwn[host.Host] = host.Status == provision.Unreachable || host.Reason == lockfile.Unfinished
	}
	return slices.DeleteFunc(file.Troubles(), func(trouble fleet.Trouble) bool {
		known := true
		for _, host := range trouble.Hosts {
			said := [2]string{host.Name, trouble.Message}
			known, t[said] = known && t[said], isOwn[host.Name]
		}
		return known
	})
}
