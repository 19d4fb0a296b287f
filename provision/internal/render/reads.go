package render

import "text/template/parse"

// noteReads looks for .host and .hosts. Unless atTop, the dot is some other
// value, whose fields may have those names too.
func (t *Template) noteReads(atTop bool, nodes ...parse.Node) {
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

func (t *Template) noteCommand(atTop bool, args []parse.Node) {
	if len(args) > 2 {
		if key, ok := args[2].(*parse.StringNode); ok { // index . "hosts"
			t.noteField(isTop(atTop, args[1]), key.Text)
		}
	}
	t.noteReads(atTop, args...)
}

func (t *Template) noteField(ofTop bool, path ...string) {
	if ofTop && len(path) > 0 {
		t.ReadsHost = t.ReadsHost || path[0] == "host"
		t.ReadsHosts = t.ReadsHosts || path[0] == "hosts"
	}
}
