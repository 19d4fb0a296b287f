package document

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/build"
	"cuelang.org/go/cue/cuecontext"
	cueerrors "cuelang.org/go/cue/errors"
	"cuelang.org/go/cue/load"
	"cuelang.org/go/cue/parser"
	"cuelang.org/go/cue/token"
	"cuelang.org/go/mod/modconfig"
	"cuelang.org/go/mod/modfile"
	"cuelang.org/go/mod/module"

	"github.com/sub/sub/internal/jsonvalue"
	"github.com/sub/sub/internal/option"
	"github.com/sub/sub/internal/shellvar"
)

// cueReader evaluates a CUE file to the same nodes that TOML gives.
type cueReader struct {
	file     string // as the user named it
	absolute string
	mistakes Error
	inputs   Inputs
	// embeddedPaths holds their Paths by the names that CUE's positions have, which start at the attribute's folder.
	embeddedPaths map[string][]string
	embeddedSize  int
}

// Inputs is what a CUE file is made of, besides its own text.
type Inputs struct {
	// Imported holds the text of each file of the packages that it imports, directly or not.
	Imported []string
	Embedded []Embedded
}

// Var is the text that the command line gives a key of the table vars.
type Var struct{ Name, Text string }

// IsCUE goes by the file's name.
func IsCUE(file string) bool { return strings.EqualFold(filepath.Ext(file), ".cue") }

// ParseCUE evaluates the text of a file, with the overrides filled in.
func ParseCUE(file, text string, overrides []Var) (*Node, Inputs, error) {
	if err := checkDensity(file, text); err != nil {
		return nil, Inputs{}, err
	}
	absolute, err := filepath.Abs(file)
	if err != nil {
		return nil, Inputs{}, err
	}
	r := &cueReader{file: file, absolute: absolute, embeddedPaths: map[string][]string{}}
	instance, err := r.load(text)
	if err != nil {
		return nil, Inputs{}, err
	}
	root, err := r.evaluate(instance, text, overrides)
	return root, r.inputs, err
}

func (r *cueReader) load(text string) (*build.Instance, error) {
	instance := load.Instances([]string{r.absolute}, &load.Config{
		Dir: filepath.Dir(r.absolute), Overlay: map[string]load.Source{r.absolute: load.FromString(text)}, Registry: noRegistry{},
		ParseFile: parseWithinLimits,
	})[0]
	if instance.Err != nil {
		return nil, r.explain(instance.Err, cue.Value{})
	}
	for _, dependency := range instance.Dependencies() {
		for _, each := range dependency.BuildFiles {
			source, _ := os.ReadFile(each.Filename) // it has just been read
			r.inputs.Imported = append(r.inputs.Imported, string(source))
		}
	}
	r.allowEmbedding(instance)
	r.readEmbedded(append(instance.Dependencies(), instance))
	return instance, r.mistakes.OrNil()
}

func (r *cueReader) evaluate(instance *build.Instance, text string, overrides []Var) (*Node, error) {
	written := cuecontext.New().BuildInstance(instance)
	value := withOverrides(written, overrides)
	// The vars first: one that is open leaves open whatever is made of it.
	for _, part := range []cue.Value{value.LookupPath(cue.ParsePath("vars")), value} {
		if err := part.Validate(cue.Concrete(true)); err != nil && part.Exists() {
			return nil, r.explain(err, written)
		}
	}
	root := r.convert(value, Position{File: r.file})
	root.At.Line = 0
	for _, override := range overrides {
		if added := root.Get("vars").Get(override.Name); added != nil {
			added.Undeclared = !declaration(written, override).Exists() && !shellvar.Mentions(text, override.Name)
		}
	}
	return root, r.mistakes.OrNil()
}

// parseWithinLimits holds imported files to the size limit too.
func parseWithinLimits(name string, source any, config parser.Config) (*ast.File, error) {
	if info, err := os.Stat(name); err == nil && info.Size() > MaxSize {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", name, MaxSize>>20)
	}
	return parser.ParseFile(name, source, config)
}

func declaration(file cue.Value, o Var) cue.Value {
	return file.LookupPath(cue.MakePath(cue.Str("vars"), cue.Str(o.Name).Optional()))
}

// withOverrides first fills in the vars that the file has, since those may bring
// others into being.
func withOverrides(value cue.Value, overrides []Var) cue.Value {
	for overrides = slices.Clone(overrides); len(overrides) > 0; {
		i := max(0, slices.IndexFunc(overrides, func(o Var) bool { return declaration(value, o).Exists() }))
		next := overrides[i]
		value = value.FillPath(cue.MakePath(cue.Str("vars"), cue.Str(next.Name)), typedFor(declaration(value, next), next.Text))
		overrides = slices.Delete(overrides, i, i+1)
	}
	return value
}

