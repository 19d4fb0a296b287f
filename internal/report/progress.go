package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sub/sub/provision"
)

const (
	redrawEvery = 100 * time.Millisecond
	activeShown = 10
)

// Progress follows a run. On a terminal it redraws a bar and the steps that
// are running; anywhere else it prints a plain line for each thing that happens.
type Progress struct {
	*Printer
	live  bool
	began time.Time
	stop  chan struct{}

	// These are guarded by the printer's lock.
	total, done, bad int
	batch            string
	active           map[string]*activity
	outputs          map[string]*lineWriter
	drawn            int // lines on the screen
}

type activity struct {
	host, what string
	since      time.Time
}

// Follow starts to show the progress of a run over that many hosts.
func (p *Printer) Follow(hosts int) *Progress {
	progress := &Progress{
		Printer: p, live: p.err.Size != nil, began: time.Now(), stop: make(chan struct{}),
		total: hosts, active: map[string]*activity{}, outputs: map[string]*lineWriter{},
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.progress = progress
	if progress.live {
		go progress.animate()
	}
	return progress
}

// End takes the display off the screen.
func (g *Progress) End() {
	close(g.stop)
	g.mu.Lock()
	defer g.mu.Unlock()
	g.erase()
	g.progress = nil
}

// HostDone counts a host, for a run that raises no events.
func (g *Progress) HostDone(host string, bad bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	delete(g.active, host)
	g.done++
	if bad {
		g.bad++
	}
}

// Event shows one event.
func (g *Progress) Event(event provision.Event) {
	say := func(text string, always bool) {
		if always || g.Verbose || !g.live {
			g.remark(event.Host + ": " + g.prose(text) + "\n")
		}
	}
	switch event.Kind {
	case provision.HostBegan:
		g.setActivity(event.Host, "connecting")
	case provision.StepBegan:
		g.setActivity(event.Host, event.Step)
		if g.Verbose {
			say(event.Step+" started", true)
		}
	case provision.StepOutput:
		_, _ = g.output(event.Host).Write(event.Output) // it cannot fail
	case provision.StepEnded:
		g.endOutput(event.Host)
		g.setActivity(event.Host, "between steps")
		if event.Text == "" {
			say(fmt.Sprintf("%s ran in %s", event.Step, elapsed(event.Took)), false)
		} else {
			say(fmt.Sprintf("%s %s after %s", event.Step, event.Text, elapsed(event.Took)), false)
		}
	case provision.Notice:
		g.setActivity(event.Host, g.prose(event.Text))
		say(event.Text, false)
	case provision.HostEnded:
		g.endOutput(event.Host)
		g.HostDone(event.Host, event.Result.Status.Bad())
	case provision.BatchBegan:
		g.remark(g.err.bold(event.Text) + "\n")
		g.mu.Lock()
		defer g.mu.Unlock()
		g.batch, _, _ = strings.Cut(event.Text, ":")
	}
}

func (g *Progress) setActivity(host, what string) {
	if g.live {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.active[host] = &activity{host, what, time.Now()}
	}
}

func (g *Progress) output(host string) *lineWriter {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.outputs[host] == nil {
		prefix := g.err.paint(cyan, host+" |") + " "
		g.outputs[host] = &lineWriter{stream: maskStream{masker: g.masker}, emit: func(lines []string) {
			g.remark(prefix + strings.Join(lines, "\n"+prefix) + "\n")
		}}
	}
	return g.outputs[host]
}

func (g *Progress) endOutput(host string) {
	g.mu.Lock()
	output := g.outputs[host]
	delete(g.outputs, host)
	g.mu.Unlock()
	if output != nil {
		_ = output.Close() // it only flushes
	}
}

func (g *Progress) animate() {
	ticker := time.NewTicker(redrawEvery)
	defer ticker.Stop()
	for {
		select {
		case <-g.stop:
			return
		case <-ticker.C:
		}
		g.mu.Lock()
		if g.progress == g {
			lines := g.frame(g.err.Size())
			// One write, each line over the last frame's, so that nothing flickers.
			fmt.Fprint(g.err, g.rewind(), strings.Join(lines, eraseLine+"\n"), eraseLine+"\n", eraseBelow)
			g.drawn = len(lines)
		}
		g.mu.Unlock()
	}
}

func (g *Progress) rewind() string {
	if g.drawn == 0 {
		return "\r"
	}
	return "\r" + cursorUp(g.drawn)
}

// erase needs the printer's lock. The next tick draws the display again.
func (g *Progress) erase() {
	if g != nil && g.drawn > 0 {
		fmt.Fprint(g.err, g.rewind(), eraseBelow)
		g.drawn = 0
	}
}

// frame shows the longest-running hosts, since those are what is waited for.
func (g *Progress) frame(columns, rows int) []string {
	figures := []string{fmt.Sprintf("%d/%d hosts", g.done, g.total)}
	if g.bad > 0 {
		figures = append(figures, g.err.paint(red, fmt.Sprintf("%d failed", g.bad)))
	}
	if g.batch != "" {
		figures = append(figures, g.batch)
	}
	size := min(30, columns/3)
	filled := size * min(g.done, g.total) / max(g.total, 1)
	bar := g.err.paint(green, strings.Repeat("█", filled)) + strings.Repeat("░", size-filled)
	lines := []string{bar + " " + strings.Join(append(figures, elapsed(time.Since(g.began))), ", ")}

	active := slices.SortedFunc(maps.Values(g.active), func(a, b *activity) int { return a.since.Compare(b.since) })
	shown := active[:min(len(active), activeShown, max(rows-4, 0))]
	width := widest(convert(shown, func(a *activity) string { return a.host }))
	for _, a := range shown {
		lines = append(lines, fmt.Sprintf("  %s %7s  %s", pad(a.host, width), elapsed(time.Since(a.since)), a.what))
	}
	if extra := len(active) - len(shown); extra > 0 {
		lines = append(lines, fmt.Sprintf("  and %d more", extra))
	}
	return convert(lines, func(line string) string { return truncate(line, columns-1) })
}
