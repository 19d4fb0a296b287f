package hostkeys

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"net"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/sub/sub/remote/internal/sshconfig"
)

// hostKeyAlgorithms is in OpenSSH's order of preference.
var hostKeyAlgorithms = []string{
	ssh.CertAlgoED25519v01, ssh.CertAlgoECDSA256v01, ssh.CertAlgoECDSA384v01, ssh.CertAlgoECDSA521v01,
	ssh.CertAlgoRSASHA512v01, ssh.CertAlgoRSASHA256v01,
	ssh.KeyAlgoED25519, ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA521,
	ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256,
}

// Check decides, as OpenSSH would, whether one host is who it claims to be.
type Check struct {
	store     *Store
	host      *sshconfig.Settings
	name      string        // the host's name in known_hosts
	pinned    ssh.PublicKey // nil unless Options.Pinned has the host
	accepted  ssh.PublicKey // from Options.Accepted, if known_hosts has no key for the host
	files     []*knownHosts
	recordIn  *knownHosts // nil if there is nowhere to record a new key
	acceptNew bool
	known     []trustedKey
	// onPort22 holds the host's keys for port 22. Like OpenSSH, Verify accepts them
	// on another port for which no key is known.
	onPort22 []trustedKey
}

// CheckFor gathers what is known of a host, for one connection to it.
func (s *Store) CheckFor(host *sshconfig.Settings) *Check {
	check := &Check{
		store: s, host: host, name: host.KnownAs(), pinned: s.pinned[host.Target],
		acceptNew: s.options.AcceptNew || host.AcceptsNewKeys(),
	}
	users := host.Paths("userknownhostsfile")
	for _, path := range slices.Concat(users, host.Paths("globalknownhostsfile")) {
		check.files = append(check.files, s.files.Get(path, func() *knownHosts { return readKnownHosts(path) }))
	}
	check.files = append(check.files, s.given)
	if s.options.OnNewKey != nil {
		check.recordIn = s.learnt
	} else if len(users) > 0 {
		check.recordIn = check.files[0]
	}
	check.known = check.lookup(check.name)
	if check.name != host.Hostname && host.Get("hostkeyalias") == "" && len(plainKeys(check.known)) == 0 {
		check.onPort22 = check.lookup(host.Hostname)
	}
	if check.pinned == nil && len(plainKeys(check.known)) == 0 {
		check.accepted = s.accepted[host.Target]
	}
	return check
}

func (c *Check) lookup(name string) []trustedKey {
	var known []trustedKey
	for _, file := range c.files {
		known = append(known, file.lookup(name)...)
	}
	return known
}

// Algorithms returns the host key types to ask for, the known ones first. Otherwise
// the server might choose another, and a known host would look changed.
func (c *Check) Algorithms() []string {
	offered := hostKeyAlgorithms
	if slices.Contains(strings.Split(c.host.Get("hostkeyalgorithms"), ","), ssh.KeyAlgoRSA) {
		offered = append(slices.Clone(offered), ssh.KeyAlgoRSA)
	}
	offered = slices.Clone(c.host.Allowed("hostkeyalgorithms", offered))
	known := slices.Concat(c.known, c.onPort22)
	if c.pinned != nil {
		known = []trustedKey{{PublicKey: c.pinned}}
	} else if c.accepted != nil {
		known = append(known, trustedKey{PublicKey: c.accepted})
	}
	rank := func(algorithm string) int {
		certified := strings.Contains(algorithm, "-cert-")
		for _, key := range known {
			if certified && key.marker == "@cert-authority" || !certified && key.marker == "" && isOfType(key, algorithm) {
				return 0
			}
		}
		if certified {
			return 2
		}
		return 1
	}
	slices.SortStableFunc(offered, func(a, b string) int { return rank(a) - rank(b) })
	return offered
}

