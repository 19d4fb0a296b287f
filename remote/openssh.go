package remote

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/sub/sub/internal/parallel"
)

// openSSH speaks SSH through the system's ssh.
type openSSH struct {
	*shared
	pool    jumpPool
	scratch string // a private folder for logs and sockets
	serial  atomic.Int64
	askpass *askpassServer // nil if there is nobody to ask
}

func newOpenSSH(common *shared) (*openSSH, error) {
	scratch, err := os.MkdirTemp("", "sub")
	if err != nil {
		return nil, err
	}
	c := &openSSH{shared: common, scratch: scratch}
	if common.Prompt != nil && common.Askpass != "" {
		if c.askpass, err = listenForAskpass(filepath.Join(scratch, "ask"), common.prompter); err != nil {
			c.close()
			return nil, err
		}
	}
	return c, nil
}

func (c *openSSH) jumps() *jumpPool { return &c.pool }

func (c *openSSH) close() {
	if c.askpass != nil {
		c.askpass.close()
	}
	_ = os.RemoveAll(c.scratch)
}

// sshRun is one run of ssh. As a jump, it is a control master.
type sshRun struct {
	*child
	hop  *settings
	base string // of the names of its log and its socket
}

func (r *sshRun) close() {
	r.dismiss()
	_ = os.Remove(r.base + ".log")
}

// prepare puts sub's own options first, so that they win over the config's.
func (c *openSSH) prepare(limit *deadline, hop *settings, through jump, jumpName string) *sshRun {
	id := strconv.FormatInt(c.serial.Add(1), 10)
	run := &sshRun{hop: hop, base: filepath.Join(c.scratch, id)}
	strictness := "yes"
	if c.AcceptNew || hop.acceptsNewKeys() {
		strictness = "accept-new"
	}
	options := []string{
		"LogLevel=DEBUG1", "StrictHostKeyChecking=" + strictness, "RemoteCommand=none",
		"ServerAliveInterval=" + strconv.Itoa(max(1, int(c.silence().Seconds()/4))), "ServerAliveCountMax=3",
		"NumberOfPasswordPrompts=" + strconv.Itoa(min(1, hop.number("numberofpasswordprompts"))),
	}
	if c.Prompt == nil {
		options = append(options, "BatchMode=yes")
	}
	if master, ok := through.(*sshRun); ok {
		// Without the master, "ProxyCommand=false" fails instead of dialling.
		relay := Quote(c.resolver.ssh, "-F", "/dev/null", "-S", master.base+".sock", "-o", "ProxyCommand=false")
		options = append(options, "ProxyCommand="+strings.ReplaceAll(relay, "%", "%%")+" -W '[%h]:%p' jump")
	}
	args := []string{c.resolver.ssh, "-T", "-x", "-e", "none", "-E", run.base + ".log"}
	if jumpName != "" {
		args = append(args, "-N", "-S", run.base+".sock")
		options = append(options, "ControlMaster=yes", "ControlPersist=no", "ClearAllForwardings=yes")
	}
	for _, option := range options {
		args = append(args, "-o", option)
	}
	args = append(slices.Concat(args, hop.flags.args()), "--", hop.alias)
	if jumpName == "" {
		args = append(args, shellCommand)
	}
	run.child = newChild(hop.dir, args...)
	if c.askpass != nil {
		run.cmd.Env = append(os.Environ(), c.askpass.expect(limit, id, hop.get("user"), jumpName, c.Askpass)...)
	}
	return run
}

func (c *openSSH) jumpTo(limit *deadline, route []*settings, through jump) (jump, error) {
	hop := route[len(route)-1]
	run := c.prepare(limit, hop, through, hop.alias)
	if err := run.start(); err != nil {
		return nil, &Error{Cause: NoConnection, Message: "cannot start ssh: " + plainly(err)}
	}
	for !exists(run.base + ".sock") {
		if !run.alive() || !parallel.Sleep(limit.ctx, 5*time.Millisecond) {
			defer run.close()
			return nil, run.failure(limit)
		}
	}
	return run, nil
}

