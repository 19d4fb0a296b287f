package config

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sub/sub/fleet/internal/document"
	"github.com/sub/sub/internal/shellvar"
	"github.com/sub/sub/internal/textfile"
	"github.com/sub/sub/provision"
)

// This file finds text that looks as if it were expanded, and would be taken as it stands.

var (
	// placeholder matches a template's action, and a shell's variable or command. The $ that ends an account such as "host$" is none.
	placeholder = regexp.MustCompile("\\{\\{.*?\\}\\}|\\$\\{[^}]*\\}?|\\$\\([^)]*\\)?|\\$\\w+|`.+`")
	choice      = regexp.MustCompile(`\{[^{}]*(,|\.\.)[^{}]*\}`)
	wildcard    = regexp.MustCompile(`[*?]|\[[^/]+\]`)
	innerTilde  = regexp.MustCompile(`/~(/|$)`)
	// unfitPattern matches what an exclude cannot mean, unless it is escaped. It may well mean $RECYCLE.BIN.
	unfitPattern = regexp.MustCompile(`(?:^|[^\\])(\{\{[^{}]*\}\}|\$\{[^}]*\}|\{[^{}]*,[^{}]*\})`)
	jinjaVar     = regexp.MustCompile(`(?:^|[^$])(\{\{ (\w+) \}\})`)
	// ownAction matches an action that reads what only sub's templates have. Its group is the name of a secret.
	ownAction = regexp.MustCompile(`\{\{(?:[^{}]*[\s(|$-])?\.(?:vars\b|host\.(?:name|address|groups|vars)\b|secrets\.(\w+))[^{}]*\}\}`)
)

// unexpanded returns the part of a path or an account that a shell or a template would replace, or "".
func unexpanded(text string) string {
	return cmp.Or(placeholder.FindString(text), choice.FindString(text), wildcard.FindString(text), strings.Trim(innerTilde.FindString(text), "/"))
}

// Literals returns a mistake for each such text. Load leaves them, since the cure for a
// step needs its checksum, and since a ledger must stay within reach in an emergency.
func (f *File) Literals(program *provision.Program) (mistakes Error) {
	table := f.root.Get("provision")
	if part := unexpanded(table.Text("state_dir")); part != "" {
		mistakes.Add(table.Get("state_dir").At, "state_dir is not expanded, so %s would be part of a folder's name; write the folder itself\n"+
			"if hosts have a ledger in %s, first move it to that folder, or their steps would run again", part, table.Text("state_dir"))
	}
	for _, table := range f.varTables() {
		for name, written := range table.Entries {
			written.EachScalar(name, func(path string, scalar *document.Node) {
				if action := f.strayAction(scalar.AsText()); action != "" && !isSource(written) {
					mistakes.Add(scalar.At, "%s: a var is no template, so %s would stay as it is; write its value out, or make it with a step's let", path, action)
				}
			})
		}
	}
	for _, s := range f.scripts {
		if err := f.CheckShell(s.text); err != nil && s.step == nil { // a step's own script follows, with its checksum
			mistakes.Add(s.at, "%s: %w", s.what, err)
		}
	}
	for step, table := range f.stepTables {
		add := func(at Position, err error) {
			if err != nil {
				mistakes.Add(at, "%w", program.NeedsEdit(step.Name, -1, err))
			}
		}
		add(table.Get("name").At, f.CheckShell(step.Script))
		for name, written := range table.Get("with").Entries {
			written.EachScalar(name, func(path string, scalar *document.Node) {
				text := scalar.AsText()
				if secret := slices.IndexFunc(step.Secrets, func(secret string) bool {
					return slices.Contains(shellvar.Read(text), secret) || strings.Contains(text, ".secrets."+secret)
				}); secret >= 0 {
					add(scalar.At, fmt.Errorf("%s: with is plain text, so the secret %s would not be put in; send it in a file of its own, with template = true", path, step.Secrets[secret]))
				} else if action := f.strayVar(text); action != "" {
					add(scalar.At, fmt.Errorf("%s: with is no template, so %s would stay as it is; give the param with let, as in: let.%s = 'host.vars.NAME'", path, action, name))
				}
			})
		}
		for i, file := range step.Files {
			entry := table.List("files")[i]
			add(entry.At, checkExclude(entry.Texts("exclude")))
			if !entry.Boolean("literal") {
				add(entry.At, cmp.Or(checkDest(file), checkAccount("owner", file.Owner), checkAccount("group", file.Group)))
			}
			if !entry.Get("template").Written() {
				add(entry.At, f.checkIsNoTemplate(file))
			}
		}
	}
	return mistakes
}

