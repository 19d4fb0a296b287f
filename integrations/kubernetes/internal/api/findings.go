package api

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sub/sub/provision"
)

// Findings is what a round found, on a Fleet's hosts or a slice's.
type Findings struct {
	// How many hosts have each of sub's statuses.
	Hosts *Counts `json:"hosts,omitempty"`
	// How many checks have failed, where a check is one test on one host, or on the fleet.
	FailedTests int `json:"failedTests,omitempty"`
	// The steps that hosts are in. Only the first ten are listed.
	Running []RunningStep `json:"running,omitempty"`
	// What is wrong, grouped by cause. Only the first ten are listed.
	Problems []Problem `json:"problems,omitempty"`
	// What is odd, and stops nothing. Only the first ten are listed.
	Warnings []Problem `json:"warnings,omitempty"`
}

// RunningStep is a step that has begun on some hosts, and has yet to end.
type RunningStep struct {
	// Its name.
	Step string `json:"step"`
	// How many hosts are in it.
	Count int `json:"count"`
	// The first few of them.
	Hosts []string `json:"hosts"`
}

// Counts has a number for each status.
type Counts struct {
	// All of them.
	Total int `json:"total"`
	// They have nothing left to do.
	OK int `json:"ok"`
	// They have steps to run.
	Pending int `json:"pending"`
	// They are in a step, or in a batch of this Fleet's rollout.
	Running int `json:"running"`
	// They are of another generation, or blank where claim is false.
	Skipped int `json:"skipped"`
	// Nothing runs on them until a person has settled something.
	Refused int `json:"refused"`
	// A step or a check has failed on them.
	Failed int `json:"failed"`
	// They did not answer, or did not let sub in.
	Unreachable int `json:"unreachable"`
	// The rollout stopped before it came to them.
	NotStarted int `json:"not-started"`
	// They are in spec.hold.
	Held int `json:"held,omitempty"`
}

// Problem is one thing that is wrong, on any number of hosts. Secrets are masked in it.
type Problem struct {
	// What happened.
	Message string `json:"message"`
	// Why the hosts are refused, if they are.
	Reason string `json:"reason,omitempty"`
	// How many hosts have it.
	Count int `json:"count,omitempty"`
	// The first few of them.
	Hosts []string `json:"hosts,omitempty"`
	// The step that a Resolution for the first of them would name.
	Step string `json:"step,omitempty"`
	// The turn in which that step began.
	Turn int `json:"turn,omitempty"`
	// The attempt that it would name. The FleetSlices have the other hosts' attempts.
	Attempt string `json:"attempt,omitempty"`
	// When the latest of all these hosts' attempts began, if a Resolution can settle them.
	// +optional
	Began metav1.Time `json:"began,omitzero"`
	// What the first of them said, such as the end of a log.
	Detail string `json:"detail,omitempty"`
	// What to do.
	Hints []string `json:"hints,omitempty"`
}

// Count points to one of the numbers in a Counts.
//
// +kubebuilder:object:generate=false
type Count struct {
	Status provision.Status
	Hosts  *int
}

// ByStatus returns them all but the total.
func (c *Counts) ByStatus() []Count {
	return []Count{
		{provision.OK, &c.OK}, {provision.Pending, &c.Pending}, {provision.Running, &c.Running}, {provision.Skipped, &c.Skipped},
		{provision.Refused, &c.Refused}, {provision.Failed, &c.Failed}, {provision.Unreachable, &c.Unreachable}, {provision.NotStarted, &c.NotStarted},
		{"held", &c.Held},
	}
}