// typedFor reads the text of a --var as the kind of value that the file expects.
func typedFor(expected cue.Value, text string) any {
	kinds := expected.IncompleteKind()
	if !expected.Exists() || kinds&cue.StringKind != 0 {
		return text
	}
	if number, err := strconv.Atoi(text); err == nil && kinds&cue.IntKind != 0 {
		return number
	}
	if number, err := strconv.ParseFloat(text, 64); err == nil && kinds&cue.FloatKind != 0 {
		return number
	}
	if value, err := jsonvalue.Parse([]byte(text)); err == nil && kinds&(cue.ListKind|cue.StructKind) != 0 {
		return value
	}
	if text == "true" || text == "false" {
		return text == "true"
	}
	return text
}

func (r *cueReader) position(fallback Position, candidates ...token.Pos) Position {
	for _, candidate := range candidates {
		if !candidate.IsValid() || candidate.Filename() == "" {
			continue
		}
		name := candidate.Filename()
		if relative, err := filepath.Rel(filepath.Dir(r.absolute), name); err == nil {
			name = filepath.Join(filepath.Dir(r.file), relative)
		} else if paths := r.embeddedPaths[name]; len(paths) == 1 {
			name = filepath.Join(filepath.Dir(r.file), paths[0])
		} else if len(paths) > 1 { // it may be in either
			continue
		}
		return Position{File: name, Line: candidate.Line()}
	}
	return fallback
}

func (r *cueReader) explain(err error, written cue.Value) error {
	for _, each := range cueerrors.Errors(cueerrors.Sanitize(cueerrors.Promote(err, ""))) {
		candidates := cueerrors.Positions(each)
		if written.Exists() {
			candidates = append(candidates, written.LookupPath(cue.ParsePath(strings.Join(each.Path(), "."))).Pos())
		}
		message := cueerrors.String(each)
		if path := each.Path(); len(path) == 2 && path[0] == "vars" &&
			(strings.Contains(message, "incomplete value") || strings.Contains(message, "required")) {
			message += fmt.Sprintf("; give it one with %s %s=VALUE", option.Var, path[1])
		}
		if strings.HasSuffix(message, "without package clause") {
			message += "; add one after it, such as: package site"
		}
		if !strings.HasSuffix(message, "in empty disjunction:") { // only a heading for those that follow
			r.mistakes.Add(r.position(Position{File: r.file}, candidates...), "%s", message)
		}
	}
	if len(r.mistakes) == 0 {
		return Errorf(Position{File: r.file}, "%w", err)
	}
	return r.mistakes
}

func (r *cueReader) convert(value cue.Value, outer Position) *Node {
	at := r.position(outer, value.Pos())
	value, _ = value.Default()
	var result any
	var err error
	switch value.Kind() {
	case cue.StructKind:
		table := NewTable(at)
		fields, _ := value.Fields() // it is a struct
		for fields.Next() {
			table.Set(fields.Selector().Unquoted(), r.convert(fields.Value(), at))
		}
		return table
	case cue.ListKind:
		list := &Node{Kind: List, At: at}
		for items, _ := value.List(); items.Next(); {
			list.Items = append(list.Items, r.convert(items.Value(), at))
		}
		return list
	case cue.StringKind:
		result, err = value.String()
	case cue.BoolKind:
		result, err = value.Bool()
	case cue.FloatKind:
		result, err = value.Float64()
	case cue.IntKind:
		var number int64
		number, err = value.Int64()
		result = int(number)
	default:
		err = fmt.Errorf("%s has no meaning here", value.Kind())
	}
	if err != nil {
		r.mistakes.Add(at, "%s: %w", value.Path(), err)
	}
	converted := Scalar(result, at)
	if converted.Kind == Float {
		converted.Spelling = fmt.Sprint(value) // CUE keeps a number's digits
	}
	return converted
}

// noRegistry keeps the reading of a file from ever using the network.
type noRegistry struct{}

var _ modconfig.Registry = noRegistry{}

var errForeignModule = errors.New("only the packages of the file's own module can be imported")

func (noRegistry) ModFile(context.Context, module.Version) (*modfile.File, error) {
	return nil, errForeignModule
}

func (noRegistry) Fetch(context.Context, module.Version) (module.SourceLoc, error) {
	return module.SourceLoc{}, errForeignModule
}

func (noRegistry) ModuleVersions(context.Context, string) ([]string, error) {
	return nil, errForeignModule
}
