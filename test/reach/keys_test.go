package reach

import (
	"fmt"
	"os"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
)

// knowing is a set-up that only differs in known_hosts. In the lines, HOST is
// db's name there, PORT its port, KEY its key and OTHER another.
func knowing(lines ...string) func(*world) {
	return func(w *world) {
		db := w.server("db")
		words := strings.NewReplacer("HOST", knownAs(db), "PORT", fmt.Sprint(db.Port), "KEY", w.HostKey, "BLOB", strings.Fields(w.HostKey)[1], "OTHER", w.key("other"))
		w.know(words.Replace(strings.Join(lines, "\n")))
	}
}

// with adds options for every host to a set-up.
func with(options string, arrange func(*world)) func(*world) {
	return func(w *world) {
		arrange(w)
		w.option("%s", strings.ReplaceAll(options, "DIR", w.op.Dir))
	}
}

func hashed(arrange func(*world)) func(*world) {
	return func(w *world) {
		arrange(w)
		w.run("ssh-keygen", "-H", "-f", w.KnownHosts)
	}
}

// knownOnlyBy gives db a second key, which alone is in known_hosts.
func knownOnlyBy(keygen ...string) func(*world) {
	return func(w *world) {
		key := w.keygen("second", keygen...)
		w.know(knownAs(w.server("db", "HostKey "+w.Path("second"))) + " " + key)
	}
}

var hostKeys = []setUp{
	{"unknown", unknownKey, knowing()},
	{"changed", changedKey, knowing("HOST OTHER")},
	{"old and new", reached, knowing("HOST OTHER", "HOST KEY")},
	{"hashed", reached, hashed(knowing("elsewhere OTHER", "HOST KEY"))},
	{"hashed and changed", changedKey, hashed(knowing("HOST OTHER"))},
	{"in a list of names", reached, knowing("a,HOST,b KEY a comment")},
	{"known on port 22", reached, knowing("127.0.0.1 KEY")},
	{"another on port 22", unknownKey, knowing("127.0.0.1 OTHER")},
	{"known on port 22, and changed on its own", changedKey, knowing("127.0.0.1 KEY", "HOST OTHER")},
	{"known on another port", unknownKey, knowing("[127.0.0.1]:1 KEY")},
	{"known only by its alias", unknownKey, knowing("[db]:PORT KEY", "db KEY")},
	{"wildcards", reached, knowing("[127.0.?.*]:* KEY")},
	{"negation", unknownKey, knowing("[*,!HOST KEY")},
	{"bad lines", reached, knowing("two ran together AAAA", "HOST ssh-ed25519 !", "@what HOST OTHER", "|1|x KEY", "HOST", "\xff\x01", "# HOST OTHER", " \tHOST\tKEY\r")},
	{"a line that mistakes its type", unknownKey, knowing("HOST ssh-rsa BLOB")},
	{"revoked", revokedKey, knowing("HOST KEY", "@revoked * KEY")},
	{"another revoked", reached, knowing("HOST KEY", "@revoked * OTHER")},
	{"known only as an authority", unknownKey, knowing("@cert-authority HOST KEY")},
	{"HostKeyAlias", reached, with("HostKeyAlias Pet", knowing("pet KEY", "HOST OTHER"))},
	{"HostKeyAlias that is unknown", unknownKey, with("HostKeyAlias pet", knowing("HOST KEY"))},
	{"the second of several files", reached, with("UserKnownHostsFile DIR/missing DIR/known_hosts", knowing("HOST KEY"))},
	{"the global file", reached, with("UserKnownHostsFile none\nGlobalKnownHostsFile DIR/known_hosts", knowing("HOST KEY"))},
	{"accept-new", reached, with("StrictHostKeyChecking accept-new", knowing())},
	{"accept-new and changed", changedKey, with("StrictHostKeyChecking accept-new", knowing("HOST OTHER"))},
	{"accept-new with nowhere to write", reached, with("StrictHostKeyChecking accept-new\nUserKnownHostsFile /dev/null/x", knowing())},
	{"accept-new with no file", unknownKey, with("StrictHostKeyChecking no\nUserKnownHostsFile none", knowing())},
	{"checking turned off", reached, with("StrictHostKeyChecking no\nUserKnownHostsFile /dev/null", knowing("HOST OTHER"))},
	{"NoHostAuthenticationForLocalhost", reached, with("NoHostAuthenticationForLocalhost yes", knowing())},
	{"RevokedHostKeys", revokedKey, with("RevokedHostKeys DIR/host_key.pub", knowing("HOST KEY"))},
	{"RevokedHostKeys of others", reached, with("RevokedHostKeys DIR/other.pub", knowing("HOST KEY"))},
	{"a revocation list", revokedKey, with("RevokedHostKeys DIR/list", func(w *world) {
		w.server("db")
		w.run("ssh-keygen", "-k", "-f", "list", "host_key.pub")
	})},
	{"only its RSA key is known", reached, knownOnlyBy("-t", "rsa", "-b", "2048")},
	{"only its ECDSA key is known", reached, knownOnlyBy("-t", "ecdsa", "-b", "384")},
	{"a type that it no longer has", changedKey, func(w *world) { w.know(knownAs(w.server("db")) + " " + w.keygen("old", "-t", "ecdsa")) }},
}

