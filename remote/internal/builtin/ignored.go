package builtin

import (
	"strings"

	"github.com/sub/sub/remote/internal/sshconfig"
	"github.com/sub/sub/remote/internal/sshhop"
)

// ignoredOptions lists the options that are set, can decide whether or how a host is
// reached, and that this client does not support.
func ignoredOptions(hop *sshhop.Hop) []string {
	var names []string
	for _, name := range []string{
		"PKCS11Provider", "KnownHostsCommand", "ProxyUseFdpass", "HostbasedAuthentication", "VerifyHostKeyDNS",
		"GSSAPIDelegateCredentials", "GSSAPIKeyExchange", "BindInterface", "RemoteForward",
	} {
		key := strings.ToLower(name)
		if hop.Get(key) != "" && !hop.Off(key) {
			names = append(names, name)
		}
	}
	if hop.On("permitlocalcommand") && hop.Get("localcommand") != "" {
		names = append(names, "LocalCommand")
	}
	if strings.HasPrefix(hop.Get("preferredauthentications"), "gssapi") {
		names = append(names, "PreferredAuthentications gssapi-with-mic")
	}
	return names
}

func (c *Client) warnOfIgnored(hop *sshhop.Hop) {
	for _, name := range ignoredOptions(hop) {
		c.options.Warn(`ssh's option %s is set, and the built-in client ignores it; set client = "openssh" in [ssh] to use it`, name)
	}
	config := hop.Flags.First("-F")
	if c.options.Resolver.SSH == "" && config != "" && config != "none" && config != "/dev/null" {
		c.options.Warn("%s is not read, because there is no ssh on PATH to read it", config)
	}
	if file := hop.Flags.First("-i"); file != "" && !sshconfig.Exists(hop.Path(file)) {
		c.options.Warn("the identity file %s does not exist", file)
	}
}
