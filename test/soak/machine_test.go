package soak

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/test/internal/harness"
)

// machine is an isolated host whose processes can be killed.
type machine struct {
	*harness.SSHDHost
	t               *testing.T
	orders, answers *os.File
}

// killer runs inside the host, where no other process can be hit by mistake.
const killer = `
(set +e; while read -r signal what pid start; do
	answer=miss
	if read -r stat <"/proc/$pid/stat" && set -- ${stat##*) } && [ "$1" != Z ] && [ "${20}" = "$start" ]; then
		[ "$what" = process ] || pid=-$pid
		kill "-$signal" "$pid" && answer=hit
	fi
	echo $answer
done) <>/srv/orders 1<>/srv/answers 2>/dev/null &
`

func newMachine(t *testing.T, op *harness.Operator, shell harness.Shell) *machine {
	m := &machine{SSHDHost: op.SSHD(lab.Options{Isolated: true, Prepare: shell.Bind(t)}), t: t}
	open := func(name string) *os.File {
		require.NoError(t, syscall.Mkfifo(m.Path(name), 0o600))
		pipe, err := os.OpenFile(m.Path(name), os.O_RDWR, 0)
		require.NoError(t, err)
		t.Cleanup(func() { _ = pipe.Close() })
		return pipe
	}
	m.orders, m.answers = open("/srv/orders"), open("/srv/answers")
	m.Prepare += killer
	m.Restart()
	return m
}

func (m *machine) lastTurn(ledger string) string {
	turns := ledger + "/turns/"
	return m.Read(fmt.Sprint(turns, len(m.List(turns))))
}

func (m *machine) killRunner(ledger string, random *rand.Rand) bool {
	return m.killHolder(m.lastTurn(ledger), random)
}

// killHolder kills the process that a turn or a mark names.
func (m *machine) killHolder(record string, random *rand.Rand) bool {
	words := strings.Fields(record)
	return len(words) > 3 && m.kill(random, "process", words[2], words[3])
}

func (m *machine) killStep(ledger string, random *rand.Rand) bool {
	records := strings.Split(m.lastTurn(ledger), "\npid ")
	words := strings.Fields(records[len(records)-1])
	return len(records) > 1 && len(words) > 1 && m.kill(random, pick(random, []string{"process", "group"}), words[0], words[1])
}

func (m *machine) kill(random *rand.Rand, what, pid, start string) bool {
	fmt.Fprintln(m.orders, pick(random, []string{"KILL", "TERM"}), what, pid, start)
	require.NoError(m.t, m.answers.SetReadDeadline(time.Now().Add(time.Minute)))
	answer, err := bufio.NewReader(m.answers).ReadString('\n')
	require.NoError(m.t, err)
	return answer == "hit\n"
}