func (c *openSSH) start(limit *deadline, host *settings, through jump) (*process, error) {
	run := c.prepare(limit, host, through, "")
	// Plain pipes, not exec's: those are closed as ssh exits, read or not.
	stdin, toStdin, err1 := os.Pipe()
	fromStdout, stdout, err2 := os.Pipe()
	fromStderr, stderr, err3 := os.Pipe()
	run.cmd.Stdin, run.cmd.Stdout, run.cmd.Stderr = stdin, stdout, stderr
	err := errors.Join(err1, err2, err3)
	if err == nil {
		err = run.start()
	}
	closeAll(stdin, stdout, stderr)
	if err != nil {
		closeAll(toStdin, fromStdout, fromStderr)
		return nil, &Error{Cause: NoConnection, Message: "cannot start ssh: " + plainly(err)}
	}
	var diagnosis atomic.Pointer[Error] // made before the log goes
	return &process{
		stdin: toStdin, stdout: fromStdout, stderr: fromStderr,
		end: func() {
			if limit.passed() {
				diagnosis.CompareAndSwap(nil, run.failure(limit))
			}
			closeAll(toStdin, fromStdout, fromStderr)
			run.close()
		},
		outcome: func() (int, *Error) {
			if failure := diagnosis.Load(); failure != nil {
				return 0, failure
			}
			if status := run.wait(); status >= 0 && status != 255 {
				return status, nil
			}
			return 0, run.failure(limit)
		},
	}, nil
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}

var (
	offeredKey    = regexp.MustCompile(`Offering public key: (.+?) \S+ SHA256:`)
	acceptedKey   = regexp.MustCompile(`Server accepts key: (.+?) \S+ SHA256:`)
	serverKey     = regexp.MustCompile(`Server host key: (.+)`)
	methodsWanted = regexp.MustCompile(`Permission denied \((.*)\)`)
)

// failure reads from ssh's log how far it got.
func (r *sshRun) failure(limit *deadline) *Error {
	raw, _ := os.ReadFile(r.base + ".log") // without a log, the message is just less exact
	log := strings.ReplaceAll(string(raw), "\r", "")
	has := func(words string) bool { return strings.Contains(log, words) }
	found := func(pattern *regexp.Regexp) (all []string) {
		for _, match := range pattern.FindAllStringSubmatch(log, -1) {
			all = append(all, tidyPath(match[1]))
		}
		return all
	}
	var said []string
	for line := range strings.Lines(log) {
		if !strings.HasPrefix(line, "debug") && !strings.HasPrefix(line, "OpenSSH_") {
			said = append(said, strings.TrimSpace(line))
		}
	}
	last := strings.Join(said[max(len(said)-1, 0):], "")
	user, key := r.hop.get("user"), strings.Join(found(serverKey), ", ")

	switch {
	case has("Authenticated to ") || has("Authentication succeeded") || has("mux_client_request_session"):
		return &Error{Cause: Lost, Message: "connection lost"}
	case has("REVOKED HOST KEY") || has("revoked by file"):
		return &Error{Cause: RejectedKey, Message: "the host's key is revoked", Detail: key}
	case has("IDENTIFICATION HAS CHANGED"):
		return &Error{Cause: ChangedKey, Message: "the host's key differs from the one in known_hosts", Detail: key, KnownAs: r.hop.knownAs()}
	case has("Host key verification failed"):
		return &Error{Cause: UnknownKey, Message: "the host's key is not in known_hosts", Detail: key, KnownAs: r.hop.knownAs()}
	case has("Permission denied (") && has("Server accepts key") && !has("partial success"):
		return &Error{Cause: KeyLocked, Message: fmt.Sprintf("login as %s: the key %s %v", user, strings.Join(found(acceptedKey), ", "), errLocked)}
	case has("Permission denied (") || has("Too many authentication failures"):
		return refusedLogin(user, found(offeredKey), strings.Join(found(methodsWanted), ""), nil)
	case has("Unable to negotiate"):
		return &Error{Cause: NoAgreement, Message: "handshake on " + r.hop.place() + ": no algorithm in common", Detail: last}
	}
	phase := "connect to " + r.hop.place()
	if has("Authentications that can continue") {
		phase = "login as " + user
	} else if has("Connection established") || has("Local version string") {
		phase = "handshake on " + r.hop.place()
	}
	if limit.passed() {
		return &Error{Cause: NoConnection, Message: fmt.Sprintf("%s: no answer in %s", phase, limit.limit)}
	}
	if has("kex_exchange_identification") && (has("Connection established") || has("Remote protocol version")) {
		return &Error{Cause: NoConnection, Message: phase + ": the server keeps closing the connection", dropped: true}
	}
	reason := last[strings.LastIndex(last, ": ")+1:]
	return &Error{Cause: NoConnection, Message: phase + ": " + cmp.Or(strings.ToLower(strings.TrimSpace(reason)), "ssh failed"), Detail: r.stderr.String()}
}
