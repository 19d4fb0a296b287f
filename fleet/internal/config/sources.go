package config

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/sub/sub/fleet/internal/document"
	"github.com/sub/sub/internal/lfs"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/local"
	"github.com/sub/sub/internal/option"
	"github.com/sub/sub/internal/shellvar"
	"github.com/sub/sub/internal/textfile"
	"github.com/sub/sub/internal/value"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/provision"
	"github.com/sub/sub/query"
	"github.com/sub/sub/remote"
)

var (
	errNUL   = errors.New("it holds a NUL byte, which no variable can")
	errEmpty = errors.New("it is empty")
)

// Scope reads the vars. A source that is overridden is not read.
func (f *File) Scope(ctx context.Context) (inventory.Scope, error) {
	return f.scope(func(source *document.Node, known inventory.Vars) (string, error) {
		given, err := f.read(ctx, source, known, known.Env())
		return given.Text, cmp.Or(err, given.notText)
	})
}

// SampleScope is Scope without running or reading anything: each source stands for itself.
func (f *File) SampleScope() inventory.Scope {
	scope, _ := f.scope(func(source *document.Node, _ inventory.Vars) (string, error) { return source.Names()[0], nil })
	return scope
}

func (f *File) scope(read func(source *document.Node, known inventory.Vars) (string, error)) (inventory.Scope, error) {
	scope := inventory.Scope{Defaults: inventory.Vars{}, Overrides: f.overrides, Origins: map[string]string{}}
	for name, written := range f.root.Get("vars").Entries {
		scope.Origins[name] = written.At.String()
		if !isSource(written) {
			scope.Defaults[name] = written.Data()
		}
	}
	for name := range f.overrides {
		scope.Origins[name] = string(option.Var)
	}
	for name, source := range f.root.Get("vars").Entries {
		if _, overridden := f.overrides[name]; !isSource(source) || overridden {
			continue
		}
		text, err := read(source, scope.Vars())
		if err != nil {
			return scope, document.Errorf(source.At, "var %s: %w", name, err)
		}
		scope.Defaults[name] = value.Text(text)
	}
	return scope, nil
}

// SecretNames returns the secrets that some step lists, or installs, also in a task.
func (f *File) SecretNames() []string { return f.secretsOf(f.everyStep()) }

// SecretsThrough is SecretNames for Provision's steps, up to and including the named one if there is one.
func (f *File) SecretsThrough(last string) []string { return f.secretsOf(f.stepsThrough(last)) }

