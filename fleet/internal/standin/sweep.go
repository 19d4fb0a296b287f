package standin

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/sub/sub/internal/lists"
)

// label is on every container and network of a rehearsal.
const label = "sub.rehearsal"

// runID names a rehearsal's network, and begins the names of its containers. It tells a later rehearsal whether this one is over.
type runID struct {
	// machine is the same wherever process means the same.
	machine string
	process int
	began   time.Time
}

var thisMachine = sync.OnceValue(func() string {
	name, _ := os.Hostname()
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	processes, _ := os.Readlink("/proc/self/ns/pid")
	return fmt.Sprintf("%08x", crc32.ChecksumIEEE([]byte(name+string(boot)+processes)))
})

func newRunID() runID { return runID{thisMachine(), os.Getpid(), time.Now()} }

func (id runID) String() string {
	return fmt.Sprintf("sub-%s-%d-%s", id.machine, id.process, strconv.FormatInt(id.began.UnixMicro(), 36))
}

func (id runID) standIn(hostname string) string { return id.String() + "-" + hostname }
func (id runID) holder(index int) string        { return fmt.Sprint(id, "_net", index) }

// keptMark is the name that one holder gets when its site is kept.
func (id runID) keptMark() string { return id.String() + "_kept" }

var (
	idPattern     = regexp.MustCompile(`^sub-([0-9a-f]{8})-([0-9]+)-([0-9a-z]+)`)
	holderPattern = regexp.MustCompile(idPattern.String() + `_`)
)

func parseRunID(text string) (id runID, ok bool) {
	match := idPattern.FindStringSubmatch(text)
	if match == nil {
		return id, false
	}
	process, err1 := strconv.Atoi(match[2])
	began, err2 := strconv.ParseInt(match[3], 36, 64)
	return runID{match[1], process, time.UnixMicro(began)}, err1 == nil && err2 == nil
}

// longestStart is more than a rehearsal takes to start its holders.
const longestStart = 10 * time.Minute

// abandoned is given the names of all containers, and of those that run. Another machine that shares
// the engine has processes that cannot be seen from here, but its holders end when its rehearsal does.
func (id runID) abandoned(all []string, running func() ([]string, error)) bool {
	if slices.Contains(all, id.keptMark()) {
		return false
	} else if id.machine == thisMachine() {
		return errors.Is(syscall.Kill(id.process, 0), syscall.ESRCH)
	}
	names, err := running()
	return err == nil && time.Since(id.began) > longestStart && !slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, id.String()+"_") })
}

// sweep removes what abandoned rehearsals have left, as far as it can, and all of the one that is named. Its error is about that one.
func sweep(ctx context.Context, engine Engine, own string) (foundAny bool, failure error) {
	listing := []string{"--filter", "label=" + label, "--format"}
	var networks []string
	var listed sync.WaitGroup
	listed.Go(func() {
		networks, failure = engine.list(ctx, slices.Concat([]string{"network", "ls"}, listing, []string{"{{.Name}}"})...)
	})
	containers, err := engine.list(ctx, slices.Concat([]string{"ps", "--all"}, listing, []string{"{{.Names}}"})...)
	if listed.Wait(); err != nil || failure != nil {
		return false, errors.Join(err, failure)
	}
	running := sync.OnceValues(func() ([]string, error) {
		return engine.list(ctx, slices.Concat([]string{"ps"}, listing, []string{"{{.Names}}"})...)
	})
	for _, run := range lists.GroupBy(slices.Concat(containers, networks), idPattern.FindString) {
		if id, ok := parseRunID(run.Key); !ok || run.Key != own && !id.abandoned(containers, running) {
			continue
		}
		foundAny = true
		err := engine.remove(ctx, slices.DeleteFunc(run.Items, func(name string) bool { return name == run.Key }))
		if err == nil && slices.Contains(networks, run.Key) {
			_, err = engine.run(ctx, "network", "rm", run.Key)
		}
		if run.Key == own {
			failure = err
		}
	}
	return foundAny, failure
}

func (e Engine) remove(ctx context.Context, containers []string) (err error) {
	if len(containers) > 0 {
		_, err = e.run(ctx, e.removal(containers)...)
	}
	return err
}

// removal returns the arguments that remove containers. Podman takes a stand-in along with its holder, and not the other way round.
func (e Engine) removal(containers []string) []string {
	if e == Podman && slices.ContainsFunc(containers, holderPattern.MatchString) {
		containers = slices.DeleteFunc(slices.Clone(containers), func(name string) bool { return !holderPattern.MatchString(name) })
	}
	return slices.Concat([]string{"rm", "-fv"}, e.only(Podman, "-t0", "--depend"), containers)
}
