package hostkeys

import (
	"bytes"
	"context"
	"crypto/rsa"
	"encoding/base64"
	"fmt"
	"os"
	"slices"

	"golang.org/x/crypto/ssh"

	"github.com/sub/sub/internal/local"
	"github.com/sub/sub/remote/internal/sshconfig"
)

// rejection returns why a key is no good, however well it is known.
func (c *Check) rejection(ctx context.Context, known []trustedKey, offered, key ssh.PublicKey) string {
	involved := []ssh.PublicKey{key}
	if certificate, ok := offered.(*ssh.Certificate); ok {
		involved = append(involved, certificate.SignatureKey)
	}
	revoked := marked(known, "@revoked")
	if slices.ContainsFunc(involved, func(each ssh.PublicKey) bool { return holds(revoked, each) }) {
		return "is revoked in known_hosts"
	}
	if plain, ok := key.(ssh.CryptoPublicKey); ok {
		if public, ok := plain.CryptoPublicKey().(*rsa.PublicKey); ok && public.N.BitLen() < c.host.Number("requiredrsasize") {
			return fmt.Sprintf("has %d bits, fewer than RequiredRSASize", public.N.BitLen())
		}
	}
	for _, list := range c.host.Paths("revokedhostkeys") {
		if err := checkRevocationList(ctx, list, offered, involved); err != nil {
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
	listed := fmt.Errorf("it is listed in %s", sshconfig.TidyPath(path))
	if bytes.HasPrefix(list, []byte("SSHKRL\n")) { // only OpenSSH reads its binary format
		query := local.Program(ctx, "ssh-keygen", "-Q", "-f", path, "/dev/stdin")
		query.Stdin = bytes.NewReader(ssh.MarshalAuthorizedKey(offered))
		output, err := query.Output()
		if bytes.Contains(output, []byte("REVOKED")) {
			return listed
		}
		return err
	}
	for _, key := range involved {
		if bytes.Contains(list, base64.StdEncoding.AppendEncode(nil, key.Marshal())) {
			return listed
		}
	}
	return nil
}
