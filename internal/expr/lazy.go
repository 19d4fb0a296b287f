package expr

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/vm"
)

// Lazy is a checked expression that asks for each field as it comes to it, so that
// only what it really reads can fail it. It is safe for concurrent use.
type Lazy struct {
	Reads
	schema   *Schema
	compiled *vm.Program
}

// fieldFunction is no name that an expression could write.
const fieldFunction = "host field"

// CompileLazy checks an expression as Compile does. Unless it is a condition, its
// result may be of any type.
func (s *Schema) CompileLazy(source string, condition bool) (*Lazy, error) {
	_, reads, err := s.check(source, condition)
	if err != nil {
		return nil, err
	}
	compiled, err := expr.Compile(source, expr.Function(fieldFunction, narrowTo), expr.Patch(fieldPatcher{}))
	if err != nil {
		return nil, s.explain(err)
	}
	return &Lazy{reads, s, compiled}, nil
}

// fieldPatcher passes whatever is about to be looked into through narrowTo.
type fieldPatcher struct{}

func (fieldPatcher) Visit(node *ast.Node) {
	narrow := func(object *ast.Node, property ast.Node) {
		if !isIndex(property) {
			ast.Patch(object, &ast.CallNode{Callee: &ast.IdentifierNode{Value: fieldFunction}, Arguments: []ast.Node{*object, property}})
		}
	}
	switch node := (*node).(type) {
	case *ast.MemberNode:
		narrow(&node.Node, node.Property)
	case *ast.BuiltinNode:
		if node.Name == "get" && len(node.Arguments) == 2 {
			narrow(&node.Arguments[0], node.Arguments[1])
		}
	case *ast.BinaryNode:
		if name, named := node.Left.(*ast.StringNode); named && node.Operator == "in" {
			narrow(&node.Right, name)
		}
	}
}

// ErrNothingFound is wrapped by the error of an expression that reads a host's field of nil.
var ErrNothingFound = errors.New("no host matched")

var fieldOfNil = regexp.MustCompile(`^cannot fetch (\S+) from <nil>$`)

// narrowTo turns a host into a table of the one field that is wanted. Anything else stays as it is.
func narrowTo(args ...any) (any, error) {
	host, isHost := args[0].(lazyHost)
	if !isHost {
		return args[0], nil
	}
	name := fmt.Sprint(args[1])
	if !slices.Contains(host.source.schema.names, name) {
		return nil, host.source.schema.noSuchField(name)
	}
	value, err := host.field(name)
	return map[string]any{name: value}, err
}

// Source is where an evaluation gets its hosts from.
type Source struct {
	Count int
	// Field gives a value of the schema's type. Its first error becomes the evaluation's, as it is.
	Field func(host int, name string) (any, error)
	// Hidden names the fields that a host leaves out where it is itself a value.
	Hidden []string
}

// reading is one evaluation's use of a Source.
type reading struct {
	Source
	schema *Schema
	err    error
}

// lazyHost is a host to an expression. It has no exported name but for those by
// which toJSON and string see it.
type lazyHost struct {
	index  int
	source *reading
}

func (h lazyHost) field(name string) (value any, err error) {
	if h.source.err == nil {
		value, h.source.err = h.source.Field(h.index, name)
	}
	return value, h.source.err
}

func (h lazyHost) table() map[string]any {
	fields := map[string]any{}
	for _, name := range h.source.schema.names {
		if !slices.Contains(h.source.Hidden, name) {
			fields[name], _ = h.field(name) // the reading keeps the error
		}
	}
	return fields
}

func (h lazyHost) MarshalJSON() ([]byte, error) { return json.Marshal(h.table()) }
func (h lazyHost) String() string               { return fmt.Sprint(h.table()) }

// Evaluate returns the expression's value for one of the hosts: nil, a string, an
// int, a float64, a bool, or a []any or map[string]any of these.
func (l *Lazy) Evaluate(source Source, host int) (any, error) {
	read := &reading{Source: source, schema: l.schema}
	scope := map[string]any{"host": lazyHost{host, read}}
	if l.Hosts {
		hosts := make([]any, source.Count)
		for i := range hosts {
			hosts[i] = lazyHost{i, read}
		}
		scope["hosts"] = hosts
	}
	value, err := expr.Run(l.compiled, scope)
	if err == nil {
		value, err = plain(value)
	}
	switch {
	case read.err != nil:
		return nil, read.err
	case err != nil:
		err = l.schema.explain(err)
		if match := fieldOfNil.FindStringSubmatch(err.Error()); match != nil && slices.Contains(l.schema.names, match[1]) {
			err = fmt.Errorf("%w, so there is no .%s to read", ErrNothingFound, match[1])
		}
		return nil, err
	}
	return value, nil
}

// Zero returns the zero value of a field's type.
func (s *Schema) Zero(name string) any {
	return reflect.Zero(s.host.Field(slices.Index(s.names, name)).Type).Interface()
}

// plain leaves only the types that a var has.
func plain(value any) (any, error) {
	switch value := value.(type) {
	case nil, string, int, bool:
		return value, nil
	case lazyHost:
		return plain(value.table())
	case fmt.Stringer: // a date or a duration
		return value.String(), nil
	}
	var err error
	switch typed := reflect.ValueOf(value); {
	case typed.CanInt():
		return int(typed.Int()), nil
	case typed.CanFloat():
		if _, err := json.Marshal(value); err != nil {
			return nil, fmt.Errorf("the result holds %v, which is no number", value)
		}
		return typed.Float(), nil
	case typed.Kind() == reflect.Slice || typed.Kind() == reflect.Array:
		list := make([]any, typed.Len())
		for i := 0; i < len(list) && err == nil; i++ {
			list[i], err = plain(typed.Index(i).Interface())
		}
		return list, err
	case typed.Kind() == reflect.Map:
		table := make(map[string]any, typed.Len())
		for entry := typed.MapRange(); err == nil && entry.Next(); {
			table[fmt.Sprint(entry.Key())], err = plain(entry.Value().Interface())
		}
		return table, err
	}
	return nil, errors.New("the result is not a string, a number, a boolean, a list or a table")
}
