// Package fleet is sub for programs: load a file, open it, and run an operation
// on its hosts. The command line is a client of this package, so zero options
// behave as it does, with the same defaults and guards.
//
//	file, err := fleet.Load("sub.toml", fleet.LoadOptions{})
//	web, err := file.Open(ctx, fleet.Options{})
//	defer web.Close()
//	report, err := web.Provision(ctx, fleet.StepOptions{})
//
// An [Estate] is several files that run together. Opening one gives [Fleets], whose
// operations cover them all.
//
// # Reports and errors
//
// An operation that got as far as the hosts returns a report, with or without an
// error. Its error is nil only if all went well; it wraps [ErrFailed] if a host
// or a test failed, and is an [*InputError] for a mistake in the file or the
// options. A report marshals as the JSON of its command.
//
// Secrets are masked in reports, events, warnings and errors, down to the last
// cause. What hosts print is otherwise left as it is, so escape it for a terminal.
//
// # Stopping
//
// Closing [Options.Stop] starts nothing new, and waits for the steps that are
// running. Cancelling the context returns at once; those steps go on, and their
// hosts record how they end. Either way, the call returns an error.
//
// A [File] and a [Fleet] are safe for concurrent use.
package fleet
