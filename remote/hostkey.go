package remote

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rsa"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
)

// hostKeyAlgorithms is in OpenSSH's order of preference.
var hostKeyAlgorithms = []string{
	ssh.CertAlgoED25519v01, ssh.CertAlgoECDSA256v01, ssh.CertAlgoECDSA384v01, ssh.CertAlgoECDSA521v01,
	ssh.CertAlgoRSASHA512v01, ssh.CertAlgoRSASHA256v01,
	ssh.KeyAlgoED25519, ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA521,
	ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256,
}

const (
	keyUnknown = "the host's key is not in known_hosts"
	keyChanged = "the host's key differs from the one in known_hosts"
)

// hostKeyCheck decides, as OpenSSH would, whether one host is who it claims.
type hostKeyCheck struct {
	*settings
	files     []*knownHosts
	learnInto *knownHosts // nil without a UserKnownHostsFile
	acceptNew bool
	memory    *memoryKeys
	pinned    ssh.PublicKey
	name      string // as known_hosts spells it
	known     []trustedKey
	// onPort22 is accepted, as by OpenSSH, for a port of which nothing is known.
	onPort22 []trustedKey
	warn     func(format string, args ...any)
}

func (c *builtin) newHostKeyCheck(hop *settings) *hostKeyCheck {
	check := &hostKeyCheck{settings: hop, acceptNew: c.options.AcceptNew || hop.acceptsNewKeys(), warn: c.warnOnce}
	users := hop.paths("userknownhostsfile")
	for _, path := range slices.Concat(users, hop.paths("globalknownhostsfile")) {
		check.files = append(check.files, c.knownHosts.get(path, func() *knownHosts { return readKnownHosts(path) }))
	}
	if len(users) > 0 {
		check.learnInto = check.files[0]
	}
	check.memory, check.pinned = c.memory, c.memory.pinned[hop.target]
	check.files = append(check.files, c.memory.given)
	if c.options.OnNewKey != nil {
		check.learnInto = c.memory.learnt
	}
	check.name = hop.knownAs()
	check.known = check.lookup(check.name)
	if check.name != hop.hostname && hop.get("hostkeyalias") == "" && len(plainKeys(check.known)) == 0 {
		check.onPort22 = check.lookup(hop.hostname)
	}
	return check
}

func (s *settings) acceptsNewKeys() bool {
	return s.off("stricthostkeychecking") || s.get("stricthostkeychecking") == "accept-new"
}

func (s *settings) knownAs() string {
	return strings.ToLower(cmp.Or(s.get("hostkeyalias"), s.withPort(s.hostname)))
}

func (s *settings) withPort(host string) string {
	if port := s.get("port"); port != "22" {
		return "[" + host + "]:" + port
	}
	return host
}

func (c *hostKeyCheck) lookup(name string) []trustedKey {
	var known []trustedKey
	for _, file := range c.files {
		known = append(known, file.lookup(name)...)
	}
	return known
}

