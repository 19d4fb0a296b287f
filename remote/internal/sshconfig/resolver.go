// Package sshconfig works out a host's settings from ssh's flags and config files.
// It leaves their meaning to ssh -G, and runs that as seldom as it can.
package sshconfig

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/sub/sub/internal/local"
	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/remote/internal/destination"
	"github.com/sub/sub/remote/internal/hosterr"
)

// Command is what a host is asked to run. Match can depend on it, and on there being one.
const Command = "sh"

// Resolver finds each host's Settings by running ssh -G. That costs a process,
// so hosts that the config cannot tell apart share one answer. It is safe for
// concurrent use, and its errors are of type *hosterr.Error.
type Resolver struct {
	// SSH is the path of ssh. Without it, only flags and OpenSSH's defaults apply.
	SSH string
	// Confined, with no SSH, also leaves out the default files and the agent, and
	// refuses the flags that Flags.CheckConfined does.
	Confined bool
	// Dir is where relative paths start.
	Dir string
	// Timeout limits each run of ssh -G.
	Timeout time.Duration

	answers      parallel.Memo[*answer]       // by flags and host
	classes      parallel.Memo[*answer]       // by flags and class of host
	hostPatterns parallel.Memo[*hostPatterns] // by flags that name a config file
}

// An answer is what one run of ssh -G printed.
type answer struct {
	host   string
	values map[string][]string
	files  []string // the config files that ssh read
	// shareable is whether the values hold for every host of the same class.
	shareable bool
	err       error
}

// Resolve returns the settings for a target. Its own user and port win over flags.
func (r *Resolver) Resolve(target destination.Target, flags Flags) (*Settings, error) {
	portless := TargetFlags(destination.Target{User: target.User}).Then(flags)
	flags = TargetFlags(target).Then(flags)
	resolved := &Settings{Target: target, Flags: flags, Dir: r.Dir}
	if r.SSH == "" {
		return r.withoutSSH(resolved)
	}

	args := strings.Join(flags.Args(), "\x00")
	ownAnswer := func() *answer {
		return r.answers.Get(args+"\x00"+target.Host, func() *answer { return r.ask(flags, target.Host) })
	}
	config := r.hostPatterns.Get(flags.First("-F"), func() *hostPatterns { return readHostPatterns(ownAnswer().files) })
	if class, ok := config.classOf(target.Host); ok && flags.First("hostname") == "" && !strings.Contains(args, "%C") {
		// No line can match a port, so hosts that differ in their own can share too.
		if target.Port != 0 && !config.usesPort && !strings.Contains(args, "%p") {
			class = fmt.Sprintf("%q any port %s", portless.Args(), class)
		} else {
			class = args + "\x00" + class
		}
		// ssh refuses a host that is its own jump host.
		if shared := r.classes.Get(class, ownAnswer); shared.shareable && !shared.jumpsThrough(target.Host) {
			resolved.values, resolved.Hostname = shared.values, target.Host
			resolved.AllowsMLKEM = r.allowsMLKEM(resolved, config)
			return resolved, nil
		}
	}
	exact := ownAnswer()
	resolved.values = exact.values
	resolved.Hostname = resolved.Get("hostname")
	resolved.AllowsMLKEM = exact.err == nil && r.allowsMLKEM(resolved, config)
	return resolved, exact.err
}

// allowsMLKEM reports whether an ssh that had ML-KEM would offer it to the host: it
// would, unless a list replaces its defaults or takes ML-KEM out by name. To learn the
// defaults costs one more process, so that is done only if something may set a list.
func (r *Resolver) allowsMLKEM(host *Settings, config *hostPatterns) bool {
	lists := append(slices.Clip(config.kexLists), host.Flags.First("kexalgorithms"))
	if len(lists) == 1 && lists[0] == "" && !config.opaque {
		return true
	}
	takenOut := func(name string) bool {
		return slices.ContainsFunc(lists, func(list string) bool {
			patterns, removes := strings.CutPrefix(list, "-")
			return removes && slices.ContainsFunc(strings.Split(patterns, ","), func(pattern string) bool { return MatchWildcard(pattern, name) })
		})
	}
	bare := r.answers.Get("", func() *answer { return r.ask(Flags{[]flag{{"-F", os.DevNull}}}, "host") })
	defaults := slices.DeleteFunc(strings.Split((&Settings{values: bare.values}).Get("kexalgorithms"), ","), takenOut)
	return len(host.Allowed("kexalgorithms", defaults)) == len(defaults) && !takenOut("mlkem768x25519-sha256")
}

