package revision

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"testing/fstest"

	"github.com/sub/sub/integrations/kubernetes/internal/api"
	"github.com/sub/sub/internal/shortsum"
)

// identify returns the ID, which follows only what hosts are given: the config, the files and the secrets' values.
// With secrets, the SSH key keys the digest, so that whoever may read a Fleet cannot try passwords against it.
func (r *Revision) identify(c config, tree fstest.MapFS) string {
	var key []byte
	if len(r.Options.Secrets) > 0 && len(r.Options.PrivateKeys) > 0 {
		key = r.Options.PrivateKeys[0]
	}
	files := map[string][]byte{}
	for name, file := range tree {
		files[name] = file.Data
	}
	sum := hmac.New(sha256.New, key)
	_ = json.NewEncoder(sum).Encode(c.values) // which came from JSON
	fmt.Fprintf(sum, "%q %q %q", r.Spec.File, files, r.Options.Secrets)
	return fmt.Sprintf("%.8x", sum.Sum(nil))
}

// versionOf goes by resource versions. That of an input which is missing is "". The first
// release gave it to the status as the revision's id, so it must stay as it is.
func versionOf(object *api.Fleet, versions []string) string {
	return shortsum.Of(fmt.Sprintf("%s %d %q", object.UID, object.Generation, versions), 12)
}

// SameAs reports whether two revisions of a Fleet differ only in labels and annotations that mean nothing to it.
func (r *Revision) SameAs(other *Revision) bool {
	return r.ID != "" && r.ID == other.ID && r.Generation == other.Generation && login(r) == login(other)
}

func login(r *Revision) string {
	return fmt.Sprintf("%q %q %q", r.Options.PrivateKeys, r.Options.KnownHosts, r.Options.SudoPassword)
}
