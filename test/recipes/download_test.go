package recipes

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// offer serves some bytes behind a redirect, and returns the params for them.
func offer(t *testing.T, name string, content []byte) string {
	routes := http.NewServeMux()
	routes.Handle("/"+name, http.RedirectHandler("/blob", http.StatusFound))
	routes.HandleFunc("/blob", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(content) })
	server := httptest.NewServer(routes)
	t.Cleanup(server.Close)
	return fmt.Sprintf(`url = "%s/%s?token=t0ps3cret", sha256 = "%X"`, server.URL, name, sha256.Sum256(content))
}

// archive returns a .tar.gz of another account's, whose files hold their own names and the version.
func archive(t *testing.T, version string, names ...string) []byte {
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	files := tar.NewWriter(zipped)
	require.NoError(t, files.WriteHeader(&tar.Header{Name: "./", Typeflag: tar.TypeDir, Mode: 0o777, Uid: 2003}))
	for _, name := range names {
		require.NoError(t, files.WriteHeader(&tar.Header{Name: "./" + name, Mode: 0o4777, Uid: 2003, Size: int64(len(name + version))}))
		_, err := files.Write([]byte(name + version))
		require.NoError(t, err)
	}
	require.NoError(t, files.Close())
	require.NoError(t, zipped.Close())
	return packed.Bytes()
}

// saved prints the files that the recipe has kept copies of.
const saved = "cat /root/.sub-download/it/originals-*/*"

func TestOnlyVerifiedBytesTakeTheName(t *testing.T) {
	eachShell(t, "download", func(t *testing.T, s *site) {
		s.run("echo old >/srv/tool; chown 2003 /srv/tool; chmod 640 /srv/tool")
		good := offer(t, "tool", []byte("new")) + `, dest = "/srv/tool"`
		s.fails(strings.Replace(good, "/tool?", "/gone?", 1), "cannot fetch gone")
		s.fails(strings.Replace(good, `sha256 = "11`, `sha256 = "00`, 1), "tool has the sha256 11507a")
		assert.Equal(t, "tool old", s.run("cd /srv; ls -A; cat tool"))

		s.applies(good, "download tool to /srv/tool")
		s.applies(good+", executable = true", "make /srv/tool executable")
		assert.Equal(t, "tool 2003 750 new", s.run("cd /srv; ls -A; stat -c '%u %a' tool; cat tool"))
		assert.Equal(t, "old", s.run(saved))
		s.fails(strings.Replace(good, "/tool?", "/tool-2?", 1), "cannot fetch tool-2")
		s.give(good)
		s.host.Write("/srv/tool", "edited")
		assert.Equal(t, []string{"download tool to /srv/tool"}, s.says())
	})
}

func TestAnArchiveReplacesTheLastAndLeavesItsFolderAsItWas(t *testing.T) {
	eachShell(t, "download", func(t *testing.T, s *site) {
		s.run("mkdir -p /srv/app/bin; echo mine >/srv/app/bin/own; chown 2004 /srv/app; chmod 750 /srv/app")
		const plan, rest = "download app.tgz, and unpack it into /srv/app", `, dest = "/srv/app/", unpack = true`
		s.applies(offer(t, "app.tgz", archive(t, "1", "bin/run", "old one", ".hidden", "turns", "was/a/folder"))+rest, plan)
		assert.Equal(t, "2004 750 0 755", s.run("stat -c '%u %a' /srv/app /srv/app/bin/run"))

		second := offer(t, "app.tgz", archive(t, "2", "bin/run", "turns/folder", "was")) + rest
		s.run("cd /srv/app; echo edited >'old one'; touch -d 2001-01-01 'old one'; ln -sf /etc/hosts .hidden; touch was/mine")
		s.fails(second, "has a file in the place of the folder /srv/app/was")
		assert.Equal(t, "bin/run1", s.run("cd /srv/app; cat bin/run; rm was/mine"))
		s.applies(second, plan)
		const listing = "cd /srv; ls -A; cd app; find . -type f ! -name '.sub-*' | sort; cat bin/run"
		assert.Equal(t, "app ./bin/own ./bin/run ./turns/folder ./was bin/run2", s.run(listing))
		assert.Equal(t, "edited /etc/hosts", s.run(saved+"; readlink /root/.sub-download/it/originals-*/.hidden"))

		for _, damage := range []string{"rm /srv/app/bin/run", "sed -i 1s/.*/unfinished/ /srv/app/.sub-download-it"} {
			s.run(damage)
			s.applies(second, plan)
		}
	})
}

func TestAnArchiveThatAnotherStepHasReplacedDrifts(t *testing.T) {
	eachShell(t, "download", func(t *testing.T, s *site) {
		const rest = `, dest = "/srv/app", unpack = true`
		first := offer(t, "a.tgz", archive(t, "1", "run", "README.md")) + rest
		s.applies(first, "download a.tgz, and unpack it into /srv/app")
		for _, c := range []struct {
			file, status string
		}{{"other", "ok"}, {"run", "changed"}} {
			s.give(offer(t, "b.tgz", archive(t, "2", c.file, "README.md")) + rest)
			s.Edit("sub.toml", "name = 'it'", "name = 'renamed'")
			s.Sub(0, "provision")
			s.give(first)
			assert.Equal(t, c.status, s.Statuses(0, "provision"), c.file)
			assert.Equal(t, "run1", s.host.Read("/srv/app/run"))
		}
	})
}

func TestAZipIsUnpackedWithoutItsTopFolder(t *testing.T) {
	var packed bytes.Buffer
	files := zip.NewWriter(&packed)
	_, err := files.Create("a/b")
	require.NoError(t, err)
	require.NoError(t, files.Close())
	eachShell(t, "download", func(t *testing.T, s *site) {
		s.applies(offer(t, "a.zip", packed.Bytes())+`, dest = "new/app", unpack = true, strip = true`, "download a.zip, and unpack it into /root/new/app")
		assert.True(t, s.host.Has("/root/new/app/b"))
		s.fails(offer(t, "two.tgz", archive(t, "1", "a/b", "c/d"))+`, dest = "two", unpack = true, strip = true`, "strip needs an archive with one folder")
		s.fails(offer(t, "none.tgz", archive(t, "1"))+`, dest = "none", unpack = true`, "has no file in it")
	})
}
