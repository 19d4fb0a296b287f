package provision

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"text/template"
	"text/template/parse"

	"github.com/sub/sub/internal/folder"
	"github.com/sub/sub/internal/textfile"
)

const (
	templateLimit = 10 << 20
	renderedLimit = 256 << 20
)

// fileTemplate is a parsed template, and what it reads.
type fileTemplate struct {
	*template.Template
	readsHost, readsHosts bool
	mayBeNil              bool // whether "<no value>" in its output is Go's doing
}

// noValue is what text/template prints for a nil, such as "index" gives for a missing key.
const noValue = "<no value>"

func parseTemplate(from folder.Folder, name string, size int64) (*fileTemplate, error) {
	if size > templateLimit {
		return nil, fmt.Errorf("template %s is larger than the limit of %d MiB", name, templateLimit>>20)
	}
	file, err := from.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	source, err := io.ReadAll(file)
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
		t.noteReads(true, each.Root)
	}
	return t, nil
}

// noteReads looks for .host and .hosts. Unless atTop, the dot is some other
// value, whose fields may have those names too.
func (t *fileTemplate) noteReads(atTop bool, nodes ...parse.Node) {
	for _, node := range nodes {
		switch node := node.(type) {
		case *parse.FieldNode:
			t.noteField(atTop, node.Ident...)
		case *parse.VariableNode:
			t.noteField(node.Ident[0] == "$", node.Ident[1:]...)
		case *parse.ChainNode:
			t.noteReads(atTop, node.Node)
		case *parse.ListNode:
			if node != nil {
				t.noteReads(atTop, node.Nodes...)
			}
		case *parse.PipeNode:
			for i := 0; node != nil && i < len(node.Cmds); i++ {
				t.noteCommand(atTop, node.Cmds[i].Args)
			}
		case *parse.ActionNode:
			t.noteReads(atTop, node.Pipe)
		case *parse.TemplateNode:
			t.noteReads(atTop, node.Pipe)
		case *parse.IfNode:
			t.noteReads(atTop, node.Pipe, node.List, node.ElseList)
		case *parse.RangeNode:
			t.noteReads(atTop, node.Pipe, node.ElseList)
			t.noteReads(false, node.List)
		case *parse.WithNode:
			t.noteReads(atTop, node.Pipe, node.ElseList)
			t.noteReads(isTop(atTop, node.Pipe), node.List)
		}
	}
}

func isTop(atTop bool, node parse.Node) bool {
	return node.String() == "$" || atTop && node.String() == "."
}

func (t *fileTemplate) noteCommand(atTop bool, args []parse.Node) {
	if len(args) > 2 {
		if key, ok := args[2].(*parse.StringNode); ok { // index . "hosts"
			t.noteField(isTop(atTop, args[1]), key.Text)
		}
	}
	t.noteReads(atTop, args...)
}

func (t *fileTemplate) noteField(ofTop bool, path ...string) {
	if ofTop && len(path) > 0 {
		t.readsHost = t.readsHost || path[0] == "host"
		t.readsHosts = t.readsHosts || path[0] == "hosts"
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
	missingKey = regexp.MustCompile(`^template: (.*?:\d+):\d+: executing ".*?" at <(.*)>: (?:map has no entry for key|error calling (\w+): not set$)`)
	execution  = regexp.MustCompile(`executing ".*?" at `)
)

func explainTemplate(err error) error {
	if match := missingKey.FindStringSubmatch(err.Error()); match != nil && match[3] != "" {
		return fmt.Errorf("%s: %s was given a value that is %w", match[1], match[3], ErrNotSet)
	} else if match != nil {
		return fmt.Errorf("%s: %s is %w", match[1], match[2], ErrNotSet)
	}
	return errors.New(execution.ReplaceAllString(strings.TrimPrefix(err.Error(), "template: "), ""))
}
