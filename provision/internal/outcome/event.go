package outcome

import "time"

// EventKind is the kind of an Event.
type EventKind int

// The kinds of event.
const (
	HostBegan  EventKind = iota + 1
	StepBegan            // Step
	StepOutput           // Step, Output
	StepEnded            // Step, Took; Text is "" if it succeeded
	Notice               // Text: waiting, reconnecting, rebooting and the like
	HostEnded            // Result
	BatchBegan           // Batch, Batches, Text; Host is ""
	Waiting              // Text: why the host waits for others, or "" once it goes on
	Pausing              // Text; Host is ""
)

// Event is something that happened during a run.
type Event struct {
	Kind EventKind
	Host string
	Step string
	Text string
	// Output is only valid until the listener returns.
	Output []byte
	Took   time.Duration
	Result *Result
	// Batch counts from 1 to Batches.
	Batch, Batches int
}
