package lockfile_test

import (
	"crypto/sha256"
	"encoding/hex"
	"testing"

	"github.com/stretchr/testify/assert"

	lf "github.com/sub/sub/lockfile"
)

var (
	motd = lf.File{Source: "aa", Dest: "/etc/motd", Mode: 0o644}
	key  = lf.File{Source: "bb", Dest: "/etc/key", Mode: 0o600, Owner: "www", Group: "adm", Template: true}
)

// Hosts hold these for years. They were computed from docs/internals/ledger.md with
// sha256sum, and may never change within format 1.
func TestGoldenChecksums(t *testing.T) {
	assert.Equal(t, "f2ee332d59a860632d1eac3fa9e11a74bbc170267b7086458e51f8ae6593d4fe", lf.Checksum("apt-get install -y curl", "", nil))
	assert.Equal(t, "7c73c42023edb194210630053bbdab81bfe5d79a58c26a8755ecbe19dd1fac1c", lf.Checksum("print('é')", "python3 -u", nil))
	assert.Equal(t, "1404e2126c282f2fd202ef1ac89c8afcb39a626ad01868225ed6a20205848810", lf.Checksum("", "", []lf.File{motd, key}))
	assert.Equal(t, "0639b2e9c08b624af2606c1563dae5c444d29aab55cf15b3d776602b4d940ae3", lf.Inputs{}.Digest())
	assert.Equal(t, "a1050f101d02bfa74742b407c9dfa58d654b22cfdb4e32c94f503d74050025ce", lf.Inputs{
		Rendered: map[string]string{"/etc/key": "cc"}, Secrets: map[string]string{"pw": "x"}, Vars: map[string]string{"b": "2", "a": "1"},
	}.Digest())
}

func TestConditionsCountOnlyWhereThereAreSome(t *testing.T) {
	assert.Equal(t, "ab", lf.Conditions{Let: map[string]string{}}.Extend("ab"))
	framed := sha256.Sum256([]byte("17:sub conditions v12:ab1:w4:true1:a1:x1:b1:y"))
	assert.Equal(t, hex.EncodeToString(framed[:]), lf.Conditions{When: " w\r\n", Let: map[string]string{"b": "y", "a": "x "}, Fleet: true}.Extend("ab"))
}

func TestSettingsCountOnlyWhereThereAreSome(t *testing.T) {
	assert.Equal(t, "ab", lf.Settings{}.Extend("ab"))
	framed := sha256.Sum256([]byte("15:sub settings v12:ab7:each /a0:6:with b1:x"))
	assert.Equal(t, hex.EncodeToString(framed[:]), lf.Settings{"with b": "x", "each /a": ""}.Extend("ab"))
}

func TestWhatAChecksumIgnores(t *testing.T) {
	assert.Equal(t, sum("a\nb"), sum("\r\n  a\r\nb\t\r\n"))
	assert.Equal(t, lf.Checksum("", "", []lf.File{motd, key}), lf.Checksum("", "", []lf.File{key, motd}))
}

func TestEveryPartCounts(t *testing.T) {
	sums := map[string]bool{}
	for _, checksum := range []string{
		sum(""), sum("ab"), sum("a b"), sum("a  b"), lf.Checksum("a", "b", nil), lf.Checksum("", "ab", nil),
		lf.Inputs{Vars: map[string]string{"a": "b"}}.Digest(), lf.Inputs{Vars: map[string]string{"ab": ""}}.Digest(),
		lf.Inputs{Secrets: map[string]string{"a": "b"}}.Digest(), lf.Inputs{Rendered: map[string]string{"a": "b"}}.Digest(),
	} {
		assert.NotContains(t, sums, checksum)
		sums[checksum] = true
	}
	for _, file := range []lf.File{{}, {Source: "x"}, {Dest: "x"}, {Mode: 1}, {Owner: "x"}, {Group: "x"}, {Template: true}} {
		checksum := lf.Checksum("", "", []lf.File{file})
		assert.NotContains(t, sums, checksum, "%+v", file)
		sums[checksum] = true
	}
}
