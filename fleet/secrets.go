package fleet

import (
	"context"
	"maps"
	"os"
	"slices"

	"github.com/sub/sub/fleet/internal/compile"
	"github.com/sub/sub/fleet/internal/config"
	"github.com/sub/sub/fleet/internal/secrets"
	"github.com/sub/sub/fleet/internal/spool"
	"github.com/sub/sub/fleet/internal/vouch"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/local"
	"github.com/sub/sub/internal/mask"
	"github.com/sub/sub/internal/option"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/provision"
	"github.com/sub/sub/query"
)

// secrecy is what an operation needs of the secrets.
type secrecy int

const (
	secretsToMask secrecy = iota // a host may print one; but one that is missing stops nothing
	allSecrets
	noSecrets
)

// lastStep returns the step at which an operation stops, or "".
func lastStep(operation Operation) string {
	if partial, ok := operation.(interface{ lastStep() string }); ok {
		return partial.lastStep()
	}
	return ""
}

// forgoesSecrets reports whether an operation does without secrets that the file, or one that it requires, has.
func (f *File) forgoesSecrets(operation Operation) bool {
	return operation.secrecy() == noSecrets && f.hasSecrets()
}

func (f *File) hasSecrets() bool {
	return len(f.config.SecretNames())+len(secrets.Facts(f.config.Facts)) > 0 || slices.ContainsFunc(f.required, (*File).hasSecrets)
}

// newMasker hides the given secrets, and those in the environment, which any local
// command may print.
func newMasker(files []*File, given map[string]string) secrets.Masker {
	var all []*config.File
	for _, f := range files {
		for _, file := range append(slices.Clip(f.config.Required), f.config) {
			all = append(append(all, file), file.Lenders...)
		}
	}
	known := slices.Collect(maps.Values(given))
	for _, file := range all {
		known = append(known, file.SecretsAtHand()...)
	}
	m := secrets.NewMasker(known, maskInputError)
	if slices.ContainsFunc(files, (*File).hasSecrets) {
		m.Doubt = "it may hold secrets, which have not been read"
	}
	for _, file := range all {
		names, paths := file.OwnNames()
		m.Spare(names...)
		m.SparePaths(paths...)
	}
	if !files[0].confined {
		m.AddUnlisted(os.Getenv(local.SudoPasswordVariable))
	}
	return m
}

// readSecrets reads those of the steps up to through, or of all for "". Per-host ones
// are read only for the hosts that the call has by then.
func (c *call) readSecrets(ctx context.Context, need secrecy, through string) error {
	if c.noSecrets || need == noSecrets {
		return nil
	}
	ctx, cancel := c.untilStopped(ctx)
	defer cancel()
	names := c.file.config.SecretsThrough(through)
	if need == secretsToMask {
		names = c.file.config.SecretNames()
	}
	names = slices.DeleteFunc(names, func(name string) bool { return slices.Contains(c.options.Unknown.Secrets, name) })
	reading, err := c.store.Read(ctx, secrets.Request{Names: names, Vars: c.scope.Vars(), Hosts: c.hosts, Parallel: c.parallel(), OnlyToMask: need == secretsToMask})
	if err != nil {
		return err
	}
	c.secrets = reading.Values
	if reading.Missing != nil && need == allSecrets {
		return inputError(reading.Missing)
	} else if reading.Missing != nil {
		c.warn(reading.Missing.Error() + vouch.CannotMask)
	}
	return nil
}

// readSecretsForStages reads, only to mask them, the secrets of an estate's file whose stages run commands, which may print one.
// One that is missing stops nothing yet, since the file may turn out to have no chosen host.
func (f *openFile) readSecretsForStages(ctx context.Context) error {
	file, next := f.file.config, f.options.For
	if next == nil || next.secrecy() == noSecrets || !slices.ContainsFunc(file.Collect, inventory.RunsLocalCommands) {
		return nil
	}
	_, err := f.store.Read(ctx, secrets.Request{Names: file.SecretNames(), Vars: f.scope.Vars(), OnlyToMask: true})
	return err
}