// Verify returns nil if the host may be trusted with the key that it offered, and
// otherwise an *Error. It records a new key that it accepts.
func (c *Check) Verify(ctx context.Context, peer net.Addr, offered ssh.PublicKey) error {
	address, _ := peer.(*net.TCPAddr)
	if c.pinned == nil && address != nil && address.IP.IsLoopback() && c.host.On("nohostauthenticationforlocalhost") && c.host.Get("hostkeyalias") == "" {
		return nil
	}
	key := offered
	certificate, _ := offered.(*ssh.Certificate)
	if certificate != nil {
		key = certificate.Key
	}
	known := slices.Concat(c.known, c.onPort22)
	if reason := c.rejection(ctx, known, offered, key); reason != "" {
		return c.failure(Rejected, key, "the host's key "+reason)
	}
	if c.pinned != nil {
		if !SameKey(c.pinned, key) {
			return c.failure(Changed, key, "the host's key differs from the one pinned for it")
		}
		return nil
	}
	uncertified := ""
	if certificate != nil {
		err := c.checkCertificate(known, certificate)
		if err == nil {
			return nil
		}
		uncertified = "; its certificate does not count: " + strings.TrimPrefix(err.Error(), "ssh: ")
	}
	if holds(plainKeys(known), key) {
		return c.verifyAddress(address, key)
	}
	if c.accepted != nil && SameKey(c.accepted, key) {
		return nil
	} else if c.accepted != nil {
		return c.failure(Changed, key, "the host's key differs from the one that was accepted for it")
	}
	others := plainKeys(c.known)
	if len(others) == 0 && (!c.acceptNew || c.recordIn == nil) {
		failure := c.failure(Unknown, key, UnknownMessage)
		failure.Detail += uncertified
		return failure
	}
	if len(others) == 0 {
		var err error
		if others, err = c.recordIn.learn(c.name, key, c.host.On("hashknownhosts")); err != nil && c.host.AcceptsNewKeys() {
			c.store.options.Warn("cannot record new host keys: %v", err) // ssh goes on too
		} else if err != nil {
			return &Error{Reason: NotRecorded, Message: "cannot record the host's new key: " + err.Error()}
		}
		if holds(others, key) {
			c.store.announce(c.host.Target, key)
			return nil
		}
	}
	return c.changed(key, others[0])
}

func (c *Check) verifyAddress(address *net.TCPAddr, key ssh.PublicKey) error {
	if !c.host.On("checkhostip") || address == nil || address.IP.IsLoopback() || c.host.Off("stricthostkeychecking") {
		return nil
	}
	if known := plainKeys(c.lookup(c.host.WithPort(address.IP.String()))); len(known) > 0 && !holds(known, key) {
		return c.changed(key, known[0])
	}
	return nil
}

func (c *Check) changed(key ssh.PublicKey, known trustedKey) error {
	failure := c.failure(Changed, key, ChangedMessage)
	failure.OldKeyAt = known.where
	return failure
}

func (c *Check) failure(reason Reason, key ssh.PublicKey, message string) *Error {
	return &Error{Reason: reason, Message: message, KnownAs: c.name, Detail: key.Type() + " " + ssh.FingerprintSHA256(key)}
}

func (c *Check) checkCertificate(known []trustedKey, certificate *ssh.Certificate) error {
	switch {
	case certificate.CertType != ssh.HostCert:
		return errors.New("it is a user's")
	case !holds(marked(known, "@cert-authority"), certificate.SignatureKey):
		return errors.New("no @cert-authority line for the host names its signer")
	case len(c.host.Allowed("casignaturealgorithms", []string{certificate.Signature.Format})) == 0:
		return errors.New("its signature is not among CASignatureAlgorithms")
	}
	return new(ssh.CertChecker).CheckCert(cmp.Or(c.host.Get("hostkeyalias"), c.host.Hostname), certificate)
}

func marked(known []trustedKey, marker string) []trustedKey {
	return slices.DeleteFunc(slices.Clone(known), func(key trustedKey) bool { return key.marker != marker })
}

func plainKeys(known []trustedKey) []trustedKey { return marked(known, "") }

func holds(known []trustedKey, key ssh.PublicKey) bool {
	return slices.ContainsFunc(known, func(each trustedKey) bool { return SameKey(each, key) })
}

// SameKey reports whether a and b are one public key.
func SameKey(a, b ssh.PublicKey) bool { return bytes.Equal(a.Marshal(), b.Marshal()) }