// certified gives db a certificate made with these flags of ssh-keygen. In the
// lines of known_hosts, CA is its signer, and the rest is as for knowing.
func certified(flags string, lines ...string) func(*world) {
	return func(w *world) {
		ca := w.key("ca")
		w.certify("host_key", strings.Fields(flags)...)
		db := w.server("db", "HostCertificate "+w.Path("host_key-cert.pub"))
		w.know(strings.NewReplacer("CA", ca, "HOST", knownAs(db), "KEY", w.HostKey, "OTHER", w.key("other")).Replace(strings.Join(lines, "\n")))
	}
}

var hostCertificates = []setUp{
	{"valid", reached, certified("-h -n 127.0.0.1", "@cert-authority * CA")},
	{"an authority named without the port", reached, certified("-h -n 127.0.0.1", "@cert-authority 127.0.0.* CA")},
	{"beside a stale key", reached, certified("-h -n 127.0.0.1", "HOST OTHER", "@cert-authority * CA")},
	{"for its HostKeyAlias", reached, with("HostKeyAlias pet", certified("-h -n pet", "@cert-authority pet CA"))},
	{"for another name", unknownKey, certified("-h -n db", "@cert-authority * CA")},
	{"expired", unknownKey, certified("-h -n 127.0.0.1 -V 20000101:20010101", "@cert-authority * CA")},
	{"expired, with a known key", reached, certified("-h -n 127.0.0.1 -V 20000101:20010101", "@cert-authority * CA", "HOST KEY")},
	{"by another authority", unknownKey, certified("-h -n 127.0.0.1", "@cert-authority * OTHER")},
	{"by an authority for other hosts", unknownKey, certified("-h -n 127.0.0.1", "@cert-authority *.example.org CA")},
	{"by a revoked authority", revokedKey, certified("-h -n 127.0.0.1", "@cert-authority * CA", "@revoked * CA")},
	{"with no authority known", reached, certified("-h -n 127.0.0.1", "HOST KEY")},
}

func loginBy(keygen ...string) func(*world) {
	return func(w *world) {
		w.server("db")
		w.authorize(w.keygen("mine", keygen...))
		w.identity = w.Path("mine")
	}
}

// userCertificate has db let in only the certificate id-cert.pub, which is then
// moved to the given name.
func userCertificate(name string, flags ...string) func(*world) {
	return func(w *world) {
		w.key("ca")
		w.server("db", "TrustedUserCAKeys "+w.Path("ca.pub"))
		w.authorize()
		w.certify("id", append([]string{"-n", w.me()}, flags...)...)
		require.NoError(w.t, os.Rename(w.Path("id-cert.pub"), w.Path(name)))
	}
}

// inAgent leaves the key that fits only in an agent, after some others.
func inAgent(others int, arrange func(*world)) func(*world) {
	return func(w *world) {
		arrange(w)
		w.op.Env = append(w.op.Env, "SSH_AUTH_SOCK="+w.agent(append(w.strangeKeys(others), w.identity)...))
		require.NoError(w.t, os.Remove(w.identity))
		w.identity = ""
	}
}

func (w *world) strangeKeys(count int) (names []string) {
	for i := range count {
		names = append(names, fmt.Sprint("strange", i))
		w.key(names[i])
	}
	return names
}

func plain(w *world) { w.server("db") }

