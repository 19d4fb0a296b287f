package builtin

import (
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/sub/sub/remote/internal/hosterr"
	"github.com/sub/sub/remote/internal/sshhop"
)

// chooseAlgorithms keeps x/crypto's order, which puts the fastest first, and offers
// a weak algorithm only where ssh's config lists it.
func chooseAlgorithms(hop *sshhop.Hop) (ssh.Config, error) {
	strong, weak := ssh.SupportedAlgorithms(), ssh.InsecureAlgorithms()
	choose := func(key string, strong, weak []string) []string {
		listed := strings.Split(hop.Get(key), ",")
		return append(hop.Allowed(key, strong), slices.DeleteFunc(weak, func(name string) bool { return !slices.Contains(listed, name) })...)
	}
	config := ssh.Config{
		KeyExchanges: choose("kexalgorithms", strong.KeyExchanges, append(weak.KeyExchanges, "curve25519-sha256@libssh.org")),
		Ciphers:      choose("ciphers", strong.Ciphers, weak.Ciphers),
		MACs:         choose("macs", strong.MACs, weak.MACs),
	}
	// An older ssh leaves ML-KEM out because it lacks it, not because anyone chose to.
	if !slices.Contains(config.KeyExchanges, ssh.KeyExchangeMLKEM768X25519) && hop.AllowsMLKEM {
		config.KeyExchanges = append(config.KeyExchanges, ssh.KeyExchangeMLKEM768X25519)
	}
	// x/crypto would replace an empty list with its defaults.
	if len(config.MACs) == 0 {
		config.Ciphers = slices.DeleteFunc(config.Ciphers, needsMAC)
	}
	switch {
	case len(config.KeyExchanges) == 0:
		return config, &hosterr.Error{Cause: hosterr.NoAgreement, Message: "the built-in client has none of the config's KexAlgorithms"}
	case len(config.Ciphers) == 0:
		return config, &hosterr.Error{Cause: hosterr.NoAgreement, Message: "the built-in client has none of the config's Ciphers, or none of its MACs"}
	}
	return config, nil
}

func needsMAC(cipher string) bool {
	return !strings.Contains(cipher, "-gcm@") && cipher != ssh.CipherChaCha20Poly1305
}
