// Package expr checks and evaluates expressions over hosts.
package expr

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/vm"

	"github.com/sub/sub/internal/suggest"
)

// Schema is what an expression may read of a host. Hosts are structs made to
// fit it, so that a misspelt field is an error wherever it occurs, never nil.
type Schema struct {
	names []string
	host  reflect.Type
	scope reflect.Type
}

// goFieldPrefix starts the fields' names in Go, which no fact is likely to have.
const goFieldPrefix = "SubHostField"

// newSchema describes hosts with the given fields. An expression sees one as
// host and, if fleet is set, all of them as hosts.
func newSchema(fields map[string]reflect.Type, fleet bool) *Schema {
	s := &Schema{names: slices.Sorted(maps.Keys(fields))}
	var members []reflect.StructField
	for i, name := range s.names {
		tag := reflect.StructTag(fmt.Sprintf("expr:%q json:%[1]q", name))
		members = append(members, reflect.StructField{Name: fmt.Sprint(goFieldPrefix, i), Type: fields[name], Tag: tag})
	}
	s.host = reflect.StructOf(members)
	scope := []reflect.StructField{{Name: "Host", Type: s.host, Tag: `expr:"host"`}}
	if fleet {
		scope = append(scope, reflect.StructField{Name: "Hosts", Type: reflect.SliceOf(s.host), Tag: `expr:"hosts"`})
	}
	s.scope = reflect.StructOf(scope)
	return s
}

// Fleet is a list of hosts, ready to be read by expressions.
type Fleet struct{ hosts reflect.Value }

// Fleet makes count hosts out of what field returns for each; nil is the zero value.
func (s *Schema) Fleet(count int, field func(host int, name string) any) Fleet {
	hosts := reflect.MakeSlice(reflect.SliceOf(s.host), count, count)
	for i := range count {
		for j, name := range s.names {
			if value := field(i, name); value != nil {
				hosts.Index(i).Field(j).Set(reflect.ValueOf(value))
			}
		}
	}
	return Fleet{hosts}
}

// Program is a checked expression.
type Program struct {
	Reads
	schema   *Schema
	compiled *vm.Program
}

// Compile checks an expression's syntax, names and types.
func (s *Schema) Compile(source string) (*Program, error) {
	compiled, reads, err := s.check(source, true)
	if err != nil {
		return nil, err
	}
	return &Program{reads, s, compiled}, nil
}

func (s *Schema) check(source string, condition bool) (*vm.Program, Reads, error) {
	if strings.TrimSpace(source) == "" {
		return nil, Reads{}, errors.New("the expression is empty")
	}
	options := []expr.Option{expr.Env(reflect.Zero(s.scope).Interface())}
	if condition {
		options = append(options, expr.AsBool())
	}
	compiled, err := expr.Compile(source, options...)
	if err != nil {
		return nil, Reads{}, s.explain(err)
	}
	tree, err := parser.Parse(source) // afresh: the optimizer rewrites its own tree
	if err != nil {
		return nil, Reads{}, s.explain(err)
	}
	return compiled, findReads(tree.Node, s.names), nil
}

// ErrWithheld stands in for an evaluation's error, which may quote a secret in a form that cannot be masked.
var ErrWithheld = errors.New("the error is not shown, since the expression reads a secret")

// Holds evaluates the expression with one of the fleet as host; -1 is none.
func (p *Program) Holds(fleet Fleet, host int) (bool, error) {
	scope := reflect.New(p.schema.scope).Elem()
	if host >= 0 {
		scope.Field(0).Set(fleet.hosts.Index(host))
	}
	if scope.NumField() > 1 {
		scope.Field(1).Set(fleet.hosts)
	}
	result, err := expr.Run(p.compiled, scope.Interface())
	if err != nil {
		return false, p.schema.explain(err)
	}
	holds, ok := result.(bool)
	if !ok {
		return false, fmt.Errorf("the result is a %T, not true or false", result)
	}
	return holds, nil
}

var (
	noSuchField = regexp.MustCompile(`^type host has no (?:field|method) (.+)`)
	unknownName = regexp.MustCompile(`^unknown name (.+)`)
	notBoolean  = regexp.MustCompile(`^expected bool, but got (.+)`)
)

// explain words an error in the user's terms, not those of the generated types.
func (s *Schema) explain(err error) error {
	message := err.Error()
	if located, ok := errors.AsType[*file.Error](err); ok {
		message = located.Message
	}
	message = strings.NewReplacer(s.host.String(), "host", "expr.lazyHost", "host", "interface {}", "any").Replace(message)
	if match := noSuchField.FindStringSubmatch(message); match != nil {
		return s.noSuchField(match[1])
	}
	if match := unknownName.FindStringSubmatch(message); match != nil && slices.Contains(s.names, match[1]) {
		return fmt.Errorf("%s; did you mean host.%s?", message, match[1])
	}
	if match := notBoolean.FindStringSubmatch(message); match != nil {
		return fmt.Errorf("the result must be true or false, and is of type %s", match[1])
	}
	return errors.New(message)
}

func (s *Schema) noSuchField(field string) error {
	for _, name := range s.names {
		if strings.HasPrefix(name, field+"-") || strings.HasPrefix(name, field+".") {
			return fmt.Errorf("a host has no %q; did you mean host[%q]?", field, name)
		}
	}
	return fmt.Errorf("a host has no %q%s", field, suggest.Hint(field, s.names))
}
