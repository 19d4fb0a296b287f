package provision

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"text/template"
	"text/template/parse"

	sprig "github.com/go-task/slim-sprig/v3"

	"github.com/sub/sub/internal/textfile"
	"github.com/sub/sub/remote"
)

const (
	templateLimit = 10 << 20
	renderedLimit = 256 << 20
)

// helpers are those of Sprig that give the same answer every time: a template
// that did not would make its step run for ever.
var helpers = sync.OnceValue(func() template.FuncMap {
	all := sprig.TxtFuncMap()
	chosen := template.FuncMap{
		"keys":       func(m map[string]any) []string { return slices.Sorted(maps.Keys(m)) },
		"shellquote": func(value any) string { return remote.Quote(fmt.Sprint(value)) },
	}
	for name := range strings.FieldsSeq(`
		upper lower title trim trimAll trimPrefix trimSuffix trunc substr repeat replace contains hasPrefix hasSuffix
		quote squote cat indent nindent split splitList splitn join sortAlpha toString toStrings
		regexMatch regexFind regexFindAll regexReplaceAll regexSplit regexQuoteMeta base dir ext
		b64enc b64dec sha1sum sha256sum toJson toPrettyJson fromJson
		default empty coalesce ternary fail int float64 atoi add add1 sub mul div mod max min until untilStep
		list first last rest initial append prepend concat reverse uniq without has compact dict get hasKey pluck`) {
		chosen[name] = all[name]
	}
	return chosen
})

// fileTemplate is a parsed template, and what it reads.
type fileTemplate struct {
	*template.Template
	readsHost, readsHosts bool
	mayBeNil              bool // whether "<no value>" in its output is Go's doing
}

// noValue is what text/template prints for a nil, such as "index" gives for a missing key.
const noValue = "<no value>"

func parseTemplate(name, path string, size int64) (*fileTemplate, error) {
	if size > templateLimit {
		return nil, fmt.Errorf("template %s is larger than the limit of %d MiB", name, templateLimit>>20)
	}
	source, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if bytes.HasPrefix(source, []byte("\xff\xfe")) || bytes.HasPrefix(source, []byte("\xfe\xff")) {
		return nil, fmt.Errorf("template %s is UTF-16: %w", name, &textfile.EncodingError{})
	}
	parsed, err := template.New(name).Option("missingkey=error").Funcs(helpers()).Parse(string(source))
	if err != nil {
		return nil, explainTemplate(err)
	}
	t := &fileTemplate{Template: parsed, mayBeNil: !bytes.Contains(source, []byte(noValue))}
	for _, each := range parsed.Templates() {
		t.noteReads(each.Root)
	}
	return t, nil
}

func (t *fileTemplate) noteReads(nodes ...parse.Node) {
	note := func(names ...string) {
		if len(names) > 0 {
			t.readsHost, t.readsHosts = t.readsHost || names[0] == "host", t.readsHosts || names[0] == "hosts"
		}
	}
	for _, node := range nodes {
		switch node := node.(type) {
		case *parse.FieldNode:
			note(node.Ident...)
		case *parse.VariableNode:
			note(node.Ident[1:]...)
		case *parse.ChainNode:
			note(node.Field...)
			t.noteReads(node.Node)
		case *parse.ListNode:
			if node != nil {
				t.noteReads(node.Nodes...)
			}
		case *parse.PipeNode:
			for i := 0; node != nil && i < len(node.Cmds); i++ {
				args := node.Cmds[i].Args
				if key, ok := args[min(2, len(args)-1)].(*parse.StringNode); ok && len(args) > 2 && strings.Trim(args[1].String(), ".$") == "" {
					note(key.Text) // index . "hosts"
				}
				t.noteReads(args...)
			}
		case *parse.ActionNode:
			t.noteReads(node.Pipe)
		case *parse.TemplateNode:
			t.noteReads(node.Pipe)
		case *parse.IfNode:
			t.noteReads(node.Pipe, node.List, node.ElseList)
		case *parse.RangeNode:
			t.noteReads(node.Pipe, node.List, node.ElseList)
		case *parse.WithNode:
			t.noteReads(node.Pipe, node.List, node.ElseList)
		}
	}
}

type boundedBuffer struct{ bytes.Buffer }

func (b *boundedBuffer) Write(p []byte) (int, error) {
	if b.Len()+len(p) > renderedLimit {
		return 0, fmt.Errorf("it renders to more than the limit of %d MiB", renderedLimit>>20)
	}
	return b.Buffer.Write(p)
}

func (t *fileTemplate) render(data map[string]any) ([]byte, error) {
	var rendered boundedBuffer
	if err := t.Execute(&rendered, data); err != nil {
		return nil, explainTemplate(err)
	}
	if at := bytes.Index(rendered.Bytes(), []byte(noValue)); at >= 0 && t.mayBeNil {
		line := 1 + bytes.Count(rendered.Bytes()[:at], []byte("\n"))
		return nil, fmt.Errorf("%s: line %d of the result has a value that is %w", t.Name(), line, ErrNotSet)
	}
	return rendered.Bytes(), nil
}

// ErrNotSet is wrapped by the error of a template that reads a missing key.
var ErrNotSet = errors.New("not set")

var (
	missingKey = regexp.MustCompile(`^template: (.*?:\d+):\d+: executing ".*?" at <(.*)>: map has no entry for key`)
	execution  = regexp.MustCompile(`executing ".*?" at `)
)

func explainTemplate(err error) error {
	if match := missingKey.FindStringSubmatch(err.Error()); match != nil {
		return fmt.Errorf("%s: %s is %w", match[1], match[2], ErrNotSet)
	}
	return errors.New(execution.ReplaceAllString(strings.TrimPrefix(err.Error(), "template: "), ""))
}
