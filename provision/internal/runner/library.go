package runner

import (
	"embed"
	"strings"
	"sync"

	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/minify"
	"github.com/sub/sub/remote"
)

//go:embed shell/*.sh
var shellFiles embed.FS

// A library is a file of shell functions. Each is sent to a host when it is
// first needed there, so a run with nothing to do sends little.
type library struct {
	name, source string
	text         func() string // the source, minified
	needs        []*library
}

func newLibrary(name string, needs ...*library) *library {
	source, err := shellFiles.ReadFile("shell/" + name)
	if err != nil {
		panic(err) // embedded
	}
	return &library{name: name, source: string(source), needs: needs, text: sync.OnceValue(func() string { return minify.Shell(string(source)) })}
}

var (
	ledgerLibrary   = newLibrary("ledger.sh")
	readLibrary     = newLibrary("read.sh", ledgerLibrary)
	historyLibrary  = newLibrary("history.sh", ledgerLibrary)
	diskLibrary     = newLibrary("disk.sh", ledgerLibrary)
	turnLibrary     = newLibrary("turn.sh", diskLibrary)
	outputLibrary   = newLibrary("output.sh", ledgerLibrary)
	stepLibrary     = newLibrary("step.sh", turnLibrary, outputLibrary)
	errorsLibrary   = newLibrary("errors.sh", stepLibrary, newLibrary("attended.sh"), newLibrary("standby.sh"))
	chainLibrary    = newLibrary("chain.sh", stepLibrary)
	stageLibrary    = newLibrary("stage.sh", stepLibrary)
	packedLibrary   = newLibrary("packed.sh", stageLibrary, installerText)
	recordsLibrary  = newLibrary("records.sh", stageLibrary)
	notesLibrary    = newLibrary("notes.sh", turnLibrary)
	exportLibrary   = newLibrary("export.sh", stageLibrary)
	installLibrary  = newLibrary("install.sh")
	removeLibrary   = newLibrary("remove.sh")
	pruneLibrary    = newLibrary("prune.sh")
	takeoverLibrary = newLibrary("takeover.sh")
)

// installerText sets the variable from which each step's installer takes its functions.
var installerText = &library{name: "installer", text: sync.OnceValue(func() string { return "sub_installer=" + remote.Quote(installLibrary.text()) + "\n" })}

// load returns the text of the library and of what it needs, less what is
// loaded already.
func (l *library) load(loaded map[string]bool) string {
	return strings.Join(lists.Map(l.missing(loaded), func(each *library) string { return each.text() }), "")
}

// missing returns the library after what it needs, less what is loaded already, and marks those as loaded.
func (l *library) missing(loaded map[string]bool) (all []*library) {
	if loaded[l.name] {
		return nil
	}
	loaded[l.name] = true
	for _, needed := range l.needs {
		all = append(all, needed.missing(loaded)...)
	}
	return append(all, l)
}
