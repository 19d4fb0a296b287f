package sshtest_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/internal/sshtest"
)

func TestOnlyTheFleetsOwnKeyGetsIn(t *testing.T) {
	dir := t.TempDir()
	fleet, err := sshtest.Start(dir, "192.0.2.1:22")
	require.NoError(t, err)
	defer fleet.Close()
	host := fleet.Hosts[0]
	assert.Regexp(t, `^127\.0\.0\.1:`, host.Address, "no name moves a host off loopback")

	known, err := knownhosts.New(fleet.KnownHosts)
	require.NoError(t, err)
	logIn := func(keyFile string) error {
		text, err := os.ReadFile(keyFile)
		require.NoError(t, err)
		key, err := ssh.ParsePrivateKey(text)
		require.NoError(t, err)
		client, err := ssh.Dial("tcp", host.Address, &ssh.ClientConfig{HostKeyCallback: known, Auth: []ssh.AuthMethod{ssh.PublicKeys(key), ssh.Password("")}})
		if err != nil {
			return err
		}
		return client.Close()
	}
	stranger := filepath.Join(dir, "stranger")
	lab.Key(t, stranger)
	assert.ErrorContains(t, logIn(stranger), "unable to authenticate")
	assert.NoError(t, logIn(fleet.Identity))
}
