package openssh

import (
	"cmp"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/sub/sub/remote/internal/child"
	"github.com/sub/sub/remote/internal/deadline"
	"github.com/sub/sub/remote/internal/hosterr"
	"github.com/sub/sub/remote/internal/shellword"
	"github.com/sub/sub/remote/internal/sshconfig"
	"github.com/sub/sub/remote/internal/sshhop"
	"github.com/sub/sub/remote/internal/transport"
)

// sshRun is one run of ssh.
type sshRun struct {
	*child.Process
	client  *Client
	hop     *sshhop.Hop
	through *master // nil without a jump host
	base    string  // of the names of its log and its socket
}

func (r *sshRun) close() {
	r.HangUp()
	_ = os.Remove(r.base + ".log")
}

// overrides returns the options that must win over the config's.
func (c *Client) overrides(hop *sshhop.Hop) []string {
	strictness := "yes"
	if c.options.MayWriteKnownHosts && (c.options.AcceptNew || hop.AcceptsNewKeys()) {
		strictness = "accept-new"
	}
	// In the login, ssh waits the interval times the count, which must not be
	// less than the deadline.
	silence := int(math.Ceil(c.options.Silence.Seconds()))
	interval := max(1, silence/8)
	if wanted := hop.Number("serveraliveinterval"); wanted > 0 {
		interval = min(interval, wanted)
	}
	passwords := min(1, hop.Number("numberofpasswordprompts"))
	if !c.options.Prompter.ForLogin(hop.Unattended).MayHavePassword(hop.User(), hop.JumpName()) {
		passwords = 0
	}
	options := []string{
		"LogLevel=DEBUG1", "StrictHostKeyChecking=" + strictness, "RemoteCommand=none",
		"UpdateHostKeys=no", // it rewrites known_hosts, and would lose what another ssh appends meanwhile
		"ServerAliveInterval=" + strconv.Itoa(interval), "ServerAliveCountMax=" + strconv.Itoa((silence+interval-1)/interval),
		"NumberOfPasswordPrompts=" + strconv.Itoa(passwords),
	}
	if hop.All("sessiontype") != nil { // an older ssh knows none of the three
		options = append(options, "SessionType=default", "StdinNull=no", "ForkAfterAuthentication=no")
	}
	if !c.options.Prompter.HasTerminal() || hop.Unattended && !c.options.Askpass.Enabled() {
		options = append(options, "BatchMode=yes")
	}
	if accepted := cmp.Or(hop.Get("pubkeyacceptedalgorithms"), hop.Get("pubkeyacceptedkeytypes")); hop.Unattended && accepted != "" {
		untouched := slices.DeleteFunc(strings.Split(accepted, ","), sshhop.NeedsTouch)
		options = append(options, "PubkeyAcceptedKeyTypes="+strings.Join(untouched, ",")) // the name that every ssh knows
	}
	return options
}

func (c *Client) prepare(limit *deadline.Deadline, hop *sshhop.Hop, through *master) *sshRun {
	id := strconv.FormatInt(c.lastRun.Add(1), 10)
	run := &sshRun{client: c, hop: hop, through: through, base: filepath.Join(c.scratch, id)}
	options := c.overrides(hop)
	if through != nil {
		// Without the master, "ProxyCommand=false" fails instead of dialling.
		relay := shellword.Quote(c.options.Resolver.SSH, "-F", "/dev/null", "-E", run.base+".log", "-S", sshconfig.EscapeTokens(through.socket), "-o", "ProxyCommand=false")
		options = append(options, "ProxyCommand="+sshconfig.EscapeTokens(relay)+" -W '[%h]:%p' jump", "ProxyUseFdpass=no")
	}
	args := []string{c.options.Resolver.SSH, "-T", "-x", "-e", "none", "-E", run.base + ".log"}
	if hop.IsJump {
		args = append(args, "-N", "-S", run.base+".sock")
		options = append(options, "ControlMaster=yes", "ControlPersist=no", "ClearAllForwardings=yes")
	} else if hop.Off("controlpersist") { // as a master, it would take others' sessions with it when it ends
		options = append(options, "ControlMaster=no")
	}
	for _, option := range options {
		args = append(args, "-o", option)
	}
	args = append(args, hop.Flags.Args()...)
	if hop.Unattended && !hop.IsJump {
		args = append(args, "-S", "none") // last, to win over the flags
	}
	args = append(args, "--", hop.Target.Host)
	if !hop.IsJump {
		args = append(args, sshconfig.Command)
	}
	run.Process = child.New(hop.Dir, args...)
	run.Cmd.Env = append(sshconfig.SendableEnv(), c.options.Askpass.Env(limit, hop)...)
	return run
}

func (c *Client) startShell(limit *deadline.Deadline, host *sshhop.Hop, through *master) (*transport.Process, error) {
	run := c.prepare(limit, host, through)
	// Plain pipes, not exec's: those are closed as ssh exits, read or not.
	stdin, toStdin, err1 := os.Pipe()
	fromStdout, stdout, err2 := os.Pipe()
	fromStderr, stderr, err3 := os.Pipe()
	run.Cmd.Stdin, run.Cmd.Stdout, run.Cmd.Stderr = stdin, stdout, stderr
	err := errors.Join(err1, err2, err3)
	if err == nil {
		err = run.Start()
	}
	closeAll(stdin, stdout, stderr)
	if err != nil {
		closeAll(toStdin, fromStdout, fromStderr)
		return nil, &hosterr.Error{Cause: hosterr.NoConnection, Message: "cannot start ssh: " + hosterr.ShortReason(err)}
	}
	var diagnosis atomic.Pointer[hosterr.Error] // made before the log goes
	return &transport.Process{
		Stdin: toStdin, Stdout: fromStdout, Stderr: fromStderr,
		End: func() {
			if limit.Passed() {
				diagnosis.CompareAndSwap(nil, run.failure(limit))
			}
			diagnosis.CompareAndSwap(nil, hosterr.ConnectionLost())
			closeAll(fromStdout, fromStderr, toStdin) // input last: the shell's answer to its end is no reply
			run.close()
		},
		Outcome: func() (int, *hosterr.Error) {
			status := run.Status()
			if failure := diagnosis.Load(); failure != nil {
				return 0, failure
			} else if status >= 0 && status != 255 {
				return status, nil
			}
			return 0, run.failure(limit)
		},
		Explain: withOutput,
	}, nil
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}
