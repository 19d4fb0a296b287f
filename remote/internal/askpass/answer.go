package askpass

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
)

// Answer does the work of ssh's SSH_ASKPASS program: it passes the question in args
// to the Server, and prints the answer. It reports false if this process was not
// started for that; otherwise the process should exit with the status returned.
func Answer(args []string, stdout io.Writer) (status int, asked bool) {
	socket, question := os.Getenv(socketVariable), strings.Join(args, " ")
	if socket == "" {
		return 0, false
	}
	if os.Getenv("SSH_ASKPASS_PROMPT") == "none" { // a notice, such as "touch your key"
		fmt.Fprintln(os.Stderr, question)
		return 0, true
	}
	if stdout == nil {
		return 1, true
	}
	conn, err := new(net.Dialer).DialContext(context.Background(), "unix", socket)
	if err != nil {
		return 1, true
	}
	defer conn.Close()
	var answer string
	if json.NewEncoder(conn).Encode(request{os.Getenv(callerVariable), question}) != nil || json.NewDecoder(conn).Decode(&answer) != nil {
		return 1, true
	}
	fmt.Fprintln(stdout, answer)
	return 0, true
}
