package remote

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
	"github.com/sub/sub/remote/internal/sshconfig"
)

// openSSH speaks SSH through the system's ssh.
type openSSH struct {
	*shared
	pool    jumpPool
	scratch string // a private folder for logs and sockets
	serial  atomic.Int64
}

// socketFolder makes a private folder that is fit for sockets.
func socketFolder() (string, error) {
	parent := os.TempDir()
	if len(parent) > 60 || strings.Contains(parent, "%") { // a socket's name is short, and ssh expands tokens in it
		parent = "/tmp"
	}
	return os.MkdirTemp(parent, "sub")
}

func newOpenSSH(common *shared) (*openSSH, error) {
	scratch, err := socketFolder()
	return &openSSH{shared: common, scratch: scratch}, err
}

func (c *openSSH) jumps() *jumpPool { return &c.pool }

func (c *openSSH) close() { _ = os.RemoveAll(c.scratch) }

// sshRun is one run of ssh.
type sshRun struct {
	*child.Process
	client  *openSSH
	hop     *settings
	through *master // nil without a jump host
	base    string  // of the names of its log and its socket
}

func (r *sshRun) close() {
	r.HangUp()
	_ = os.Remove(r.base + ".log")
}

// overrides returns the options that must win over the config's.
func (c *openSSH) overrides(hop *settings, jumpName string) []string {
	strictness := "yes"
	if c.options.OnNewKey == nil && (c.options.AcceptNew || hop.AcceptsNewKeys()) { // ssh could only write it to known_hosts
		strictness = "accept-new"
	}
	// In the login, ssh waits the interval times the count, which must not be
	// less than the deadline.
	silence := int(math.Ceil(c.silence().Seconds()))
	interval := max(1, silence/8)
	if wanted := hop.Number("serveraliveinterval"); wanted > 0 {
		interval = min(interval, wanted)
	}
	passwords := min(1, hop.Number("numberofpasswordprompts"))
	if !c.prompter.ForLogin(hop.unattended).MayHavePassword(hop.Get("user"), jumpName) {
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
	if c.options.Prompt == nil || hop.unattended && c.options.Askpass == "" {
		options = append(options, "BatchMode=yes")
	}
	if accepted := cmp.Or(hop.Get("pubkeyacceptedalgorithms"), hop.Get("pubkeyacceptedkeytypes")); hop.unattended && accepted != "" {
		untouched := slices.DeleteFunc(strings.Split(accepted, ","), needsTouch)
		options = append(options, "PubkeyAcceptedKeyTypes="+strings.Join(untouched, ",")) // the name that every ssh knows
	}
	return options
}

func (c *openSSH) prepare(limit *deadline.Deadline, hop *settings, through jump, jumpName string) *sshRun {
	id := strconv.FormatInt(c.serial.Add(1), 10)
	run := &sshRun{client: c, hop: hop, base: filepath.Join(c.scratch, id)}
	options := c.overrides(hop, jumpName)
	if run.through, _ = through.(*master); run.through != nil {
		// Without the master, "ProxyCommand=false" fails instead of dialling.
		relay := Quote(c.resolver.SSH, "-F", "/dev/null", "-E", run.base+".log", "-S", sshconfig.EscapeTokens(run.through.socket), "-o", "ProxyCommand=false")
		options = append(options, "ProxyCommand="+sshconfig.EscapeTokens(relay)+" -W '[%h]:%p' jump", "ProxyUseFdpass=no")
	}
	args := []string{c.resolver.SSH, "-T", "-x", "-e", "none", "-E", run.base + ".log"}
	if jumpName != "" {
		args = append(args, "-N", "-S", run.base+".sock")
		options = append(options, "ControlMaster=yes", "ControlPersist=no", "ClearAllForwardings=yes")
	} else if hop.Off("controlpersist") { // as a master, it would take others' sessions with it when it ends
		options = append(options, "ControlMaster=no")
	}
	for _, option := range options {
		args = append(args, "-o", option)
	}
	args = append(args, hop.Flags.Args()...)
	if hop.unattended && jumpName == "" {
		args = append(args, "-S", "none") // last, to win over the flags
	}
	args = append(args, "--", hop.Target.Host)
	if jumpName == "" {
		args = append(args, shellCommand)
	}
	run.Process = child.New(hop.Dir, args...)
	run.Cmd.Env = append(withoutLocale(), c.askpassEnv(askpassCaller{limit, hop, jumpName})...)
	return run
}

func (c *openSSH) start(limit *deadline.Deadline, host *settings, through jump) (*process, error) {
	run := c.prepare(limit, host, through, "")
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
		return nil, &Error{Cause: NoConnection, Message: "cannot start ssh: " + hosterr.ShortReason(err)}
	}
	var diagnosis atomic.Pointer[Error] // made before the log goes
	return &process{
		stdin: toStdin, stdout: fromStdout, stderr: fromStderr,
		end: func() {
			if limit.Passed() {
				diagnosis.CompareAndSwap(nil, run.failure(limit))
			}
			diagnosis.CompareAndSwap(nil, hosterr.ConnectionLost())
			closeAll(fromStdout, fromStderr, toStdin) // input last: the shell's answer to its end is no reply
			run.close()
		},
		outcome: func() (int, *Error) {
			status := run.Status()
			if failure := diagnosis.Load(); failure != nil {
				return 0, failure
			} else if status >= 0 && status != 255 {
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
