package soak

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/stretchr/testify/require"
)

// Each fault reports whether it found something to hit. Only those that did are counted.
var faults = []struct {
	name   string
	strike func(*round, *rand.Rand) bool
}{
	{"operator killed", func(r *round, random *rand.Rand) bool {
		process := r.operators[random.IntN(len(r.operators))].process.Load()
		return process != nil && process.Kill() == nil
	}},
	{"link cut", func(r *round, random *rand.Rand) bool {
		return r.operators[random.IntN(len(r.operators))].link.Cut()
	}},
	{"runner killed", func(r *round, random *rand.Rand) bool {
		words := strings.Fields(r.lastTurn())
		return len(words) > 3 && r.kill(anySignal(random), "process", words[2], words[3])
	}},
	{"step killed", func(r *round, random *rand.Rand) bool {
		records := strings.Split(r.lastTurn(), "\npid ")
		words := strings.Fields(records[len(records)-1])
		return len(records) > 1 && len(words) > 1 && r.kill(anySignal(random), []string{"process", "group"}[random.IntN(2)], words[0], words[1])
	}},
	{"host killed", func(r *round, _ *rand.Rand) bool {
		r.host.Restart()
		return true
	}},
}

func anySignal(random *rand.Rand) string { return []string{"KILL", "TERM"}[random.IntN(2)] }

func (r *round) lastTurn() string {
	turns := r.ledger + "/turns/"
	return r.host.Read(fmt.Sprint(turns, len(r.host.List(turns))))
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

func (s *site) startKiller() {
	open := func(name string) *os.File {
		require.NoError(s.t, syscall.Mkfifo(s.host.Path(name), 0o600))
		pipe, err := os.OpenFile(s.host.Path(name), os.O_RDWR, 0)
		require.NoError(s.t, err)
		s.t.Cleanup(func() { _ = pipe.Close() })
		return pipe
	}
	s.orders, s.answers = open("/srv/orders"), open("/srv/answers")
	s.host.Prepare += killer
	s.host.Restart()
}

func (s *site) kill(signal, what, pid, start string) bool {
	fmt.Fprintln(s.orders, signal, what, pid, start)
	require.NoError(s.t, s.answers.SetReadDeadline(time.Now().Add(time.Minute)))
	answer, err := bufio.NewReader(s.answers).ReadString('\n')
	require.NoError(s.t, err)
	return answer == "hit\n"
}