// algorithms puts first the key types that are known for the host. Otherwise
// the server would choose another, and a known host would look changed.
func (c *hostKeyCheck) algorithms() []string {
	offered := hostKeyAlgorithms
	if slices.Contains(strings.Split(c.get("hostkeyalgorithms"), ","), ssh.KeyAlgoRSA) {
		offered = append(slices.Clone(offered), ssh.KeyAlgoRSA)
	}
	offered = slices.Clone(c.allowed("hostkeyalgorithms", offered))
	known := slices.Concat(c.known, c.onPort22)
	if c.pinned != nil {
		known = []trustedKey{{PublicKey: c.pinned}}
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

func (c *hostKeyCheck) verify(ctx context.Context, peer net.Addr, offered ssh.PublicKey) error {
	address, _ := peer.(*net.TCPAddr)
	if c.pinned == nil && address != nil && address.IP.IsLoopback() && c.on("nohostauthenticationforlocalhost") && c.get("hostkeyalias") == "" {
		return nil
	}
	key := offered
	certificate, _ := offered.(*ssh.Certificate)
	if certificate != nil {
		key = certificate.Key
	}
	known := slices.Concat(c.known, c.onPort22)
	if reason := c.rejection(ctx, known, offered, key); reason != "" {
		return c.failure(RejectedKey, key, "the host's key "+reason)
	}
	if c.pinned != nil {
		if !sameKey(c.pinned, key) {
			return c.failure(ChangedKey, key, "the host's key differs from the one pinned for it")
		}
		return nil
	}
	uncertified := ""
	if certificate != nil {
		err := c.checkCertificate(known, certificate)
		if err == nil {
			return nil
		}
		uncertified = "; its certificate does not count: " + plainly(err)
	}
	if holds(plainKeys(known), key) {
		return c.verifyAddress(address, key)
	}
	others := plainKeys(c.known)
	if len(others) == 0 && (!c.acceptNew || c.learnInto == nil) {
		failure := c.failure(UnknownKey, key, keyUnknown)
		failure.Detail += uncertified
		return failure
	}
	if len(others) == 0 {
		var err error
		if others, err = c.learnInto.learn(c.name, key, c.on("hashknownhosts")); err != nil && c.acceptsNewKeys() {
			c.warn("cannot record new host keys: %v", err) // ssh goes on too
		} else if err != nil {
			return &Error{Cause: BadConfig, Message: "cannot record the host's new key: " + err.Error()}
		}
		if holds(others, key) {
			c.memory.announce(c.target, key)
			return nil
		}
	}
	return c.changed(key, others[0])
}

func (c *hostKeyCheck) verifyAddress(address *net.TCPAddr, key ssh.PublicKey) error {
	if !c.on("checkhostip") || address == nil || address.IP.IsLoopback() || c.off("stricthostkeychecking") {
		return nil
	}
	if known := plainKeys(c.lookup(c.withPort(address.IP.String()))); len(known) > 0 && !holds(known, key) {
		return c.changed(key, known[0])
	}
	return nil
}

func (c *hostKeyCheck) changed(key ssh.PublicKey, known trustedKey) error {
	if known.where == "" {
		return c.failure(ChangedKey, key, keyChanged)
	}
	return c.knownAt(known.where, c.failure(ChangedKey, key, keyChanged))
}

// knownAt adds to a failure the FILE:LINE of the key that was expected.
func (s *settings) knownAt(where string, failure *Error) *Error {
	failure.Detail += "; the old key is at " + where
	if end := strings.LastIndexByte(where, ':'); end > 0 {
		failure.KnownIn = s.path(escapeTokens(where[:end]))
	}
	return failure
}

func (c *hostKeyCheck) failure(cause Cause, key ssh.PublicKey, message string) *Error {
	return &Error{Cause: cause, Message: message, KnownAs: c.name, Detail: key.Type() + " " + ssh.FingerprintSHA256(key)}
}

func (c *hostKeyCheck) checkCertificate(known []trustedKey, certificate *ssh.Certificate) error {
	switch {
	case certificate.CertType != ssh.HostCert:
		return errors.New("it is a user's")
	case !holds(marked(known, "@cert-authority"), certificate.SignatureKey):
		return errors.New("no @cert-authority line for the host names its signer")
	case len(c.allowed("casignaturealgorithms", []string{certificate.Signature.Format})) == 0:
		return errors.New("its signature is not among CASignatureAlgorithms")
	}
	return new(ssh.CertChecker).CheckCert(cmp.Or(c.get("hostkeyalias"), c.hostname), certificate)
}

// rejection returns why a key is no good, however well it is known.
func (c *hostKeyCheck) rejection(ctx context.Context, known []trustedKey, offered, key ssh.PublicKey) string {
	involved := []ssh.PublicKey{key}
	if certificate, ok := offered.(*ssh.Certificate); ok {
		involved = append(involved, certificate.SignatureKey)
	}
	revoked := marked(known, "@revoked")
	if slices.ContainsFunc(involved, func(each ssh.PublicKey) bool { return holds(revoked, each) }) {
		return "is revoked in known_hosts"
	}
	if plain, ok := key.(ssh.CryptoPublicKey); ok {
		if public, ok := plain.CryptoPublicKey().(*rsa.PublicKey); ok && public.N.BitLen() < c.number("requiredrsasize") {
			return fmt.Sprintf("has %d bits, fewer than RequiredRSASize", public.N.BitLen())
		}
	}
	if list := c.get("revokedhostkeys"); list != "" {
		if err := checkRevocationList(ctx, c.path(list), offered, involved); err != nil {
			return "does not pass RevokedHostKeys: " + err.Error()
		}
	}
	return ""
}

func checkRevocationList(ctx context.Context, path string, offered ssh.PublicKey, involved []ssh.PublicKey) error {
	list, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	listed := fmt.Errorf("it is listed in %s", tidyPath(path))
	if bytes.HasPrefix(list, []byte("SSHKRL\n")) { // only OpenSSH reads its binary format
		query := exec.CommandContext(ctx, "ssh-keygen", "-Q", "-f", path, "/dev/stdin")
		query.Stdin = bytes.NewReader(ssh.MarshalAuthorizedKey(offered))
		output, err := query.Output()
		if bytes.Contains(output, []byte("REVOKED")) {
			return listed
		}
		return err
	}
	for _, key := range involved {
		if bytes.Contains(list, bytes.Fields(ssh.MarshalAuthorizedKey(key))[1]) {
			return listed
		}
	}
	return nil
}

func marked(known []trustedKey, marker string) []trustedKey {
	return slices.DeleteFunc(slices.Clone(known), func(key trustedKey) bool { return key.marker != marker })
}

func plainKeys(known []trustedKey) []trustedKey { return marked(known, "") }

func holds(known []trustedKey, key ssh.PublicKey) bool {
	return slices.ContainsFunc(known, func(each trustedKey) bool { return sameKey(each, key) })
}

func sameKey(a, b ssh.PublicKey) bool { return bytes.Equal(a.Marshal(), b.Marshal()) }
