package remote

import "strconv"

// Reply is the words that a shell passed to its say function.
type Reply []string

// Word returns word i, or "" if there are fewer.
func (r Reply) Word(i int) string {
	if i < len(r) {
		return r[i]
	}
	return ""
}

// The first words of the replies that Batch and Run expect.
const (
	batchBegun     = "begun"
	commandStarted = "started"
	commandExited  = "exited"
	partFailed     = "failed" // on standard error
	inputAwaited   = "awaited"
	inputReceived  = "received"
)

// The first words of the replies of apart.sh.
const (
	streamWrapped = "wrapped"
	wrappedPiece  = "piece"
)

// failedReply is "failed STATUS".
type failedReply struct{ status int }

func parseFailed(reply Reply) failedReply { return failedReply{status: numberOrNone(reply.Word(1))} }

// startedReply is "started PID".
type startedReply struct{ pid int }

func parseStarted(reply Reply) startedReply { return startedReply{pid: numberOrNone(reply.Word(1))} }

// exitedReply is "exited STATUS", then "killed" if any of the command's processes was.
type exitedReply struct {
	status int
	killed bool
}

func parseExited(reply Reply) exitedReply {
	return exitedReply{status: numberOrNone(reply.Word(1)), killed: reply.Word(2) == "killed"}
}

// numberOrNone returns -1 for a word that is no number, since 0 would mean success.
func numberOrNone(word string) int {
	number, err := strconv.Atoi(word)
	if err != nil {
		return -1
	}
	return number
}
