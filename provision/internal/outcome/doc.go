// Package outcome says what became of a host, and what happened on the way. Package
// provision gives its types to programs, under the same names.
package outcome
