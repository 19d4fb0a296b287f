package remote

import (
	"io"

	"github.com/sub/sub/remote/internal/askpass"
)

// AnswerAskpass does the work of the program named in [Options.Askpass]. It
// reports false if this process was not started for that; otherwise the
// process should exit with the status returned.
func AnswerAskpass(args []string, stdout io.Writer) (status int, asked bool) {
	return askpass.Answer(args, stdout)
}
