package config

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/sub/sub/fleet/internal/document"
	"github.com/sub/sub/internal/shellvar"
	"github.com/sub/sub/internal/value"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/remote"
)

func checkVarName(name string) error {
	return cmp.Or(shellvar.CheckFree(name), remote.CheckVariable(name, ""))
}

func checkKept(name string) error {
	if err := shellvar.CheckKept(name); err != nil {
		return fmt.Errorf("%w, so no script would get this value; give it another name", err)
	}
	return nil
}

func (b *builder) checkName(name string, value *document.Node) {
	if err := checkVarName(name); err != nil {
		b.mistakes.Add(value.At, "%w", err)
	} else if err := checkKept(name); err != nil {
		b.pitfalls.Add(value.At, "%w", err)
	}
}

func (b *builder) checkSource(path string, source *document.Node) {
	if len(slices.DeleteFunc(slices.Clone(source.Names()), func(key string) bool { return key == "per_host" })) != 1 {
		b.mistakes.Add(source.At, "%s needs exactly one of env, file and cmd", path)
	} else if source.Boolean("per_host") && source.Get("cmd") == nil {
		b.mistakes.Add(source.At, "%s has per_host, which needs a cmd, since only that is told the host", path)
	}
	b.script(path, source.Get("cmd"))
}

func (b *builder) buildVars(overrides []Override) {
	for _, heading := range []string{"vars", "secrets"} {
		for name, value := range b.root.Get(heading).Entries {
			b.checkName(name, value)
			if heading == "secrets" || isSource(value) {
				b.checkSource(heading+"."+name, value)
			}
			if heading == "secrets" && b.root.Get("vars").Get(name) != nil {
				b.mistakes.Add(value.At, "%s is both a var and a secret", name)
			}
		}
	}
	for _, name := range b.Supplied {
		if err := cmp.Or(checkVarName(name), checkKept(name)); err != nil {
			b.mistakes.Add(b.root.At, "secret: %w", err)
		} else if value := b.root.Get("vars").Get(name); value != nil {
			b.mistakes.Add(value.At, "%s is both a var and a secret", name)
		} else if slices.ContainsFunc(overrides, func(o Override) bool { return o.Name == name }) {
			b.mistakes.Add(b.root.At, "%s is both a var and a secret", name)
		}
	}
	b.overrides = inventory.Vars{}
	for _, override := range overrides {
		if secret := b.root.Get("secrets").Get(override.Name); secret != nil && override.written != nil {
			b.mistakes.Add(override.written.At, "%s is a secret of %s; give it a source in rehearse.secrets instead", override.Name, b.Path)
		} else if secret != nil {
			b.mistakes.Add(secret.At, "%s is a secret, and a command line is no place for one", override.Name)
		}
		b.overrides[override.Name] = b.override(override)
	}
}

// override returns the value of a --var. Text takes its type later, from
// the var that it replaces on each host, or from what it is compared with.
func (b *builder) override(override Override) any {
	declared := b.root.Get("vars").Get(override.Name)
	if b.isCUE && declared != nil && declared.Kind != document.Text { // unified already
		return declared.Data()
	} else if override.typed != nil {
		return override.typed
	} else if override.written != nil && override.written.Kind != document.Text {
		return override.written.Data()
	} else if data, isData := b.dataOverride(override); isData {
		return data
	}
	if _, spelt := value.SpeltBoolean(override.Text); declared != nil && declared.Kind == document.Boolean && !spelt {
		b.mistakes.Add(declared.At, "the var %s is true or false, and cannot be set to %.40q", override.Name, override.Text)
	}
	return value.Text(override.Text)
}

// varTables returns [vars] and each generator's vars.
func (f *File) varTables() []*document.Node {
	tables := []*document.Node{f.root.Get("vars")}
	for _, stage := range f.root.List("collect") {
		tables = append(tables, stage.Get("vars"))
	}
	return tables
}
