package hints

import (
	"fmt"
	"strings"

	"github.com/sub/sub/remote"
)

// waiting is for a host that may not have finished booting.
func (w Writer) waiting(failure *remote.Error) []string {
	says := func(words string) bool { return strings.Contains(strings.ToLower(failure.Error()), words) }
	switch {
	case failure.Waited > 0:
		return []string{fmt.Sprintf("it was waited for up to %s; if it needs longer to boot, raise --wait", failure.Waited)}
	case !w.Waits && (says("connection refused") || says("no route to host") || says("system is booting")):
		return []string{"if it is still booting, run again with --wait 5m"}
	}
	return nil
}

func (w Writer) connection(failure *remote.Error, hosts []string) []string {
	compare := "see what ssh makes of it: ssh -v " + failure.Target + " true"
	hints := []string{compare}
	if !w.OpenSSH {
		hints = append(hints, `if ssh gets in (by Kerberos, a smart card or a ControlMaster, say), set client = "openssh" in [ssh]`)
	}
	switch failure.Cause {
	case remote.BadConfig:
		return []string{"fix ssh's config, or opts in [ssh]"}
	case remote.NoAgreement:
		return hints
	case remote.UnknownKey:
		return []string{"compare the fingerprint with the host's own, then run again with --accept-new"}
	case remote.ChangedKey:
		name := remote.Quote(failure.KnownAs)
		if len(hosts) > 1 && failure.Jump == "" {
			name = "HOST"
		}
		if failure.KnownIn != "" {
			name += " -f " + remote.Quote(failure.KnownIn)
		}
		return []string{"someone may be intercepting the connection; if instead the host was rebuilt, forget its old key: ssh-keygen -R " + name}
	case remote.RejectedKey:
		return []string{"give the host a new key"}
	case remote.LoginRefused:
		if failure.Jump != "" {
			return append([]string{"[ssh]'s user and identity do not apply to a jump host: write it as user@host, and name its key in ssh's config or load it with ssh-add"}, hints...)
		}
		return append([]string{"set user or identity in [ssh], or load a key with ssh-add"}, hints...)
	case remote.KeyLocked:
		return []string{"load the key with ssh-add, or run sub on a terminal and type its passphrase"}
	case remote.NoShell:
		return []string{"the account must be able to run sh; check its login shell, its start-up files and any ForceCommand", compare}
	case remote.Lost:
		return []string{"run again once the host is back"}
	case remote.SudoPasswordNeeded:
		return []string{"run again with --ask-sudo-pass, or set SUB_SUDO_PASSWORD"}
	case remote.SudoPasswordWrong:
		return []string{"check the password from --ask-sudo-pass or SUB_SUDO_PASSWORD"}
	case remote.SudoMissing:
		return []string{"install it, set sudo_command in [ssh], or log in as root"}
	case remote.SudoRefused:
		return []string{"the account must be allowed to run sh as root, without a terminal: sudoers must not set requiretty for it, and doas needs nopass"}
	default:
		return []string{compare}
	}
}
