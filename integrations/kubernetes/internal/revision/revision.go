// Package revision turns one version of a Fleet, with the Secrets and ConfigMaps that it
// names, into a confined file of package fleet. A Fleet is not trusted.
package revision

import (
	"context"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sub/sub/fleet"
	"github.com/sub/sub/integrations/kubernetes/internal/api"
)

// Revision is a Fleet as it was at one time.
type Revision struct {
	// ID changes when the spec, or an object that it names, does.
	ID       string
	Spec     api.FleetSpec
	Interval time.Duration
	// Mistakes, if there are any, leave the fields below empty.
	Mistakes Mistakes

	File *fleet.File
	// Options has the credentials and the secrets.
	Options fleet.Options
}

// Load reads what a Fleet names from the server, and not from a cache. Only a
// failure to do so is an error.
func Load(ctx context.Context, server client.Reader, object *api.Fleet) (*Revision, error) {
	found, err := fetch(ctx, server, object)
	if err != nil {
		return nil, err
	}
	r := &Revision{ID: found.id, Spec: object.Spec, Options: fleet.Options{Operator: "fleet/" + object.Namespace + "/" + object.Name}}
	c, mistakes := readConfig(r.Spec)
	tree, treeMistakes := found.tree(r.Spec.ConfigMaps)
	r.Mistakes = slices.Concat(r.readSettings(), mistakes, r.readCredentials(found), r.readSecrets(found, c.refs), treeMistakes)
	if len(r.Mistakes) == 0 {
		r.Mistakes = r.loadFile(c, tree)
	}
	return r, nil
}

// intervalIfWrong is how often a Fleet whose interval is a mistake is looked at.
const intervalIfWrong = 5 * time.Minute

func (r *Revision) readSettings() (mistakes Mistakes) {
	for _, field := range r.Spec.Unknown {
		mistakes = append(mistakes, Mistake("spec", field, "see what it may hold: kubectl explain fleet.spec")...)
	}
	var err error
	if r.Interval, err = time.ParseDuration(r.Spec.Interval); err != nil || r.Interval < time.Second {
		r.Interval = intervalIfWrong
		mistakes = append(mistakes, Mistake("spec.interval", "it must be a duration of a second or more, such as 90s, 5m or 24h")...)
	}
	return mistakes
}

func (r *Revision) readCredentials(found contents) Mistakes {
	const field = "spec.credentials.secretName"
	name := r.Spec.Credentials.SecretName
	key, mistakes := found.text(field, secretKey{name, "ssh-privatekey"})
	if mistakes != nil {
		return mistakes
	}
	if _, err := ssh.ParseRawPrivateKey([]byte(key)); err != nil {
		return Mistake(field, "ssh-privatekey in the Secret "+name+" must be a private key without a passphrase: "+err.Error())
	}
	knownHosts, mistakes := found.text(field, secretKey{name, "known_hosts"})
	r.Options.PrivateKeys, r.Options.KnownHosts = [][]byte{[]byte(key)}, []byte(knownHosts)
	if sudo := (secretKey{name, "sudo-password"}); len(found.secrets[name].Data[sudo.key]) > 0 {
		password, wrong := found.text(field, sudo)
		// kubectl's --from-file keeps the end of the line, which no password has.
		r.Options.SudoPassword, mistakes = strings.TrimRight(password, "\r\n"), append(mistakes, wrong...)
	}
	return mistakes
}

func (r *Revision) readSecrets(found contents, refs map[string]secretKey) (mistakes Mistakes) {
	r.Options.Secrets = map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(refs)) {
		value, wrong := found.secret(configField+".secrets."+name, refs[name])
		r.Options.Secrets[name], mistakes = string(value), append(mistakes, wrong...)
	}
	return mistakes
}

func (r *Revision) loadFile(c config, tree fs.FS) Mistakes {
	name := configField
	if r.Spec.File != "" {
		name = path.Clean(r.Spec.File)
		if _, err := fs.Stat(tree, name); err != nil {
			return Mistake(fileField, "none of spec.configMaps has the file "+name)
		}
	}
	file, err := fleet.Load(name, fleet.LoadOptions{Confined: true, FS: tree, Values: c.values, Secrets: slices.Collect(maps.Keys(c.refs))})
	if err != nil {
		return r.Blame(err)
	} else if file.Generation() == "" && len(file.Tests()) == 0 {
		return Mistake(r.Field(), "it has neither provision nor a test, so there is nothing to do")
	}
	r.File = file
	return nil
}
