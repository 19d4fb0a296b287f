package soak

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/sub/sub/test/internal/harness"
)

// operator is one of the racers.
type operator struct {
	links   []*harness.Relay // its own, one to each of its hosts
	process atomic.Pointer[os.Process]
	said    string // the last command, and what it printed
}

// run runs sub, and reports whether it lived to write a report.
func (o *operator) run(t *testing.T, sub *exec.Cmd) (report harness.Report, written bool) {
	var stdout, stderr bytes.Buffer
	sub.Stdout, sub.Stderr = &stdout, &stderr
	if err := sub.Start(); err != nil {
		return report, assert.NoError(t, err)
	}
	o.process.Store(sub.Process)
	_ = sub.Wait() // the report says more
	o.said = fmt.Sprintln(sub, &stderr, &stdout)
	if !sub.ProcessState.Exited() {
		return report, false
	}
	report, err := harness.ParseReport(stdout.Bytes())
	if strings.Contains(report.Error, "fil/ssh: ") || strings.Contains(report.Error, "the filters dropped them all") { // a fault has struck the filter
		return report, false
	}
	return report, assert.NoError(t, err, "%s", &stderr) && assert.NotEmpty(t, report.Hosts, report.Error)
}

func (o *operator) kill() bool {
	process := o.process.Load()
	return process != nil && process.Kill() == nil
}
