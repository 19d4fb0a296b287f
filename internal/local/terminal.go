package local

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
)

func hasTerminal() bool {
	tty, err := os.Open("/dev/tty")
	return err == nil && tty.Close() == nil
}

// killTree ends a process that shares this one's group, with its descendants.
func killTree(root *os.Process) error {
	table, _ := exec.CommandContext(context.Background(), "ps", "-A", "-o", "pid=", "-o", "ppid=").Output() // then only the root ends
	children := map[int][]int{}
	for line := range strings.Lines(string(table)) {
		var pid, parent int
		if _, err := fmt.Sscan(line, &pid, &parent); err == nil {
			children[parent] = append(children[parent], pid)
		}
	}
	if err := root.Kill(); err != nil { // its id may be another's by now
		return err
	}
	for doomed := children[root.Pid]; len(doomed) > 0; doomed = append(doomed[1:], children[doomed[0]]...) {
		_ = syscall.Kill(doomed[0], syscall.SIGKILL) // it may have ended
	}
	return nil
}
