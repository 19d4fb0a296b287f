// Package vouch reads all the secrets that some hosts may print, so that they are masked. Where one cannot
// be read, it has that host's text withheld.
package vouch

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/sub/sub/fleet/internal/choose"
	"github.com/sub/sub/fleet/internal/config"
	"github.com/sub/sub/fleet/internal/secrets"
	"github.com/sub/sub/internal/mask"
	"github.com/sub/sub/internal/plaintext"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/query"
	"github.com/sub/sub/remote"
)

// CannotMask ends a warning about a secret that could not be read.
const CannotMask = "\nsuch a secret cannot be masked, should a host print it"

// File is an open file that may have given secrets to hosts.
type File struct {
	Config *config.File
	Store  *secrets.Store
	// Vars are the file's own, and All is its whole inventory.
	Vars inventory.Vars
	All  []inventory.Host
	// SecretVars names the vars that came from encrypted files.
	SecretVars []string
	Dialer     *remote.Dialer
	Parallel   int
	// Render renders its steps' and tasks' templates, and returns the marks of the inputs of those that could be.
	Render func(ctx context.Context, hosts []inventory.Host, values secrets.Values) []mask.Mark
}

// Inquiry gathers the doubts about hosts' text: each is a secret that it may hold, and that has not been read.
type Inquiry struct {
	masker secrets.Masker
	warn   func(string)
	asked  bool

	ofAll  string
	byHost map[string]string
}

// New returns an Inquiry without doubts, which teaches the masker all that it reads. If the user has asked
// for the hosts' text, that is shown anyway, so a doubt is a warning too.
func New(masker secrets.Masker, warn func(string), asked bool) *Inquiry {
	return &Inquiry{masker: masker, warn: warn, asked: asked, byHost: map[string]string{}}
}

// MaskerFor returns one that shows a host's quotes, unless there is a doubt about them.
func (q *Inquiry) MaskerFor(host string) secrets.Masker {
	return q.masker.Doubting(cmp.Or(q.ofAll, q.byHost[host]))
}

// MaskerForAll is MaskerFor, for a text that may quote any of the hosts.
func (q *Inquiry) MaskerForAll() secrets.Masker {
	return q.masker.Doubting(cmp.Or(q.ofAll, cmp.Or(slices.Sorted(maps.Values(q.byHost))...)))
}

// DoubtAll has every host's text withheld.
func (q *Inquiry) DoubtAll(why string) { q.ofAll = why }

// Unopened is for a file with secrets that could not be opened.
func (q *Inquiry) Unopened(ctx context.Context, file *config.File, why error) {
	q.DoubtAll(fmt.Sprintf("it may hold a secret of %s, which must open for that to be masked", file.Path))
	if q.asked && ctx.Err() == nil {
		q.warn(why.Error() + "\nits secrets cannot be masked, should a host print one")
	}
}

// Read reads every secret that a file gives some hosts, and works out what its steps make of them. It notes its doubts under the
// names that rename gives. withFacts is false where the secret facts have just been gathered. The caller must look at ctx afterwards.
func (q *Inquiry) Read(ctx context.Context, file File, hosts []inventory.Host, withFacts bool, rename func(string) string) {
	names := file.Config.SecretNames()
	reading, _ := file.Store.Read(ctx, secrets.Request{Names: names, Vars: file.Vars, Hosts: hosts, Parallel: file.Parallel, OnlyToMask: true}) // it fails only with ctx
	if reading.Missing != nil && q.asked {
		q.warn(reading.Missing.Error() + CannotMask)
	}
	for _, host := range hosts {
		if name := reading.Lacking(names, host.Name); name != "" {
			q.byHost[rename(host.Name)] = fmt.Sprintf("it may hold the secret %s of %s, which must be readable to be masked", name, file.Config.Path)
		}
	}
	if file.Config.Provision != nil && len(names)+len(file.SecretVars) > 0 { // what cannot be rendered has its logs withheld
		q.masker.Vouch(file.Render(ctx, hosts, reading.Values)...)
	}
	said := q.learnFromFacts(ctx, file, withFacts)
	for _, host := range hosts {
		if said[host.Name].Err != nil {
			q.byHost[rename(host.Name)] = "it may hold a secret fact, and the host must answer for that to be masked"
		}
	}
}

// learnFromAll returns what the whole inventory says, by name, since one host may print another's secret.
// It is usual for a host to lack a secret fact.
func (q *Inquiry) learnFromAll(ctx context.Context, file File, facts []query.Fact) map[string]query.Answers {
	said := map[string]query.Answers{}
	var silent []string
	for _, answers := range q.masker.Gather(ctx, file.All, facts, secrets.Facts(file.Config.Facts), query.Options{Dialer: file.Dialer, Parallel: file.Parallel}) {
		said[answers.Host.Name] = answers
		if answers.Err != nil {
			silent = append(silent, answers.Host.Name)
		}
	}
	if len(silent) > 0 && ctx.Err() == nil {
		q.warn(fmt.Sprintf("cannot reach %s to read the secret facts\na value that no other host has cannot be masked, should one print it", plaintext.Some(silent, 3)))
	}
	return said
}

// learnFromFacts masks the secret facts, and what the steps' lets make of those and of secret vars, such as
// a part of one. It returns what the hosts said, if it had to ask them.
func (q *Inquiry) learnFromFacts(ctx context.Context, file File, askAnyway bool) (said map[string]query.Answers) {
	lets := file.secretLets()
	readsFacts := func(let choose.Condition) bool { return len(let.Facts) > 0 }
	if askAnyway && len(secrets.Facts(file.Config.Facts)) > 0 || slices.ContainsFunc(lets, readsFacts) {
		said = q.learnFromAll(ctx, file, slices.DeleteFunc(slices.Clone(file.Config.Facts), func(fact query.Fact) bool {
			return !fact.Secret && !slices.ContainsFunc(lets, func(let choose.Condition) bool { return let.Asks(fact.Name) })
		}))
	}
	for _, let := range lets {
		for i := range file.All {
			if result, err := let.Value(file.All, i, said); err == nil {
				q.masker.AddUnlisted(result)
			}
			if !let.Host { // it is the same for each
				break
			}
		}
	}
	return said
}

func (f File) secretLets() (lets []choose.Condition) {
	file := f.Config
	if file.Provision == nil || len(secrets.Facts(file.Facts))+len(f.SecretVars) == 0 {
		return nil
	}
	for _, source := range file.Lets() {
		let, err := choose.Compile(file.FactSchema(), file.Facts, source, false)
		if err == nil && (len(secrets.Facts(let.Facts)) > 0 || slices.ContainsFunc(f.SecretVars, let.NamesVar)) {
			lets = append(lets, let)
		}
	}
	return lets
}