var logins = []setUp{
	{"the wrong key", refused, func(w *world) { plain(w); w.authorize(w.key("other")) }},
	{"no key", refused, func(w *world) { plain(w); w.identity = "" }},
	{"the last of several", reached, with("IdentityFile DIR/missing\nIdentityFile DIR/known_hosts\nIdentityFile DIR/other", knowing("HOST KEY"))},
	{"RSA", reached, loginBy("-t", "rsa", "-b", "2048")},
	{"ECDSA in PEM", reached, loginBy("-t", "ecdsa", "-m", "PEM")},
	{"ECDSA in PKCS8", reached, loginBy("-t", "ecdsa", "-m", "PKCS8")},
	{"keys turned off", refused, with("PubkeyAuthentication no", plain)},
	{"a key of a type not allowed", refused, with("PubkeyAcceptedAlgorithms rsa-sha2-512", plain)},
	{"two keys required", reached, func(w *world) {
		w.server("db", "AuthenticationMethods publickey,publickey")
		w.authorize(w.key("second"), w.Read("id.pub"))
		w.option("IdentityFile %s", w.Path("second"))
	}},
	{"an encrypted key", locked, func(w *world) { plain(w); w.lockKey() }},
	{"an encrypted key, then a plain one", reached, func(w *world) {
		plain(w)
		w.authorize(w.keygen("locked", "-t", "ed25519", "-a", "1", "-N", passphrase), w.Read("id.pub"))
		w.option("IdentityFile %s", w.Path("locked"))
	}},
	{"an encrypted key that the agent holds", reached, func(w *world) {
		plain(w)
		w.op.Env = append(w.op.Env, "SSH_AUTH_SOCK="+w.agent(w.Identity))
		w.run("ssh-keygen", "-p", "-a", "1", "-N", passphrase, "-f", w.Identity)
	}},
	{"a certificate beside its key", reached, userCertificate("id-cert.pub")},
	{"an expired certificate", refused, userCertificate("id-cert.pub", "-V", "20000101:20010101")},
	{"CertificateFile", reached, with("CertificateFile DIR/signed", userCertificate("signed"))},
	{"a certificate as an IdentityFile", reached, with("IdentityFile DIR/signed-cert.pub", userCertificate("signed-cert.pub"))},
	{"a certificate in the agent", reached, inAgent(0, userCertificate("id-cert.pub"))},
	{"a certificate for the agent's key", reached, with("CertificateFile DIR/signed", inAgent(0, userCertificate("signed")))},
	{"an agent", reached, inAgent(3, plain)},
	{"RSA in an agent", reached, inAgent(0, loginBy("-t", "rsa", "-b", "2048"))},
	{"an agent with too many keys", refused, inAgent(8, plain)},
	{"one of an agent's many, chosen by its public half", reached, with("IdentityFile DIR/id.pub\nIdentitiesOnly yes", inAgent(8, plain))},
	{"IdentitiesOnly", refused, with("IdentitiesOnly yes", inAgent(0, plain))},
	{"IdentityAgent none", refused, with("IdentityAgent none", inAgent(0, plain))},
	{"IdentityAgent", reached, func(w *world) {
		plain(w)
		w.option("IdentityAgent %s", w.agent(w.Identity))
		w.identity = ""
	}},
	{"IdentityAgent in a variable", reached, func(w *world) {
		plain(w)
		w.op.Env = append(w.op.Env, "MINE="+w.agent(w.Identity))
		w.option("IdentityAgent $MINE")
		w.identity = ""
	}},
	{"a dead agent", reached, func(w *world) { plain(w); w.op.Env = append(w.op.Env, "SSH_AUTH_SOCK="+w.Path("gone")) }},
	{"a banner", reached, func(w *world) { w.server("db", "Banner "+w.Write("banner", "Permission denied (to most)\n")) }},
}

const passphrase = "open sesame"

// lockKey makes an encrypted key the only one.
func (w *world) lockKey(keygen ...string) {
	w.authorize(w.keygen("locked", append([]string{"-t", "ed25519", "-a", "1", "-N", passphrase}, keygen...)...))
	w.identity = w.Path("locked")
}

func serving(config ...string) func(*world) {
	return func(w *world) { w.server("db", config...) }
}

func onlySHA1(w *world) {
	key := w.keygen("rsa", "-t", "rsa", "-b", "2048")
	db := w.alias("db", w.Start(lab.Options{Config: "HostKeyAlgorithms ssh-rsa\nHostKey " + w.Path("rsa")}))
	w.know(knownAs(db) + " " + key)
}

var algorithms = []setUp{
	{"CTR and a MAC", reached, serving("Ciphers aes256-ctr", "MACs hmac-sha2-512")},
	{"the old name of Curve25519", reached, serving("KexAlgorithms curve25519-sha256@libssh.org")},
	{"a large group", reached, serving("KexAlgorithms diffie-hellman-group16-sha512")},
	{"a weak cipher", noAgreement, serving("Ciphers aes128-cbc")},
	{"a weak cipher, allowed", reached, with("Ciphers +aes128-cbc", serving("Ciphers aes128-cbc"))},
	{"a weak exchange", noAgreement, serving("KexAlgorithms diffie-hellman-group14-sha1")},
	{"a weak exchange, allowed", reached, with("KexAlgorithms +diffie-hellman-group14-sha1", serving("KexAlgorithms diffie-hellman-group14-sha1"))},
	{"a cipher that the config forbids", noAgreement, with("Ciphers -aes256-ctr", serving("Ciphers aes256-ctr"))},
	{"only an exchange that the server lacks", noAgreement, with("KexAlgorithms diffie-hellman-group18-sha512", serving("KexAlgorithms curve25519-sha256"))},
	{"a MAC that the cipher does not need", reached, with("MACs umac-128@openssh.com", plain)},
	{"only a MAC that the server lacks", noAgreement, with("MACs umac-128@openssh.com", serving("Ciphers aes256-ctr", "MACs hmac-sha2-256"))},
	{"a host key signed with SHA-1", noAgreement, with("HostKeyAlgorithms -ssh-rsa", onlySHA1)}, // the default since 8.8
	{"a host key signed with SHA-1, allowed", reached, with("HostKeyAlgorithms +ssh-rsa", onlySHA1)},
	{"frequent new session keys", reached, func(w *world) {
		w.server("db", "RekeyLimit 16K")
		w.facts = `fact = "yes | head -n 30000 >&2; echo reached"`
	}},
}
