package remote

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sub/sub/internal/local"
)

// resolver reads ssh's config by asking ssh -G. That costs a process, so hosts
// that the config cannot tell apart share one answer.
type resolver struct {
	ssh      string // empty on a machine without one
	confined bool   // then ssh is empty too
	dir      string
	timeout  time.Duration

	answers memo[*answer]  // by flags and host
	classes memo[*answer]  // by flags and class of host
	outline memo[*outline] // by flags that name a config file
}

type answer struct {
	host   string
	values map[string][]string
	files  []string // the config files that ssh read
	// general is whether the values hold for every host of the same class.
	general bool
	err     error
}

// memo computes each value once, however many goroutines ask for it.
type memo[Value any] struct {
	mu    sync.Mutex
	calls map[string]func() Value
}

func (m *memo[Value]) get(key string, compute func() Value) Value {
	m.mu.Lock()
	call, known := m.calls[key]
	if !known {
		if m.calls == nil {
			m.calls = map[string]func() Value{}
		}
		call = sync.OnceValue(compute)
		m.calls[key] = call
	}
	m.mu.Unlock()
	return call()
}

func (r *resolver) resolve(target Target, flags Flags) (*settings, error) {
	portless := Target{User: target.User}.flags().Then(flags)
	flags = target.flags().Then(flags)
	resolved := &settings{target: target, flags: flags, dir: r.dir}
	if r.ssh == "" {
		resolved.values = defaultValues(flags)
		if r.confined {
			if err := flags.checkConfined(); err != nil {
				return nil, &Error{Cause: BadConfig, Message: err.Error()}
			}
			resolved.values["identityagent"] = []string{"none"}
			for _, key := range []string{"identityfile", "userknownhostsfile", "globalknownhostsfile"} {
				delete(resolved.values, key)
			}
		}
		resolved.hostname = strings.ToLower(strings.ReplaceAll(cmp.Or(resolved.get("hostname"), "%h"), "%h", target.Host))
		return resolved, nil
	}

	args := strings.Join(flags.args(), "\x00")
	own := func() *answer {
		return r.answers.get(args+"\x00"+target.Host, func() *answer { return r.ask(flags, target.Host) })
	}
	config := r.outline.get(flags.first("-F"), func() *outline { return readOutline(own().files) })
	if class, ok := config.classOf(target.Host); ok && flags.first("hostname") == "" && !strings.Contains(args, "%C") {
		// No line can match a port, so hosts that differ in their own can share too.
		if target.Port != 0 && !config.usesPort && !strings.Contains(args, "%p") {
			class = fmt.Sprintf("%q any port %s", portless.args(), class)
		} else {
			class = args + "\x00" + class
		}
		// ssh refuses a host that is its own jump host.
		if shared := r.classes.get(class, own); shared.general && !shared.jumpsThrough(target.Host) {
			resolved.values, resolved.hostname = shared.values, target.Host
			return resolved, nil
		}
	}
	exact := own()
	resolved.values = exact.values
	resolved.hostname = resolved.get("hostname")
	return resolved, exact.err
}

func (r *resolver) ask(flags Flags, host string) *answer {
	// Not the caller's context: other hosts may be waiting for this answer.
	ctx, cancel := context.WithTimeout(context.Background(), r.timeout)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, r.ssh, slices.Concat([]string{"-G", "-T", "-v"}, flags.args(), []string{"--", host})...)
	cmd.Dir = r.dir
	err := local.Run(cmd, &stdout, &stderr)

	got := &answer{host: host, values: parseValues(stdout.String())}
	var complaints []string
	for line := range strings.Lines(stderr.String()) {
		line = strings.TrimSpace(line)
		if file, ok := strings.CutPrefix(line, "debug1: Reading configuration data "); ok {
			got.files = append(got.files, (&settings{dir: r.dir}).path(escapeTokens(file)))
		} else if !strings.HasPrefix(line, "debug") && !strings.HasPrefix(line, "OpenSSH_") {
			complaints = append(complaints, line)
		}
	}
	switch {
	case ctx.Err() != nil:
		got.err = &Error{Cause: BadConfig, Message: fmt.Sprintf("ssh -G did not finish reading ssh's config in %s", r.timeout)}
	case err != nil || len(got.values["hostname"]) == 0: // half an answer may lack its ProxyJump
		got.err = &Error{Cause: BadConfig, Message: "ssh rejects its settings for the host", Detail: cmp.Or(strings.Join(complaints, "\n"), fmt.Sprint("ssh -G: ", err))}
	default:
		got.general = got.holdsForOthers()
	}
	return got
}

// holdsForOthers reports whether the host's name went into nothing but the
// name to dial, unchanged.
func (a *answer) holdsForOthers() bool {
	for key, values := range a.values {
		value := strings.Join(values, " ")
		switch key {
		case "host", "controlpath": // not used
		case "hostname":
			if value != a.host {
				return false
			}
		case "canonicalizehostname":
			if value != "false" && value != "no" {
				return false
			}
		default:
			if strings.Contains(value, a.host) {
				return false
			}
		}
	}
	return true
}

func (a *answer) jumpsThrough(host string) bool {
	return slices.ContainsFunc(a.values["proxyjump"], func(chain string) bool {
		last, err := ParseTarget(chain[strings.LastIndexByte(chain, ',')+1:])
		return err == nil && last.Host == host
	})
}

// route returns the settings of every hop on the way to a target, which comes
// last.
func (r *resolver) route(target Target, flags Flags) ([]*settings, error) {
	var route []*settings
	var seen []string
	for {
		hop, err := r.resolve(target, flags)
		if err != nil && route != nil {
			return nil, atJump(err, target.String())
		} else if err != nil {
			return nil, err
		}
		route = append([]*settings{hop}, route...)
		chain := hop.expand(hop.get("proxyjump"))
		if chain == "" {
			return route, nil
		}
		jumps, err := parseJumps(chain)
		if err != nil {
			return nil, &Error{Cause: BadConfig, Message: "ProxyJump: " + err.Error()}
		}
		if slices.Contains(seen, chain) || len(seen) == longestRoute {
			return nil, &Error{Cause: BadConfig, Message: "the jump hosts form a loop: " + strings.Join(append(seen, chain), " is behind ")}
		}
		seen = append(seen, chain)

		// As in ssh, the last jump is reached through those before it, and
		// only the first follows a ProxyJump of its own.
		target, flags = jumps[len(jumps)-1], flags.forJump()
		if before := strings.LastIndexByte(chain, ','); before >= 0 {
			flags.list = append(flags.list, flag{"proxyjump", chain[:before]})
		}
	}
}

// longestRoute ends loops that never repeat a name, such as "ProxyJump x.%h".
const longestRoute = 16
