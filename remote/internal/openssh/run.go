package openssh

import (
	"os"
	"path/filepath"
	"strconv"

	"github.com/sub/sub/remote/internal/child"
	"github.com/sub/sub/remote/internal/deadline"
	"github.com/sub/sub/remote/internal/hosterr"
	"github.com/sub/sub/remote/internal/shellword"
	"github.com/sub/sub/remote/internal/sshconfig"
	"github.com/sub/sub/remote/internal/sshhop"
)

// sshRun is one run of ssh.
type sshRun struct {
	*child.Process
	client  *Client
	hop     *sshhop.Hop
	through *master // nil without a jump host
	logFile string
	socket  string // where it listens, if it is a master
}

func (r *sshRun) close() {
	r.HangUp()
	_ = os.Remove(r.logFile)
}

// prepare returns an ssh that has yet to be started: a master for a jump host and for
// one that is given a command, and otherwise one that runs sh.
func (c *Client) prepare(limit *deadline.Deadline, hop *sshhop.Hop, through *master) *sshRun {
	base := filepath.Join(c.scratch, strconv.FormatInt(c.lastRun.Add(1), 10))
	run := &sshRun{client: c, hop: hop, through: through, logFile: base + ".log", socket: base + ".sock"}
	options := c.overrides(hop)
	if through != nil {
		// Without the master, "ProxyCommand=false" fails instead of dialling.
		relay := shellword.Quote(c.options.Resolver.SSH, "-F", "/dev/null", "-E", run.logFile, "-S", sshconfig.EscapeTokens(through.socket), "-o", "ProxyCommand=false")
		options = append(options, "ProxyCommand="+sshconfig.EscapeTokens(relay)+" -W '[%h]:%p' jump", "ProxyUseFdpass=no")
	}
	args := []string{c.options.Resolver.SSH, "-T", "-x", "-e", "none", "-E", run.logFile}
	isMaster := hop.IsJump || hop.Command != ""
	if isMaster {
		args = append(args, "-N", "-S", run.socket)
		options = append(options, "ControlMaster=yes", "ControlPersist=no", "ClearAllForwardings=yes")
	} else if hop.Off("controlpersist") { // as a master, it would take others' sessions with it when it ends
		options = append(options, "ControlMaster=no")
	}
	for _, option := range options {
		args = append(args, "-o", option)
	}
	args = append(args, hop.Flags.Args()...)
	if hop.Unattended && !isMaster {
		args = append(args, "-S", "none") // last, to win over the flags
	}
	args = append(args, "--", hop.Target.Host)
	if !isMaster {
		args = append(args, sshconfig.Command)
	}
	run.Process = child.New(hop.Dir, args...)
	run.Cmd.Env = append(sshconfig.SendableEnv(), c.options.Askpass.Env(limit, hop)...)
	return run
}

func cannotStart(err error) *hosterr.Error {
	return &hosterr.Error{Cause: hosterr.NoConnection, Message: "cannot start ssh: " + hosterr.ShortReason(err)}
}
