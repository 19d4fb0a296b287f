package report

import (
	"fmt"
	"strings"
	"time"

	"github.com/sub/sub/fleet"
	"github.com/sub/sub/internal/plaintext"
	"github.com/sub/sub/provision"
)

const redrawEvery = 100 * time.Millisecond

// progress follows a run. On a terminal it redraws a bar and the steps that
// are running; anywhere else it prints a plain line for each thing that happens.
type progress struct {
	*Printer
	live  bool
	began time.Time
	stop  chan struct{}

	// These are guarded by the printer's lock.
	total, done int
	failed      []row
	batch       string
	active      map[string]*activity
	outputs     map[string]*lineWriter
	drawn       int // lines on the screen
}

type activity struct {
	host, what string
	since      time.Time
}

// follow starts to show the progress of a run over that many hosts.
func (p *Printer) follow(hosts int) {
	run := &progress{
		Printer: p, live: p.err.Size != nil, began: time.Now(), stop: make(chan struct{}),
		total: hosts, active: map[string]*activity{}, outputs: map[string]*lineWriter{},
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.progress = run
	if run.live {
		go run.animate()
	}
}

// end takes the display off the screen.
func (g *progress) end() {
	close(g.stop)
	g.mu.Lock()
	defer g.mu.Unlock()
	g.erase()
	g.progress = nil
}

func (g *progress) countDone(host string, status provision.Status) {
	g.mu.Lock()
	defer g.mu.Unlock()
	delete(g.active, host)
	g.done++
	if status.Bad() {
		g.failed = append(g.failed, row{host: host, status: status})
	}
}

func (g *progress) event(event fleet.Event) {
	say := func(text string, always bool) {
		if always || g.Verbose || !g.live {
			g.Note(event.Host + ": " + text)
		}
	}
	switch event.Kind {
	case fleet.HostBegan:
		g.setActivity(event.Host, "connecting")
	case fleet.StepBegan:
		g.setActivity(event.Host, event.Step)
		if g.Verbose {
			say(event.Step+" started", true)
		}
	case fleet.StepOutput:
		_, _ = g.output(event.Host).Write(event.Output) // it cannot fail
	case fleet.StepEnded:
		g.endOutput(event.Host)
		g.setActivity(event.Host, "between steps")
		if event.Text == "" {
			say(fmt.Sprintf("%s ran in %s", event.Step, elapsed(event.Took)), false)
		} else {
			say(fmt.Sprintf("%s %s after %s", event.Step, event.Text, elapsed(event.Took)), false)
		}
	case fleet.Notice:
		g.setActivity(event.Host, plaintext.Clean(event.Text))
		say(event.Text, false)
	case fleet.Waiting:
		if event.Text == "" {
			g.setActivity(event.Host, "between steps")
		} else {
			g.setActivity(event.Host, waitingPrefix+plaintext.Clean(event.Text))
		}
	case fleet.Fetching:
		g.setActivity(event.Host, plaintext.Clean(event.Text))
	case fleet.HostEnded:
		g.endOutput(event.Host)
		g.countDone(event.Host, event.Status)
	case fleet.RunEnded:
		g.end()
	case fleet.BatchBegan:
		g.remark(g.err.fit(g.err.bold(event.Text), "  ") + "\n")
		g.mu.Lock()
		defer g.mu.Unlock()
		g.batch = fmt.Sprintf("batch %d of %d", event.Batch, event.Batches)
	}
}

// unbroken keeps the width and height of the display known.
var unbroken = strings.NewReplacer("\n", " ", "\t", " ")

func (g *progress) setActivity(host, what string) {
	if g.live {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.active[host] = &activity{host, unbroken.Replace(what), time.Now()}
	}
}

func (g *progress) output(host string) *lineWriter {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.outputs[host] == nil {
		prefix := g.err.paint(cyan, host+" |") + " "
		g.outputs[host] = &lineWriter{emit: func(lines []string) {
			g.remark(prefix + strings.Join(lines, "\n"+prefix) + "\n")
		}}
	}
	return g.outputs[host]
}

func (g *progress) endOutput(host string) {
	g.mu.Lock()
	output := g.outputs[host]
	delete(g.outputs, host)
	g.mu.Unlock()
	if output != nil {
		_ = output.Close() // it only flushes
	}
}

func (g *progress) animate() {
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

func (g *progress) rewind() string {
	if g.drawn == 0 {
		return "\r"
	}
	return "\r" + cursorUp(g.drawn)
}

// erase needs the printer's lock. The next tick draws the display again.
func (g *progress) erase() {
	if g != nil && g.drawn > 0 {
		fmt.Fprint(g.err, g.rewind(), eraseBelow)
		g.drawn = 0
	}
}
