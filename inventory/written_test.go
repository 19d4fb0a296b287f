package inventory

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/sub/sub/internal/lab"
)

func TestADigestCoversWhatAStepReadsOfAnsiblesFiles(t *testing.T) {
	files := map[string]string{
		"inv/a.ini":                   "[web]\nweb[01:02]:22 own='o 1' ansible_host=addr1\nweb03 own=x1\n[web:vars]\nini = i1\n[tier:children]\nweb\n[db]\ndb1\n",
		"inv/b.yml":                   "all:\n  vars: {top: t1}\n  children:\n    eu:\n      hosts:\n        web01: {yaml: {k: y1}}\n        db1:\n",
		"inv/group_vars/tier.yml":     "parent: p1\nunread: u1 # c1\n",
		"inv/group_vars/db":           "parent: d1\n",
		"inv/host_vars/web01/one.yml": "single: s1\n",
		"play/group_vars/all.json":    `{"play": "b1"}`,
		"play/group_vars/eu/vault":    "$ANSIBLE_VAULT;1.1;AES256\ne1\n",
	}
	digest := func(reads Reads, edit *strings.Replacer) string {
		dir := t.TempDir()
		var written Written
		written.Read([]Stage{FromAnsible{Path: "inv", PlaybookDir: "play"}}, func(start string) map[string]string {
			found := map[string]string{}
			for name, text := range files {
				if rest, below := strings.CutPrefix(name, start+"/"); below {
					found[rest] = lab.Write(t, filepath.Join(dir, name), edit.Replace(text))
				}
			}
			return found
		})
		return written.Digest(reads, "web01")
	}
	names := func(word string) Reads { return Reads{Words: map[string]bool{word: true}} }
	for _, tc := range []struct {
		reads    Reads
		from, to string
		changes  bool
	}{
		{names("own"), "o 1", "o 2", true},
		{names("own"), "x1", "x2", false},
		{names("ini"), "i1", "i2", true},
		{names("top"), "t1", "t2", true},
		{names("yaml"), "y1", "y2", true},
		{names("parent"), "p1", "p2", true},
		{names("parent"), "children]\nweb", "children]\ndb", true},
		{names("parent"), "d1", "d2", false},
		{names("parent"), "u1", "u2", false},
		{names("parent"), "e1", "e2", false},
		{names("parent"), "[db]", "[db]\ndb2", false},
		{names("single"), "s1", "s2", true},
		{names("play"), "b1", "b2", true},
		{names("groups"), "eu:", "us:", true},
		{names("address"), "addr1", "addr2", true},
		{Reads{AllVars: true}, "u1", "u2", true},
		{Reads{AllVars: true}, "c1", "c2", false},
		{Reads{Encrypted: true}, "e1", "e2", true},
		{Reads{AllHosts: true}, "[db]", "[db]\ndb2", true},
		{Reads{AllHosts: true}, "x1", "x2", false},
	} {
		assert.Equal(t, tc.changes, digest(tc.reads, strings.NewReplacer()) != digest(tc.reads, strings.NewReplacer(tc.from, tc.to)), "%v: %q", tc.reads, tc.from)
	}
}
