package runner

import (
	"embed"
	"sync"

	"github.com/sub/sub/internal/minify"
)

//go:embed shell/*.sh
var shellFiles embed.FS

// A library is a file of shell functions. Each is sent to a host when it is
// first needed there, so a run with nothing to do sends little.
type library struct {
	text  func() string
	needs []*library
}

func newLibrary(name string, needs ...*library) *library {
	return &library{needs: needs, text: sync.OnceValue(func() string {
		text, err := shellFiles.ReadFile("shell/" + name)
		if err != nil {
			panic(err) // embedded
		}
		return minify.Shell(string(text))
	})}
}

var (
	ledgerLibrary  = newLibrary("ledger.sh")
	readLibrary    = newLibrary("read.sh", ledgerLibrary)
	historyLibrary = newLibrary("history.sh", ledgerLibrary)
	diskLibrary    = newLibrary("disk.sh", ledgerLibrary)
	turnLibrary    = newLibrary("turn.sh", diskLibrary)
	outputLibrary  = newLibrary("output.sh", ledgerLibrary)
	stepLibrary    = newLibrary("step.sh", turnLibrary, outputLibrary)
	errorsLibrary  = newLibrary("errors.sh", stepLibrary, newLibrary("attended.sh"))
	chainLibrary   = newLibrary("chain.sh", stepLibrary)
	stageLibrary   = newLibrary("stage.sh", stepLibrary)
	recordsLibrary = newLibrary("records.sh", stageLibrary)
	notesLibrary   = newLibrary("notes.sh", turnLibrary)
	exportLibrary  = newLibrary("export.sh", stageLibrary)
	installLibrary = newLibrary("install.sh")
	removeLibrary  = newLibrary("remove.sh")
	pruneLibrary   = newLibrary("prune.sh")
)

// load returns the text of the library and of what it needs, less what is
// loaded already.
func (l *library) load(loaded map[*library]bool) string {
	if loaded[l] {
		return ""
	}
	loaded[l] = true
	text := ""
	for _, needed := range l.needs {
		text += needed.load(loaded)
	}
	return text + l.text()
}
