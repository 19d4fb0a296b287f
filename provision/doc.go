// Package provision runs steps on hosts, once each, and rolls changes out over
// a fleet. It raises events and returns results; it never prints, and masks no
// secret. Most programs want package fleet, which reads a file and adds the
// guards that the command line has.
//
// [Compile] makes a [Program] of a [Spec], and [NewEngine] binds that to hosts.
//
// Within the package, each call of an Engine is a run, and its work on one host
// a hostRun, which joins these parts:
//
//	connection      the runner on the host, and a new one when it is lost
//	stopGate        what a request to stop may cut short
//	attemptTracker  the steps that were started, until their ends are known
//	logFollower     their live output
//	hostReport      the host's Result, and its events
//
// An operation is a function of a hostRun that reads the ledger, has
// lockfile.Decide judge it, and acts: converge.go, plan.go, adopt.go, resolve.go
// and logs.go. It is called again from its start after a lost connection or a
// lost turn, so it must go by what the host has recorded.
//
// To follow a step, read converge.go, then turn.go, which starts it, and
// run_step in internal/runner/shell/step.sh, which writes its lock. attempts.go
// reports it, and recover.go does so after a lost connection. A rollout
// (rollout.go, batch.go) calls converge for each host while lease.go keeps that
// host marked. docs/architecture.md draws the sequence.
//
// Where steps depend on other hosts, the hosts of a run or batch form a cohort
// (cohort.go), in which each hostRun has a seat. converge then runs steps only up
// to the next one that needs something, and seat.go sees to that:
//
//	evaluate.go, facts.go  When and Let, and the facts that they read
//	places.go              Parallel
//	election.go            the host of a fleet step
//	clearance.go           whether it may be attempted, by a census of every ledger
//	fleetattempt.go        the notes of the attempt
//	preview.go             all of this in a dry run
package provision
