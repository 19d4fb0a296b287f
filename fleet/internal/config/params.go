package config

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/sub/sub/fleet/internal/document"
	"github.com/sub/sub/internal/shellvar"
	"github.com/sub/sub/internal/suggest"
	"github.com/sub/sub/provision"
	"github.com/sub/sub/provision/param"
)

// buildParams reads a recipe's [params], or the keys of one.
func (b *builder) buildParams(table *document.Node, heading string) (params []param.Param) {
	for name, declared := range table.Entries {
		if err := cmp.Or(checkVarName(name), checkKept(name)); err != nil {
			b.mistakes.Add(declared.At, "%s: %w", heading, err)
		} else if other, cut := strings.CutSuffix(name, "_words"); strings.HasPrefix(name, "SUB_") || cut && table.Get(other) != nil {
			b.mistakes.Add(declared.At, "%s: the name %s is kept for a variable of sub's own", heading, name)
		}
		params = append(params, b.buildParam(name, declared, heading+"."+name))
	}
	return params
}

// impliedTypes are those of a param that has a default, and no type. A number or a text gives none, as it would give none to a var.
var impliedTypes = map[document.Kind]param.Type{document.Boolean: param.Boolean, document.List: param.List, document.Table: param.Table}

func (b *builder) buildParam(name string, declared *document.Node, heading string) param.Param {
	p := param.Param{Name: name, Doc: declared.Text("doc"), Type: param.Type(declared.Text("type")), Optional: declared.Boolean("optional")}
	fallback, pattern, keys := declared.Get("default"), declared.Get("pattern"), declared.Get("keys")
	if fallback != nil {
		p.Type = cmp.Or(p.Type, impliedTypes[fallback.Kind])
	}
	if pattern != nil {
		p.Type = cmp.Or(p.Type, param.String)
		if _, err := regexp.Compile(declared.Text("pattern")); err != nil {
			b.mistakes.Add(pattern.At, "%s.pattern: %w", heading, err)
		} else if p.Type == param.Int || p.Type == param.Boolean || keys != nil {
			b.mistakes.Add(pattern.At, "%s has a pattern, which is for text, or for a list or table of texts", heading)
		} else {
			p.Pattern, _ = regexp.Compile(`^(?:` + declared.Text("pattern") + `)$`) // as above
		}
	}
	if keys != nil {
		if p.Keys = b.buildParams(keys, heading+".Names()"); p.Keys == nil || p.Type != param.List && p.Type != param.Table {
			b.mistakes.Add(keys.At, `%s has keys, so it needs at least one, and type = "list" or "table"`, heading)
		}
	}
	if fallback != nil {
		p.Default = b.fit(p, fallback, heading+".default")
	}
	return p
}

// fit returns a written value as a step gets it. A mistake is placed at the part of it that is at fault.
func (b *builder) fit(p param.Param, written *document.Node, what string) any {
	written.EachScalar(p.Name, func(path string, number *document.Node) {
		if err := misspelt(path, number); err != nil {
			b.mistakes.Add(number.At, "%s: %w", what, err)
		}
	})
	fitted, err := p.Fit(written.Data())
	if misfit, is := errors.AsType[*param.Misfit](err); is {
		b.mistakes.Add(written.Part(misfit.Path).At, "%s: %w", what, err)
	}
	return fitted
}

// buildWith gives a step its recipe's params, and the values that it has for them.
func (b *builder) buildWith(step *provision.StepSpec, table *document.Node) {
	used := b.recipeOf(table)
	if used == nil {
		return
	}
	step.Recipe, step.Params, step.With = table.Text("use"), used.params, map[string]any{}
	names := param.Names(used.params)
	for name, written := range table.Get("with").Entries {
		switch i := slices.Index(names, name); {
		case len(names) == 0:
			b.mistakes.Add(written.At, "step %s: with has %q, and %s has no params", step.Name, name, step.Recipe)
		case i < 0:
			b.mistakes.Add(written.At, "step %s: %s has no param %q%s", step.Name, step.Recipe, name, suggest.Hint(name, names))
		case slices.Contains(step.Secrets, name):
			b.mistakes.Add(written.At, "step %s has %s both in its secrets and in its with", step.Name, name)
		default:
			step.With[name] = b.fit(used.params[i], written, "step "+step.Name)
		}
	}
	for _, p := range used.params {
		if slices.Contains(step.Secrets, p.Name) && p.Type != "" && p.Type != param.String {
			b.mistakes.Add(table.Get("secrets").At, "step %s: a secret is text, and cannot be the param %s, whose type is %s", step.Name, p.Name, p.Type)
		}
	}
	for name, let := range table.Get("let").Entries {
		if meant := suggest.Nearest(name, names); meant != "" && !slices.Contains(names, name) && !b.stepMentions(*step, table, name) {
			b.mistakes.Add(let.At, "step %s: %s has no param %q, and nothing else in the step names that let; did you mean %q?", step.Name, step.Recipe, name, meant)
		}
	}
}

func (f *File) stepMentions(step provision.StepSpec, table *document.Node, name string) bool {
	inText := func(text string) bool { return shellvar.Mentions(text, name) }
	return inText(step.Script) || valueMentions(table, name) || slices.ContainsFunc(step.Files, func(file provision.FileSpec) bool { return file.Template && f.sourceHas(file.Source, inText) })
}

// hasParam reports whether a var of that name would reach a recipe as a param.
func (f *File) hasParam(name string) bool {
	return slices.ContainsFunc(f.everyStep(), func(step *document.Node) bool { return slices.Contains(f.paramNames(step), name) && !hides(step, name) })
}

func (f *File) paramNames(step *document.Node) []string {
	if used := f.recipeOf(step); used != nil {
		return param.Names(used.params)
	}
	return nil
}