func (f *File) secretsOf(steps []*document.Node) []string {
	names := slices.Clone(f.root.Get("secrets").Names())
	supplied := slices.Clip(f.Supplied)
	for i := 0; f.anySecret && i < len(steps); i++ {
		supplied = append(supplied, lists.Map(listedSecrets(steps[i]), (*document.Node).AsText)...)
	}
	for _, name := range supplied {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return slices.DeleteFunc(names, func(name string) bool {
		return !slices.ContainsFunc(steps, func(step *document.Node) bool {
			return slices.ContainsFunc(listedSecrets(step), func(used *document.Node) bool { return used.AsText() == name })
		})
	})
}

// ListsSecrets reports whether a step lists or installs any.
func (f *File) ListsSecrets(step string) bool { return len(listedSecrets(f.step(step))) > 0 }

// MayHaveVault reports whether the file reads an inventory whose vars may be encrypted.
func (f *File) MayHaveVault() bool {
	return slices.ContainsFunc(f.Collect, func(stage inventory.Stage) bool { _, is := stage.(inventory.FromAnsible); return is })
}

// SecretSteps returns the steps, the tasks' too, that may give a host a secret, a secret fact or a Vault var.
func (f *File) SecretSteps() []provision.SecretStep { return f.secretSteps(nil, f.MayHaveVault()) }

// SecretStepsBeyond is SecretSteps, less what a run up to and including last has read: its steps, and the Vault.
func (f *File) SecretStepsBeyond(last string) []provision.SecretStep {
	return f.secretSteps(f.stepsThrough(last), false)
}

func (f *File) secretSteps(without []*document.Node, withVault bool) (steps []provision.SecretStep) {
	hasSecretFacts := slices.ContainsFunc(f.Facts, func(fact query.Fact) bool { return fact.Secret })
	add := func(task string, table *document.Node) {
		for _, node := range table.List("cmds") {
			step := provision.SecretStep{Secrets: lists.Map(listedSecrets(node), (*document.Node).AsText)}
			step.Task, step.Step = task, node.Text("name")
			if (len(step.Secrets) > 0 || withVault || hasSecretFacts && node.Get("let") != nil) && !slices.Contains(without, node) {
				steps = append(steps, step)
			}
		}
	}
	add("", f.root.Get("provision"))
	for name, table := range f.root.Get("task").Entries {
		add(name, table)
	}
	return steps
}

// SecretsAtHand returns the values of those that are in the environment, where
// any local command may print them before Secrets is called.
func (f *File) SecretsAtHand() (values []string) {
	for _, source := range f.root.Get("secrets").Entries {
		values = append(values, os.Getenv(source.Text("env")))
	}
	return values
}

// Secrets reads the named secrets, but for those that are given.
// With an Error, it still returns those that it could read.
func (f *File) Secrets(ctx context.Context, names []string, vars inventory.Vars, given map[string]string) (map[string]value.Secret, error) {
	secrets := map[string]value.Secret{}
	var mistakes Error
	for _, name := range names {
		at := Position{File: f.Path}
		var read sourced
		var err error
		if text, isGiven := given[name]; isGiven {
			read = newSourced(text, text, nil)
		} else {
			at = f.secretPosition(name)
			read, err = f.readSecret(ctx, name, vars, vars.Env())
		}
		if err = cmp.Or(err, f.checkSecret(name, read)); err != nil {
			mistakes.Add(at, "secret %s: %w", name, err)
			continue
		}
		secrets[name] = read.Secret
	}
	return secrets, mistakes.OrNil()
}

// secretSource returns nil for a secret that has none.
func (f *File) secretSource(name string) *document.Node {
	return cmp.Or(f.substitutes.secret(name).value, f.root.Get("secrets").Get(name))
}

func (f *File) secretPosition(name string) Position {
	if source := f.secretSource(name); source != nil {
		return source.At
	}
	return Position{File: f.Path}
}

func (f *File) readSecret(ctx context.Context, name string, vars inventory.Vars, env remote.Env) (sourced, error) {
	switch source := f.secretSource(name); {
	case f.substitutes != nil:
		return f.substitutes.readSecret(ctx, name, vars, env)
	case source == nil:
		return sourced{}, errors.New("no value was given for it")
	default:
		return f.read(ctx, source, vars, env)
	}
}

// sourced is what a source gave.
type sourced struct {
	value.Secret
	// notText says why it has no Text, if it has none.
	notText error
}

func newSourced(exact, text string, notText error) sourced {
	if notText == nil && strings.Contains(text, "\x00") {
		text, notText = "", errNUL
	}
	return sourced{value.Secret{Text: text, Exact: exact}, notText}
}

// checkSecret refuses one that is empty, as CI sets a secret that it does not have, and bytes that a step lists as text.
func (f *File) checkSecret(name string, read sourced) error {
	if read.notText == nil && read.Text == "" {
		return errEmpty
	} else if read.notText != nil && slices.ContainsFunc(f.everyStep(), func(step *document.Node) bool { return slices.Contains(step.Texts("secrets"), name) }) {
		return fmt.Errorf(`%w; to install its exact bytes, take it out of the step's secrets, and write: { secret = %q, dest = "…" }`, read.notText, name)
	}
	return nil
}

// read fails if a command would not get one of the vars that it reads. The env is that of the vars, or of their host.
func (f *File) read(ctx context.Context, source *document.Node, vars inventory.Vars, env remote.Env) (sourced, error) {
	if name := source.Text("env"); name != "" {
		text, set := os.LookupEnv(name)
		if !set {
			return sourced{}, fmt.Errorf("the environment variable %s is not set", name)
		}
		return newSourced(text, text, nil), nil
	} else if name := source.Text("file"); name != "" {
		return f.readFile(name)
	} else if err := vars.CheckGiven(shellvar.Read(source.Text("cmd"))); err != nil {
		return sourced{}, err
	}
	printed, err := f.runSource(ctx, source, env)
	return newSourced(printed, strings.TrimSuffix(printed, "\n"), nil), err
}

func (f *File) readFile(name string) (sourced, error) {
	raw, err := textfile.ReadBytes(f.folder(), name, document.MaxSize)
	if err != nil {
		return sourced{}, unreadable(name, err)
	} else if lfs.IsPointer(raw) {
		return sourced{}, fmt.Errorf("%s: %w", name, lfs.ErrPointer)
	}
	text, err := textfile.Decode(raw)
	if err != nil {
		err = unreadable(name, err)
	}
	return newSourced(string(raw), strings.TrimSuffix(text, "\n"), err), nil
}

// unsetVariable matches what bash and dash say under -u.
var unsetVariable = regexp.MustCompile(`(?m): ([A-Za-z_]\w*): (?:unbound variable|parameter not set)$`)

// runSource returns what a source's command prints. Under -u, it cannot build that on a variable that it lacks.
func (f *File) runSource(ctx context.Context, source *document.Node, env remote.Env) (string, error) {
	script := "set -u; " + source.Text("cmd")
	if _, perHost := env["SUB_HOST"]; !perHost { // a hook that runs sub has one
		script = "unset SUB_HOST; " + script
	}
	output, err := local.Command{Args: local.SourceShell(script), Dir: f.Dir, Env: env.List(), Interactive: true}.Output(ctx)
	// Within $(…), -u fails only the subshell.
	if unset := unsetVariable.FindStringSubmatch(output.Stderr); unset != nil && shellvar.Mentions(script, unset[1]) {
		return "", unsetError(unset[1], source.Boolean("per_host"))
	} else if err != nil {
		return "", fmt.Errorf("the command %w", err)
	}
	return string(output.Stdout), nil
}

func unsetError(name string, perHost bool) error {
	switch {
	case name == "SUB_HOST":
		return errors.New("the command reads $SUB_HOST, but runs once for all hosts; to run it for each, make it a secret with per_host = true")
	case perHost:
		return fmt.Errorf("the command reads $%s, which is not set; if it may be missing, write ${%[1]s-}", name)
	}
	return fmt.Errorf("the command reads $%s, which is not set; if it may be missing, write ${%[1]s-}. Only a secret with per_host = true gets a host's own vars", name)
}

// HasSourcedVars reports whether SampleScope holds any stand-in.
func (f *File) HasSourcedVars() bool { return len(f.SourcedVars()) > 0 }

// SourcedVars names the vars that are read from the environment, a file or a command.
func (f *File) SourcedVars() (names []string) {
	for name, value := range f.root.Get("vars").Entries {
		if isSource(value) {
			names = append(names, name)
		}
	}
	for _, lender := range f.Lenders {
		names = append(names, lender.SourcedVars()...)
	}
	return names
}
