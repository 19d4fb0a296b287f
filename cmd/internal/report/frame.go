package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/plaintext"
)

const (
	activeShown = 10
	failedShown = 3
	waitsShown  = 3
	// waitingPrefix begins the activity of a host that waits for another.
	waitingPrefix = "waiting: "
)

// frame is the live display: a bar, the hosts that have failed, those that have
// worked longest, since they are what is waited for, and what the rest wait for.
func (g *progress) frame(columns, rows int) []string {
	width := columns - 1
	var working, waiting []*activity
	for _, a := range slices.SortedFunc(maps.Values(g.active), longestFirst) {
		if strings.HasPrefix(a.what, waitingPrefix) {
			waiting = append(waiting, a)
		} else {
			working = append(working, a)
		}
	}
	failures, waits := g.failureLines(), waitLines(waiting, width)
	room := max(rows-4-len(failures)-len(waits), 1)
	lines := slices.Concat([]string{g.bar(columns)}, failures, workLines(working, min(room, activeShown), width), waits)
	// A frame that scrolled or folded could not be erased.
	return lists.Map(lines[:min(len(lines), max(rows-1, 1))], func(line string) string { return plaintext.Truncate(line, width) })
}

func longestFirst(a, b *activity) int {
	return cmp.Or(a.since.Compare(b.since), strings.Compare(a.host, b.host))
}

func (g *progress) bar(columns int) string {
	figures := []string{fmt.Sprintf("%d/%d hosts", g.done, g.total)}
	if len(g.failed) > 0 {
		figures = append(figures, g.err.paint(red, fmt.Sprintf("%d failed", len(g.failed))))
	}
	if g.batch != "" {
		figures = append(figures, g.batch)
	}
	size := min(30, columns/4)
	filled := size * min(g.done, g.total) / max(g.total, 1)
	bar := g.err.paint(green, strings.Repeat("█", filled)) + strings.Repeat("░", size-filled)
	return bar + " " + strings.Join(append(figures, elapsed(time.Since(g.began))), ", ")
}

func (g *progress) failureLines() []string {
	shown := g.failed[:min(len(g.failed), failedShown)]
	lines := lists.Map(shown, func(r row) string { return "  " + g.err.paint(red, string(r.status)+":") + " " + r.host })
	if extra := len(g.failed) - len(shown); extra > 0 {
		lines[len(lines)-1] += fmt.Sprintf(" and %d more", extra)
	}
	return lines
}

// workLines shortens the names, if it must, before what the hosts are doing.
func workLines(working []*activity, count, width int) []string {
	const between = len("  " + " 1234567  ")
	shown := working[:min(len(working), count)]
	room := max(width-between-widest(lists.Map(shown, func(a *activity) string { return a.what })), width/3)
	room = min(room, widest(lists.Map(shown, func(a *activity) string { return a.host })))
	lines := lists.Map(shown, func(a *activity) string {
		return fmt.Sprintf("  %s %7s  %s", pad(abridge(a.host, room), room), elapsed(time.Since(a.since)), a.what)
	})
	if extra := len(working) - len(shown); extra > 0 {
		lines = append(lines, fmt.Sprintf("  and %d more", extra))
	}
	return lines
}

// waitLines says each cause once, and in full.
func waitLines(waiting []*activity, width int) (lines []string) {
	causes := lists.GroupBy(waiting, func(a *activity) string { return a.what })
	others := len(waiting)
	for _, same := range causes[:min(len(causes), waitsShown)] {
		who := same.Items[0].host
		if len(same.Items) > 1 {
			who = plaintext.Counted(len(same.Items), "host")
		}
		lines = append(lines, strings.Split(wrap("  "+who+" "+same.Key, "  ", width), "\n")...)
		others -= len(same.Items)
	}
	if others > 0 {
		lines = append(lines, fmt.Sprintf("  and %d more waiting", others))
	}
	return lines
}
