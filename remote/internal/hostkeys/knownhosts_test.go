package hostkeys

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/sub/sub/internal/lab"
)

func newKey(t testing.TB) (ssh.PublicKey, string) {
	path := filepath.Join(t.TempDir(), "key")
	line := lab.Key(t, path)
	key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(line))
	require.NoError(t, err)
	return key, line
}

func knownHostsOf(text string) *knownHosts {
	file := readKnownHosts(os.DevNull)
	for line := range strings.Lines(text) {
		file.index(line)
	}
	return file
}

func TestWhichLinesAreForAHost(t *testing.T) {
	_, key := newKey(t)
	for hosts, want := range map[string]bool{
		"db": true, "DB": true, "a,db,b": true, "d?": true, "*": true, "*,!web": true, knownhosts.HashHostname("db"): true,
		"db1": false, "[db]:22": false, "!db,*": false, "!web": false, "#db": false, "@other db": false,
		knownhosts.HashHostname("web"): false, "|1|": false, "|1||": false, "|2|a|b": false, "|*": false,
	} {
		assert.Equal(t, want, len(knownHostsOf(hosts+" "+key).lookup("db")) == 1, hosts)
	}
}

func FuzzABadLineHidesNoOther(f *testing.F) {
	key, line := newKey(f)
	for _, seed := range []string{"", "@revoked", "db", "db a b", "|1|=|= a b", ",,! a b", "db " + line[:40], "\xff\x00"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, junk string) {
		assert.True(t, holds(plainKeys(knownHostsOf(junk+"\ndb "+line+"\n"+junk).lookup("db")), key))
	})
}

func TestWritersAppendWholeLines(t *testing.T) {
	key, line := newKey(t)
	path := lab.Write(t, filepath.Join(t.TempDir(), "known_hosts"), "unended "+line)
	var writers sync.WaitGroup
	for i := range 20 {
		writers.Go(func() {
			_, err := readKnownHosts(path).learn(fmt.Sprint("web", i), key, i%2 == 0)
			assert.NoError(t, err)
		})
	}
	writers.Wait()
	file := readKnownHosts(path)
	assert.Equal(t, 21, file.lines)
	assert.Len(t, file.lookup("unended"), 1)
	for i := range 20 {
		assert.Len(t, file.lookup(fmt.Sprint("web", i)), 1)
	}
}

func TestTheFirstKeyLearntForANameStands(t *testing.T) {
	first, _ := newKey(t)
	second, _ := newKey(t)
	file := readKnownHosts(filepath.Join(t.TempDir(), ".ssh", "known_hosts"))
	for _, key := range []ssh.PublicKey{first, second} {
		known, err := file.learn("db", key, false)
		require.NoError(t, err)
		assert.True(t, holds(known, first))
		assert.False(t, holds(known, second))
	}
}

func BenchmarkLookupAmong10000Hashes(b *testing.B) {
	_, key := newKey(b)
	file := knownHostsOf("")
	for i := range 10_000 {
		file.index(knownhosts.HashHostname(fmt.Sprint("web", i)) + " " + key)
	}
	for b.Loop() {
		require.Len(b, file.lookup("web1"), 1)
	}
}
