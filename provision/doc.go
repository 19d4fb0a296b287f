// Package provision runs steps on hosts, once each, and rolls changes out over a fleet. It
// raises events and returns results; it never prints, and masks no secret.
//
// Programs use package fleet, whose reports and errors hold this package's results: [Result],
// [Problem] and the types that they reach. Those keep working from release to release. The
// rest, from [Compile] to [Engine], is for package fleet, and may change.
package provision
