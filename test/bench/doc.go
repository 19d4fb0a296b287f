// Package bench measures the binary, and fails where a figure misses its bar.
// Run it with "make bench", as root, on an idle Linux machine.
package bench