// longestSuspect is the size of the largest source that is looked through for actions.
const longestSuspect = 256 << 10

func (f *File) checkIsNoTemplate(file provision.FileSpec) error {
	what, text := "content", file.Content
	if file.Source != "" {
		what = "src " + file.Source
		text, _ = textfile.Read(f.folder(), file.Source, longestSuspect) // a folder, or what is no text, is no template
	}
	if action := f.strayAction(text); action != "" {
		return fmt.Errorf("%s holds %s, and is no template; add template = true, or template = false to send it as it is", what, action)
	}
	return nil
}

const keepLiteral = "if the name is meant as it stands, add literal = true"

func checkDest(file provision.FileSpec) error {
	plain := file.Dest
	if file.DestIsTemplate {
		plain = templateAction.ReplaceAllString(plain, "-")
	}
	switch part := unexpanded(plain); {
	case part == "":
		return nil
	case strings.HasPrefix(part, "{{") && file.Secret == "":
		return fmt.Errorf("dest %s is not expanded, so %s would be part of a name; to render it, add template = true; %s", file.Dest, part, keepLiteral)
	case file.Absent:
		return fmt.Errorf("dest %s is not expanded, so %s would match nothing; give each file an entry, or remove them in cmd; %s", file.Dest, part, keepLiteral)
	default:
		return fmt.Errorf("dest %s is not expanded, so %s would be part of a name; write the path itself; %s", file.Dest, part, keepLiteral)
	}
}

func checkAccount(key, name string) error {
	if unexpanded(name) == "" && !strings.HasPrefix(name, "~") {
		return nil
	}
	return fmt.Errorf("%s %s is not expanded; write the name or id itself, or run chown in cmd; %s", key, name, keepLiteral)
}

func checkExclude(patterns []string) error {
	var errs []error
	for _, pattern := range patterns {
		if found := unfitPattern.FindStringSubmatch(pattern); found != nil {
			errs = append(errs, fmt.Errorf(`exclude %s is not expanded, so %s would leave nothing out; write a pattern for each name, or \{ for a brace`, pattern, found[1]))
		}
	}
	return errors.Join(errs...)
}

// CheckShell refuses a script that has an action of a template's, or Jinja's {{ name }} for one of the vars, outside its comments.
func (f *File) CheckShell(text string) error {
	if !strings.Contains(text, "{{") {
		return nil
	}
	if action := f.strayVar(withoutComments(text)); action != "" {
		return fmt.Errorf(`shell is no template, so %s would stay as it is; read "$NAME" or "$SUB_HOST" instead, or send such text as a file`, action)
	}
	return nil
}

// strayVar is strayAction that also finds Jinja's {{ name }} for one of the vars.
func (f *File) strayVar(text string) string {
	action := f.strayAction(text)
	for _, found := range jinjaVar.FindAllStringSubmatch(text, -1) {
		if slices.Contains(f.ownVarNames(), found[2]) {
			action = cmp.Or(action, found[1])
		}
	}
	return action
}

// strayAction returns the first action in a text that was meant for sub, or "". Those of
// other programs' templates, such as Prometheus's and Helm's, are not.
func (f *File) strayAction(text string) string {
	if !strings.Contains(text, "{{") || strings.Contains(text, ".Values") {
		return ""
	}
	for _, found := range ownAction.FindAllStringSubmatch(text, -1) {
		if secret := found[1]; secret == "" || f.root.Get("secrets").Get(secret) != nil || slices.Contains(f.Supplied, secret) {
			return found[0]
		}
	}
	return ""
}
