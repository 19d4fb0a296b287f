// Package host brings one host up to date.
//
// A [Run] is the work of one run on one host. It joins these parts:
//
//	connection      the runner on the host, and a new one when it is lost
//	stopGate        what a request to stop may cut short
//	attemptTracker  the steps that were started, until their ends are known
//	logFollower     their live output
//	report          the host's result, and its events
//
// An operation reads the ledger, has lockfile.Decide judge it, and acts. [Run.Perform] calls
// it again from its start after a lost connection or a lost turn, so it must go by what the
// host has recorded. [Run.Converge] and [Run.DryRun] are the two that run or plan steps.
//
// To follow a step, read converge.go, then turn.go, which starts it, and run_step in
// ../runner/shell/step.sh, which writes its lock. attempts.go reports it, and recover.go
// does so after a lost connection. secondlook.go then looks for drift that the run has made.
//
// A Run knows other hosts only as [Peers], and a rollout only as a [Lease].
package host
