// Package minify shortens the embedded shell before it is sent.
package minify

import "strings"

// Shell drops a script's comment lines, blank lines and indentation, so no
// quoted text in it may depend on those. Bash reads a pipe one byte at a time:
// every byte sent is a system call on the host.
func Shell(script string) string {
	var compact strings.Builder
	for line := range strings.Lines(script) {
		if line = strings.TrimLeft(line, " \t\n"); line != "" && line[0] != '#' {
			compact.WriteString(line)
		}
	}
	return compact.String()
}