// withoutSSH fills in the settings from their flags and OpenSSH's defaults.
func (r *Resolver) withoutSSH(s *Settings) (*Settings, error) {
	s.values = defaultValues(s.Flags)
	if r.Confined {
		if err := s.Flags.CheckConfined(); err != nil {
			return nil, &hosterr.Error{Cause: hosterr.BadConfig, Message: err.Error()}
		}
		s.values["identityagent"] = []string{"none"}
		for _, key := range []string{"identityfile", "userknownhostsfile", "globalknownhostsfile"} {
			delete(s.values, key)
		}
	}
	s.Hostname = strings.ToLower(strings.ReplaceAll(cmp.Or(s.Get("hostname"), "%h"), "%h", s.Target.Host))
	return s, nil
}

// ControlPath returns the host's own ControlPath, at the cost of a process. The
// one in its Settings may be that of a host with which it shares an answer.
func (r *Resolver) ControlPath(host *Settings) string {
	return (&Settings{values: r.ask(host.Flags, host.Target.Host).values}).Get("controlpath")
}

// ask runs ssh -G for one host.
func (r *Resolver) ask(flags Flags, host string) *answer {
	// Not the caller's context: other hosts may be waiting for this answer.
	ctx, cancel := context.WithTimeout(context.Background(), r.Timeout)
	defer cancel()
	var stdout, stderr bytes.Buffer
	args := slices.Concat([]string{"-G", "-T", "-v"}, flags.Args(), []string{"--", host})
	if !slices.Contains(flags.list, noSession) {
		args = append(args, Command)
	}
	cmd := local.Program(ctx, r.SSH, args...)
	cmd.Dir = r.Dir
	err := local.Run(cmd, &stdout, &stderr)
	// RemoteCommand is turned off only when it is in the way, since an older ssh lacks it.
	off := flag{"remotecommand", "none"}
	if strings.Contains(stderr.String(), "Cannot execute command-line and remote command") && flags.First(off.key) != off.value {
		return r.ask(Flags{[]flag{off}}.Then(flags), host)
	}

	got := &answer{host: host, values: parseValues(stdout.String())}
	var complaints []string
	for line := range strings.Lines(stderr.String()) {
		line = strings.TrimSpace(line)
		if file, ok := strings.CutPrefix(line, "debug1: Reading configuration data "); ok {
			got.files = append(got.files, (&Settings{Dir: r.Dir}).Path(EscapeTokens(file)))
		} else if !strings.HasPrefix(line, "debug") && !strings.HasPrefix(line, "OpenSSH_") {
			complaints = append(complaints, line)
		}
	}
	switch {
	case ctx.Err() != nil:
		got.err = &hosterr.Error{Cause: hosterr.BadConfig, Message: fmt.Sprintf("ssh -G did not finish reading ssh's config in %s", r.Timeout)}
	case err != nil || len(got.values["hostname"]) == 0: // half an answer may lack its ProxyJump
		got.err = &hosterr.Error{Cause: hosterr.BadConfig, Message: "ssh rejects its settings for the host", Detail: cmp.Or(strings.Join(complaints, "\n"), fmt.Sprint("ssh -G: ", err))}
	default:
		got.shareable = got.holdsForOthers()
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

// jumpsThrough reports whether host is the last of the jump hosts.
func (a *answer) jumpsThrough(host string) bool {
	return slices.ContainsFunc(a.values["proxyjump"], func(chain string) bool {
		last, err := destination.Parse(chain[strings.LastIndexByte(chain, ',')+1:])
		return err == nil && last.Host == host
	})
}
