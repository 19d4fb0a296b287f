// Package program compiles a file's steps, and binds them to a host. It reads local
// sources, and never talks to a host.
//
// [Compile] makes a [Program] of a [Spec]: every source is summed, and every template and
// expression is parsed. [Program.Bind] then gives each host a [Binding], which knows the
// vars, secrets and rendered templates that its steps get there.
package program