// learnSecretVar is called only while the file is being opened.
func (f *openFile) learnSecretVar(name string, value any) {
	f.masker.AddUnlisted(value)
	f.addSecretVars(name)
}

func (f *openFile) addSecretVars(names ...string) {
	for _, name := range names {
		if !slices.Contains(f.secretVars, name) {
			f.secretVars = append(f.secretVars, name)
		}
	}
}

// stepInputs returns what an engine is to know of secrets and of the fleet.
func (c *call) stepInputs(ctx context.Context, through string) provision.Inputs {
	file := c.file.config
	inputs := provision.Inputs{Secrets: c.secrets.Shared, HostSecrets: c.secrets.ByHost, SecretVars: c.secretVars, NoSecrets: c.noSecrets, Names: c.found.Names, Done: ctx.Done()}
	inputs.Unknown, inputs.Hidden = c.options.Unknown, c.options.Hidden
	inputs.FileHasSecrets, inputs.ListsSecrets = c.file.hasSecrets(), file.ListsSecrets
	inputs.HoldsSecret, inputs.OnSecret = c.masker.Holds, func(text string) { c.masker.AddUnlisted(text) }
	if c.noSecrets { // a var's source may be a secret's too, and nothing would mask it
		inputs.SecretVars = slices.Concat(c.secretVars, file.SourcedVars())
	} else if len(file.SecretsThrough(through)) < len(file.SecretNames()) {
		inputs.MaybeSecretVars = file.SourcedVars()
	}
	if c.hostPatterns == nil {
		inputs.Fleet = c.all
	}
	return inputs
}

// otherSecrets returns the steps with secrets that a run up to through leaves out: the file's own, its tasks' and its required files'.
func (c *call) otherSecrets(through string) []provision.OtherSecrets {
	all := []provision.OtherSecrets{{Spec: *c.file.config.Provision, Steps: c.file.config.SecretStepsBeyond(through)}}
	for _, required := range c.required {
		file := required.file.config
		all = append(all, provision.OtherSecrets{Spec: *file.Provision, Dialer: c.otherLogin(required), Steps: file.SecretSteps()})
	}
	return slices.DeleteFunc(all, func(file provision.OtherSecrets) bool { return len(file.Steps) == 0 })
}

// secretFacts returns those that the call may read.
func (c *call) secretFacts() []query.Fact {
	if c.noSecrets {
		return nil
	}
	return secrets.Facts(c.file.config.Facts)
}

// vouch comes before sub quotes hosts of its own accord. It reads every secret that this file and its
// required ones give those hosts, whichever steps the call runs, and works out what the steps make of them.
func (c *call) vouch(ctx context.Context, hosts []inventory.Host) *vouch.Inquiry {
	return c.inquire(ctx, hosts, inquiryOptions{withFacts: true})
}

// learnSecrets is vouch for text that the user has asked for, and that has yet to come. Stop ends it.
func (c *call) learnSecrets(ctx context.Context) {
	ctx, cancel := c.untilStopped(ctx)
	defer cancel()
	c.inquire(ctx, c.hosts, inquiryOptions{asked: true, withFacts: true})
}

// inquiryOptions says how hosts are vouched for. See vouch.New and Inquiry.Read.
type inquiryOptions struct{ asked, withFacts bool }

func (c *call) inquire(ctx context.Context, hosts []inventory.Host, how inquiryOptions) *vouch.Inquiry {
	found := vouch.New(c.masker, c.warn, how.asked)
	switch {
	case len(hosts) == 0:
		return found
	case c.noSecrets:
		found.DoubtAll("the secrets have not been read; to see it, run without " + string(option.NoSecrets))
		return found
	}
	found.Read(ctx, c.toVouchFor(), hosts, how.withFacts, func(name string) string { return name })
	for _, part := range c.otherFilesWithSecrets(ctx, hosts, found) {
		found.Read(ctx, part.toVouchFor(), part.hosts, true, c.nameOf(part))
	}
	if ctx.Err() != nil && c.masker.Doubt != "" {
		found.DoubtAll("the secrets have not all been read")
	}
	return found
}

