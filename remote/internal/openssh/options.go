package openssh

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/sub/sub/remote/internal/sshhop"
)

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
	accepted := cmp.Or(hop.Get("pubkeyacceptedalgorithms"), hop.Get("pubkeyacceptedkeytypes"))
	if hop.Unattended && accepted != "" {
		withoutTouch := slices.DeleteFunc(strings.Split(accepted, ","), sshhop.NeedsTouch)
		options = append(options, "PubkeyAcceptedKeyTypes="+strings.Join(withoutTouch, ",")) // the name that every ssh knows
	}
	return options
}
