package provider

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-go/tftypes"
	"github.com/hashicorp/terraform-plugin-log/tflog"

	"github.com/sub/sub/fleet"
	"github.com/sub/sub/internal/option"
	"github.com/sub/sub/inventory"
)

// settings is what a sub_fleet or sub_facts block says.
type settings struct {
	block
	credentials credentials
	hosts       []host
	acceptNew   bool
	wait        time.Duration // zero, if it is not given
	allow       []string
}

const (
	defaultWait = 5 * time.Minute
	noWait      = -1 // whatever ssh.wait says
)

// readSettings finds the mistakes in the provider's own attributes. The file's are for load.
func readSettings(raw tftypes.Value, given credentials, found *findings) settings {
	s := settings{block: readBlock(raw), credentials: given}
	s.hosts, s.acceptNew = readHosts(s.block, found), s.text("host_keys") == "accept-new"
	if s.values["host_keys"] != nil && !s.acceptNew && s.text("host_keys") != "known" {
		found.errorAt(at("host_keys"), "Bad host_keys", `it must be "known" or "accept-new"`)
	}
	if s.values["wait"] != nil {
		wait, err := time.ParseDuration(s.text("wait"))
		if err != nil || wait < 0 {
			found.errorAt(at("wait"), "Bad wait", `it must be a duration such as "90s"`)
		}
		s.wait = cmp.Or(wait, noWait)
	}
	var allTexts bool
	if s.allow, allTexts = texts(s.values["allow"]); s.values["allow"] != nil && !allTexts && !s.unknownAt(at("allow")) {
		found.errorAt(at("allow"), "Bad allow", "it must hold no null")
	}
	for i, reason := range s.allow {
		if reason != "" && !slices.Contains(option.Allowances, reason) {
			found.errorAt(at("allow").item(i), "Bad allow", `it must be one of "`+strings.Join(option.Allowances, `", "`)+`"`)
		}
	}
	if s.values["file"] != nil && s.values["vars"] != nil && s.table("vars") == nil { // without a file, load says so
		found.errorAt(at("vars"), "Bad vars", "it must be a map")
	}
	for _, key := range fileKeys() {
		if s.values["file"] != nil && s.values[key.Name] != nil && key.Name != "vars" {
			found.errorAt(at(key.Name), "Both a file and "+key.Name, "give the settings either in the file or here")
		}
	}
	return s
}

// fileKnown reports whether all that stands for the file is known already.
func (s settings) fileKnown() bool {
	return !s.unknownAt(at("file")) && !slices.ContainsFunc(fileKeys(), func(key fleet.Key) bool { return s.unknownAt(at(key.Name)) })
}

// inlineName stands for the file in sub's messages. Relative paths start in the working folder.
const inlineName = "the configuration"

func (s settings) load() (*fleet.File, error) {
	options := fleet.LoadOptions{Secrets: s.credentials.secretNames(), AnySecret: !s.credentials.known}
	if s.values["file"] != nil {
		options.Vars = inventory.Vars(s.table("vars")).Env()
		return fleet.Load(s.text("file"), options)
	}
	options.Values = map[string]any{}
	for _, key := range fileKeys() {
		options.Values[key.Name] = asInFile(key, s.values[key.Name])
	}
	return fleet.Load(inlineName, options)
}

// check makes sub's own checks, as far as the values that are known allow.
func (s settings) check(ctx context.Context, found *findings) {
	file, err := s.load()
	if input, isInput := errors.AsType[*fleet.InputError](err); isInput && !s.fileKnown() {
		input.Mistakes = slices.DeleteFunc(input.Mistakes, s.mayComeOfUnknown)
		if len(input.Mistakes) == 0 {
			return
		}
	}
	// A file's templates would be checked against its [[collect]], which hosts replaces.
	if err == nil && s.fileKnown() && s.values["file"] == nil {
		var remarks *fleet.CheckReport
		remarks, err = file.Check(ctx, fleet.CheckOptions{})
		for _, warning := range remarks.Warnings {
			found.passOn(warning)
		}
	}
	found.fail(s, err)
}

// mayComeOfUnknown reports whether a mistake might be none, if every value were known.
func (s settings) mayComeOfUnknown(mistake fleet.Mistake) bool {
	owner := place(mistake.Path)
	if owner.overlaps(at("provision").key("cmds")) && len(owner) >= 3 {
		owner = owner[:3] // the step
	} else if len(owner) > 1 {
		owner = owner[:1]
	}
	// Other tables refer to these.
	return slices.ContainsFunc([]place{owner, at("file"), at("query"), at("secrets"), at("test")}, s.unknownAt) ||
		s.unknownAt(at("vars")) && s.values["vars"] == nil
}

// session says which hosts a fleet is opened with, and for what.
type session struct {
	hosts []host
	pins  *pins
	wait  time.Duration
	stop  <-chan struct{}
}

func (s settings) open(ctx context.Context, file *fleet.File, with session, found *findings) (*fleet.Fleet, error) {
	options := fleet.Options{
		Hosts: []fleet.Host{}, Secrets: maps.Clone(s.credentials.secrets), SudoPassword: s.credentials.sudoPassword, KnownHosts: []byte(s.credentials.knownHosts),
		AcceptNew: s.acceptNew, AcceptedKeys: with.pins.keys(), OnNewKey: with.pins.learn, Stop: with.stop,
		Wait: max(with.wait, 0), NoWait: with.wait == noWait,
		Warn:   found.passOn,
		Events: func(event fleet.Event) { logEvent(ctx, event) },
	}
	for _, h := range with.hosts {
		options.Hosts = append(options.Hosts, h.Host)
	}
	if s.credentials.privateKey != "" {
		options.PrivateKeys = [][]byte{[]byte(s.credentials.privateKey)}
	}
	return file.Open(ctx, options)
}

func logEvent(ctx context.Context, event fleet.Event) {
	if event.Host != "" || event.Text != "" {
		tflog.Info(ctx, string(event.Kind), map[string]any{"host": event.Host, "step": event.Step, "text": event.Text, "status": string(event.Status)})
	}
}