// otherFilesWithSecrets returns a call on these hosts for each required file, or other file of the estate, that may give them secrets.
func (c *call) otherFilesWithSecrets(ctx context.Context, hosts []inventory.Host, found *vouch.Inquiry) (parts []*call) {
	if c.member != nil {
		return c.member.siblingsOn(hosts)
	}
	root, wanted := c.root(), map[string]bool{}
	for _, host := range hosts {
		wanted[c.rootName(host.Name)] = true
	}
	for _, reached := range root.required {
		file := reached.file.config
		if reached.file.config.ID == c.file.config.ID || len(file.SecretNames())+len(secrets.Facts(file.Facts)) == 0 && !file.MayHaveVault() {
			continue
		}
		opened, err := root.opened.file(ctx, root, reached, noSecrets)
		if err != nil {
			found.Unopened(ctx, file, err)
			continue
		}
		part := &call{openFile: opened}
		part.actOn(func(name string) bool { return wanted[name] })
		parts = append(parts, part)
	}
	return parts
}

// nameOf returns what translates another file's name for a host into this one's.
func (c *call) nameOf(other *call) func(string) string {
	if c.member != nil {
		return func(name string) string { return c.member.Name(other.member.Server(name)) }
	}
	own := map[string]string{}
	for _, host := range c.all {
		own[c.rootName(host.Name)] = host.Name
	}
	return func(name string) string { return own[other.rootName(name)] }
}

func (f *openFile) toVouchFor() vouch.File {
	return vouch.File{Config: f.file.config, Store: f.store, Vars: f.scope.Vars(), All: f.all, SecretVars: f.secretVars, Dialer: f.dialer, Parallel: f.parallel(), Render: f.inputMarks}
}

func (f *openFile) inputMarks(ctx context.Context, hosts []inventory.Host, values secrets.Values) (marks []mask.Mark) {
	for _, view := range f.views() {
		rendering := &call{openFile: view, selection: selection{hosts: hosts}, secrets: values}
		if engine, err := rendering.quietEngine(ctx, compile.Kind{}, ""); err == nil {
			marks = append(marks, engine.InputMarks()...)
		}
	}
	return marks
}

// maskResults first vouches for the hosts that the results quote.
func (c *call) maskResults(ctx context.Context, results []provision.Result) []provision.Result {
	quoted := map[string]bool{}
	for _, result := range results {
		quoted[result.Host] = secrets.Quotes(result)
	}
	found := c.vouch(ctx, slices.DeleteFunc(slices.Clone(c.hosts), func(host inventory.Host) bool { return !quoted[host.Name] }))
	return lists.Map(results, func(result provision.Result) provision.Result { return found.MaskerFor(result.Host).Result(result) })
}

// vouchForTests returns the masker for each result. A test that failed quotes the facts that it read of the asked hosts.
func (c *call) vouchForTests(ctx context.Context, results []query.Result, asked []inventory.Host) func(query.Result) secrets.Masker {
	if !slices.ContainsFunc(results, func(result query.Result) bool { return !result.OK && !result.Unanswered }) {
		asked = nil
	}
	found := c.inquire(ctx, asked, inquiryOptions{})
	forAll := found.MaskerForAll()
	return func(result query.Result) secrets.Masker {
		if result.ReadsFleet {
			return forAll
		}
		return found.MaskerFor(result.Host)
	}
}

// vouchForLogs says, by host, why a log is not to be shown.
func (c *call) vouchForLogs(ctx context.Context, logs *spool.Logs, reveal bool) (withheld map[string]string) {
	hosts := slices.DeleteFunc(slices.Clone(c.hosts), func(host inventory.Host) bool { return logs.Of(host.Name).Text == nil })
	found := c.inquire(ctx, hosts, inquiryOptions{asked: reveal, withFacts: true})
	withheld = map[string]string{}
	for i := 0; i < len(hosts) && !reveal; i++ {
		withheld[hosts[i].Name] = found.MaskerFor(hosts[i].Name).WhyWithheld(logs.Of(hosts[i].Name).Needs)
	}
	return withheld
}
