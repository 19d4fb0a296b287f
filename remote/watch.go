package remote

import (
	"cmp"
	_ "embed"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/syntax"

	"github.com/sub/sub/internal/minify"
	"github.com/sub/sub/internal/shellstatus"
	"github.com/sub/sub/internal/shellsyntax"
)

//go:embed watch.sh
var watchSource string

var watchScript = sync.OnceValue(func() string { return strings.ReplaceAll(minify.Shell(watchSource), "\n", " ") })

// CouldNotTell returns an error if the command's result is no answer: it wrote to standard
// error, and something in it could not be run, or a member of a pipeline failed.
func (o Outcome) CouldNotTell() error {
	const cure = "if that is an answer, put 2>/dev/null after that command"
	switch status := cmp.Or(o.HiddenFailure, o.Status); {
	case o.Stderr == "":
		return nil
	case shellstatus.NotStarted(status):
		return fmt.Errorf("could not tell, since a command is missing or cannot be run (status %d); %s", status, cure)
	case o.HiddenFailure != 0:
		return fmt.Errorf("could not tell, since a command in a pipeline exited with status %d; %s", status, cure)
	}
	return nil
}

// watched returns the script with calls of watch.sh around the commands whose failure the shell
// would hide. It does what it did before, on the same lines. Unlike pipefail, this works in dash,
// sees every pipeline, and changes no status. What cannot be parsed is left for the host to judge.
func watched(script string) string {
	file, err := shellsyntax.Parse(script, syntax.LangBash)
	if err != nil || len(file.Stmts) == 0 || strings.HasSuffix(script, `\`) {
		return script
	}
	w := watcher{script: script, settled: map[*syntax.Stmt]bool{}}
	if last := file.Stmts[len(file.Stmts)-1]; !last.Negated {
		w.settled[last] = true
	}
	// Reports go to standard error, and must not land in what the script captures of it.
	for node := range syntax.Preorder(file) {
		if statement, ok := node.(*syntax.Stmt); ok && capturesStderr(statement) {
			w.skipFunctions = true
			if programOf(statement) == "exec" {
				return script
			}
		}
	}
	syntax.Walk(file, w.visit)
	return w.result()
}

// watcher finds where a script needs calls of watch.sh.
type watcher struct {
	script        string
	skipFunctions bool
	// settled holds the statements whose status is seen without another call.
	settled    map[*syntax.Stmt]bool
	insertions []insertion
}

type insertion struct {
	offset uint
	text   string
}

func (w *watcher) visit(node syntax.Node) (descend bool) {
	switch node := node.(type) {
	case *syntax.TimeClause, *syntax.CoprocClause: // ordinary commands to dash
		return false
	case *syntax.FuncDecl:
		return !w.skipFunctions
	case *syntax.CmdSubst, *syntax.ProcSubst:
		// Bash 5.2 drops a ";" after a here-document in these, and the parser's offsets leave out escapes within backquotes.
		text := w.textOf(node)
		return !strings.Contains(strings.ReplaceAll(text, "<<<", ""), "<<") && (!strings.HasPrefix(text, "`") || !strings.Contains(text, `\`))
	case *syntax.BinaryCmd:
		if node.Op == syntax.OrStmt && !node.X.Negated {
			w.settled[node.X] = true
		} else if node.Op == syntax.Pipe {
			w.watchMember(node.X)
			w.watchMember(node.Y)
		}
		return node.Op != syntax.PipeAll
	case *syntax.Stmt:
		if node.Background || redirectsStderr(node) {
			return false
		} else if startsProgram(node) && !w.settled[node] {
			w.surround(node, " { ", "; _sub_ran; } ")
		}
	}
	return true
}

func (w *watcher) textOf(node syntax.Node) string {
	end := min(node.End().Offset(), uint(len(w.script)))
	return w.script[min(node.Pos().Offset(), end):end]
}

// searchers exit 1 to say that they found nothing.
var searchers = []string{"grep", "egrep", "fgrep", "zgrep", "pgrep", "rg"}

func (w *watcher) watchMember(member *syntax.Stmt) {
	// Under bash's lastpipe, a member may set the script's own variables.
	if member.Cmd == nil || shellsyntax.IsPipe(member.Cmd) || redirectsStderr(member) || strings.Contains(w.script, "lastpipe") {
		return
	}
	harmless := 0
	if slices.Contains(searchers, path.Base(programOf(member))) {
		harmless = 1
	}
	w.settled[member] = true
	w.surround(member, fmt.Sprintf(" { _sub_member %d && :; ( ", harmless), " ); } ")
}

// surround puts text around a command and its redirections, within any "!" and before any here-document.
func (w *watcher) surround(statement *syntax.Stmt, before, after string) {
	start, end := statement.Cmd.Pos().Offset(), statement.Cmd.End().Offset()
	for _, redirect := range statement.Redirs {
		start, end = min(start, redirect.Pos().Offset()), max(end, redirect.Word.End().Offset())
	}
	w.insertions = append(w.insertions, insertion{start, before}, insertion{end, after})
}

func (w *watcher) result() string {
	slices.SortStableFunc(w.insertions, func(a, b insertion) int { return cmp.Compare(a.offset, b.offset) })
	var text strings.Builder
	var copied uint
	for _, next := range w.insertions {
		if next.offset > uint(len(w.script)) {
			return w.script
		}
		text.WriteString(w.script[copied:next.offset] + next.text)
		copied = next.offset
	}
	text.WriteString(w.script[copied:])
	if _, err := shellsyntax.Parse(text.String(), syntax.LangBash); err != nil {
		return w.script
	}
	return text.String()
}

func programOf(statement *syntax.Stmt) string {
	if call, ok := statement.Cmd.(*syntax.CallExpr); ok && len(call.Args) > 0 {
		return call.Args[0].Lit()
	}
	return ""
}

// startsProgram is false of "command -v", which in dash answers no with 127.
func startsProgram(statement *syntax.Stmt) bool {
	call, ok := statement.Cmd.(*syntax.CallExpr)
	return ok && len(call.Args) > 0 && (len(call.Args) == 1 || call.Args[0].Lit() != "command" || call.Args[1].Lit() != "-v")
}

func redirectsStderr(statement *syntax.Stmt) bool {
	return slices.ContainsFunc(statement.Redirs, movesStderr)
}

// capturesStderr reports whether a statement sends standard error anywhere but away.
func capturesStderr(statement *syntax.Stmt) bool {
	if pair, ok := statement.Cmd.(*syntax.BinaryCmd); ok && pair.Op == syntax.PipeAll {
		return true
	}
	return slices.ContainsFunc(statement.Redirs, func(r *syntax.Redirect) bool { return movesStderr(r) && r.Word.Lit() != "/dev/null" })
}

func movesStderr(r *syntax.Redirect) bool {
	return r.Op == syntax.RdrAll || r.Op == syntax.AppAll || r.N != nil && r.N.Value == "2"
}
