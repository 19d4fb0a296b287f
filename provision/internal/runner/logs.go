package runner

import (
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/sub/sub/internal/buffer"
	"github.com/sub/sub/internal/mask"
)

// LogEnd returns the last lines of a step's log, or none if the host is lost.
func (r *Runner) LogEnd(step string) mask.Quote {
	if r.send(call("log_end", step), readLibrary) != nil {
		return mask.Quote{}
	}
	body := buffer.NewTail(16<<10 - 1) // one less than is sent, so that a cut line is noticed
	_, _ = r.receiveInto(body)
	return mask.Quoted(body.String())
}

// Why is what a host knows of a step's failure, besides its log.
type Why struct {
	// NotInstalled is why the step's files were refused, so that its script never ran.
	NotInstalled string
	DiskFull     bool
	// AgentDropped is whether the login has a forwarded agent, and the runner under sudo has none.
	AgentDropped bool
	// Line, unless it is 0, is where bash gave up: at a Command that gave Status,
	// the last of so many in a pipeline.
	Line, Status, Piped int
	Command             mask.Quote
}

// LogLine returns the line with which NotInstalled also ends the step's log.
func (w Why) LogLine() string { return "sub: " + w.NotInstalled }

// WhyFailed asks about the step's latest attempt. A host that is lost knows nothing.
func (r *Runner) WhyFailed(step string) Why {
	got, err := r.read(call("why_failed", step))
	if err != nil {
		return Why{}
	}
	why := Why{DiskFull: got.yes("full"), AgentDropped: got.yes("agent")}
	place, command, _ := strings.Cut(got.body, "\n")
	if _, err := fmt.Sscanf(place, "failed at %d %d %d", &why.Line, &why.Status, &why.Piped); err != nil {
		return Why{NotInstalled: got.body, DiskFull: why.DiskFull, AgentDropped: why.AgentDropped}
	}
	why.Command = mask.Quoted(command)
	return why
}

// LogCursor passes a log on, and knows how far it has come. It goes back to the start of
// a log that has shrunk, as that of a step begun by an earlier release can.
type LogCursor struct {
	To     io.Writer
	Offset int
}

func (c *LogCursor) Write(p []byte) (int, error) {
	c.Offset += len(p)
	return c.To.Write(p)
}

// CopyLog copies a step's log, from the cursor to where it ended when first asked.
func (r *Runner) CopyLog(step string, cursor *LogCursor) (exists bool, err error) {
	for size := -1; size < 0 || cursor.Offset < size; {
		request := call("log_from", step, strconv.Itoa(cursor.Offset), strconv.Itoa(size))
		if r.shell.Defined()[turnLibrary.name] { // tells the watchdog that the operator is still there
			request = "idle; " + request
		}
		piece, err := r.read(request)
		size = piece.number("size")
		switch {
		case err != nil || piece.kind == "absent":
			return false, err
		case piece.kind != "piece" || size < 0:
			return true, &Error{Cause: NoAccess, Step: step, Message: "the log of " + step + " cannot be read"}
		case size < cursor.Offset:
			cursor.Offset = 0
			continue
		case piece.body == "":
			return true, nil
		}
		if _, err := io.WriteString(cursor, piece.body); err != nil {
			return true, err
		}
	}
	return true, nil
}
