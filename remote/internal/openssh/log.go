package openssh

import (
	"cmp"
	"os"
	"regexp"
	"strings"

	"github.com/sub/sub/remote/internal/deadline"
	"github.com/sub/sub/remote/internal/hosterr"
	"github.com/sub/sub/remote/internal/hostkeys"
	"github.com/sub/sub/remote/internal/sshconfig"
	"github.com/sub/sub/remote/internal/sshhop"
)

// sshLog is what the system's ssh wrote at LogLevel DEBUG1. It is read only to
// explain a failure.
type sshLog string

func (l sshLog) has(words string) bool { return strings.Contains(string(l), words) }

// all returns the first group of each match.
func (l sshLog) all(pattern string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(string(l), -1) {
		found = append(found, sshconfig.TidyPath(match[1]))
	}
	return found
}

func (l sshLog) last(pattern string) string {
	if found := l.all(pattern); len(found) > 0 {
		return found[len(found)-1]
	}
	return ""
}

// complaint returns the last line that ssh would have shown anyway.
func (l sshLog) complaint() (last string) {
	for line := range strings.Lines(string(l)) {
		if !strings.HasPrefix(line, "debug") && !strings.HasPrefix(line, "OpenSSH_") {
			last = strings.TrimSpace(line)
		}
	}
	return last
}

// failure reads from ssh's log how far it got, and describes what stopped it.
func (r *sshRun) failure(limit *deadline.Deadline) *hosterr.Error {
	raw, _ := os.ReadFile(r.logFile) // without a log, the message is just less exact
	log := sshLog(strings.ReplaceAll(string(raw), "\r", ""))
	switch {
	case log.has("Timeout, server "):
		return hosterr.SilentTooLong(r.client.options.Silence)
	case log.has("Authenticated to ") || log.has("Authentication succeeded") || log.has("mux_client_request_session"):
		return hosterr.ConnectionLost()
	case log.has("SSH2_MSG_NEWKEYS received"):
		return r.loginFailure(log, limit)
	case log.has("Host key verification failed"):
		return r.hostKeyFailure(log)
	case log.has("Unable to negotiate"):
		what := strings.NewReplacer(" method", "", " type", "").Replace(log.last(`no matching (.+) found`))
		return r.hop.NoCommonAlgorithm(what, log.last(`Their offer: (.*)`))
	}
	return r.linkFailure(log, limit)
}

const proxyEnded = "ProxyCommand ended before the handshake"

// failedExec is what shells say of a command that they cannot start.
var failedExec = regexp.MustCompile(`(?mi)^\S*sh:.*(not found|no such file|permission denied|unknown command)|command not found`)

// withOutput adds what ssh's children printed to a failure. That alone tells of
// a ProxyCommand that is missing, since ssh does not pass its exit status on.
func withOutput(failure *hosterr.Error, printed string) *hosterr.Error {
	if failure.Cause == hosterr.LoginRefused { // the server's reason may be among it
		failure.Detail = strings.TrimSpace(failure.Detail + "\n" + printed)
	}
	failure.Detail = cmp.Or(failure.Detail, printed)
	if failure.Message == proxyEnded && failedExec.MatchString(failure.Detail) {
		return sshhop.NoProxyCommand(failure.Detail)
	}
	return failure
}

// linkFailure describes an ssh that ended before it had checked the host's key.
func (r *sshRun) linkFailure(log sshLog, limit *deadline.Deadline) *hosterr.Error {
	phase := sshhop.Connecting
	if log.has("Local version string") {
		phase = sshhop.Handshake
	}
	closed := log.has("exchange_identification") || log.has("Connection closed by") || log.has("Connection reset by")
	printed := r.Printed()
	switch {
	case limit.Passed():
		return r.hop.Failed(phase, hosterr.NoAnswer(limit.Length()), printed)
	case log.has("Could not resolve hostname"):
		return r.hop.Failed(phase, "the name does not resolve", "")
	case r.through != nil && log.has("Stdio forwarding request failed"):
		return r.hop.UnreachableFrom(r.through.target, "it cannot connect there, or does not allow forwarding")
	case r.through != nil && closed && !r.through.Alive():
		return r.hop.UnreachableFrom(r.through.target, "connection lost")
	case r.through == nil && closed && r.hop.Get("proxycommand") != "":
		return &hosterr.Error{Cause: hosterr.NoConnection, Message: proxyEnded, Detail: printed}
	case closed:
		return r.hop.Dropped(printed)
	default:
		reason := log.complaint()
		reason = strings.TrimSpace(reason[strings.LastIndex(reason, ": ")+1:])
		return r.hop.Failed(phase, cmp.Or(strings.ToLower(reason), "ssh failed"), printed)
	}
}

func (r *sshRun) hostKeyFailure(log sshLog) *hosterr.Error {
	failure := &hosterr.Error{KnownAs: r.hop.KnownAs(), Detail: log.last(`Server host (?:key|certificate): (\S+ [^\s,]+)`)}
	switch {
	case log.has("REVOKED HOST KEY") || log.has("revoked by file"):
		failure.Cause, failure.Message = hosterr.RejectedKey, "the host's key is revoked"
	case log.has("Error checking host key"):
		failure.Cause, failure.Message = hosterr.RejectedKey, "the host's key does not pass RevokedHostKeys: "+log.last(`revoked keys file (.*)`)
	case log.has("IDENTIFICATION HAS CHANGED") || log.has("differs from the key for the IP"):
		failure.Cause, failure.Message = hosterr.ChangedKey, hostkeys.ChangedMessage
		r.hop.AddOldKey(failure, log.last(`Offending .*? in (.*)`))
	default:
		failure.Cause, failure.Message = hosterr.UnknownKey, hostkeys.UnknownMessage
		if reason := log.last(`Certificate invalid: (.*)`); reason != "" {
			failure.Detail += "; its certificate does not count: " + reason
		}
	}
	return failure
}

func (r *sshRun) loginFailure(log sshLog, limit *deadline.Deadline) *hosterr.Error {
	offered := log.all(`Offering public key: (.*?) \S+ (?:SHA256|MD5):`)
	methods := log.last(`Authentications that can continue: (.*)`)
	notes := log.all(`(?m)^(Load key .*|sign_and_send_pubkey: .*|no such identity: .*)`)
	if log.has("Next authentication method: password") || log.has("Next authentication method: keyboard-interactive") {
		offered = append(offered, sshhop.APassword)
	}
	// ssh says nothing of a passphrase that it could not ask for.
	accepted := log.last(`Server accepts key: (.+?) \S+ (?:SHA256|MD5):`)
	locked := cmp.Or(log.last(`Load key "(.*)": incorrect passphrase`), accepted)
	switch {
	case limit.Passed():
		return r.hop.LoginCutShort(hosterr.NoAnswer(limit.Length()), offered)
	case log.has(sshhop.TooManyKeys):
		notes = append(notes, sshhop.TooManyKeysNote)
	case !log.has("Permission denied ("):
		return r.hop.LoginCutOff(offered, r.Printed())
	case log.has("incorrect passphrase") || accepted != "" && len(notes) == 0 && !log.has("partial success"):
		return r.hop.KeyLocked(sshhop.KeyNeedsPassphrase(locked))
	case !r.client.options.Prompter.HasTerminal() && strings.Contains(methods, "password"):
		notes = append(notes, sshhop.NoTerminalNote)
	}
	return r.hop.LoginRefused(offered, strings.ReplaceAll(methods, ",", ", "), notes)
}
