package fleet

import (
	"sync"
	"time"

	"github.com/sub/sub/internal/mask"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/provision"
)

// EventKind is the kind of an Event. Later releases may add some, so ignore those that you do not know.
type EventKind string

// The kinds of event, and the fields that each sets.
const (
	Filtered   EventKind = "filtered"    // Filter; during Open
	RunBegan   EventKind = "run-began"   // Hosts; a Test that tries again has several runs, and WithRequired one for each file that is not run within another's batches, named in Text
	BatchBegan EventKind = "batch-began" // Batch, Batches, Text
	Pausing    EventKind = "pausing"     // Text; between two batches
	HostBegan  EventKind = "host-began"  // Host; only where a ledger is read, and in Fetch
	StepBegan  EventKind = "step-began"  // Host, Step
	StepOutput EventKind = "step-output" // Host, Step, Output; only with Options.StreamOutput
	StepEnded  EventKind = "step-ended"  // Host, Step, Took; Text is "" if it succeeded
	Notice     EventKind = "notice"      // Host, Text: waiting, reconnecting, rebooting and the like
	Waiting    EventKind = "waiting"     // Host, Text: why it waits for other hosts, or "" once it goes on; a long wait is a Notice too
	Fetching   EventKind = "fetching"    // Host, Text: the file, and how much of it has come
	HostEnded  EventKind = "host-ended"  // Host, Status
	RunEnded   EventKind = "run-ended"
	Retrying   EventKind = "retrying"   // Text; between the runs of a Test
	Rehearsing EventKind = "rehearsing" // Text: what a rehearsal does next
)

// Event is something that happened during a call.
type Event struct {
	Kind       EventKind
	Host, Step string
	Text       string
	// Output is only valid until the listener returns.
	Output []byte
	Took   time.Duration
	Status provision.Status
	// Hosts is how many the run has. Batch counts from 1 to Batches.
	Hosts, Batch, Batches int
	Filter                inventory.Filtering
}

func (f *reachedFile) raise(event Event) {
	if f.options.Events != nil {
		event.Text = f.masker.Message(event.Text)
		f.options.Events(event)
	}
}

// beginRun raises RunBegan, and returns what raises RunEnded.
func (c *call) beginRun(hosts int) (end func()) {
	if c.nested() {
		return func() {}
	}
	event := Event{Kind: RunBegan, Hosts: hosts}
	if c.announced && !c.stopped() {
		event.Text = c.file.config.Path
	}
	c.raise(event)
	return func() { c.raise(Event{Kind: RunEnded}) }
}

func (f *reachedFile) hostEnded(name string, failed bool) {
	event := Event{Kind: HostEnded, Host: name, Status: provision.OK}
	if failed {
		event.Status = provision.Failed
	}
	f.raise(event)
}

var eventKinds = map[provision.EventKind]EventKind{
	provision.HostBegan: HostBegan, provision.StepBegan: StepBegan, provision.StepOutput: StepOutput, provision.StepEnded: StepEnded,
	provision.Notice: Notice, provision.HostEnded: HostEnded, provision.BatchBegan: BatchBegan, provision.Waiting: Waiting, provision.Pausing: Pausing,
}

// relay passes on the events of one engine. A secret may be split between two
// pieces of output, so each host's is masked as a stream.
type relay struct {
	file    *reachedFile
	nested  bool // as in call
	mu      sync.Mutex
	outputs map[string]*stepOutput
}

type stepOutput struct {
	step   string
	stream mask.Stream
}

func (r *relay) event(from provision.Event) {
	event := Event{Kind: eventKinds[from.Kind], Host: from.Host, Step: from.Step, Text: from.Text, Took: from.Took, Batch: from.Batch, Batches: from.Batches}
	if from.Result != nil {
		event.Status = from.Result.Status
	}
	switch event.Kind {
	case StepOutput:
		output := r.outputOf(from.Host)
		output.step = from.Step
		r.raiseOutput(from.Host, output, from.Output, false)
		return
	case StepEnded, HostEnded:
		r.raiseOutput(from.Host, r.outputOf(from.Host), nil, true)
		r.mu.Lock()
		delete(r.outputs, from.Host)
		r.mu.Unlock()
	}
	if !r.nested || event.Kind != HostBegan && event.Kind != HostEnded {
		r.file.raise(event)
	}
}

func (r *relay) outputOf(host string) *stepOutput {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.outputs[host] == nil {
		r.outputs[host] = &stepOutput{stream: mask.Stream{Masker: r.file.masker.Masker}}
	}
	return r.outputs[host]
}

func (r *relay) raiseOutput(host string, output *stepOutput, piece []byte, last bool) {
	if safe := output.stream.Feed(piece, last); len(safe) > 0 {
		r.file.raise(Event{Kind: StepOutput, Host: host, Step: output.step, Output: safe})
	}
}
