package app

import (
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/sub/sub/fleet"
	"github.com/sub/sub/internal/plaintext"
	"github.com/sub/sub/remote"
)

//go:embed starter.toml
var starter string

// Init writes a starter file. It overwrites nothing.
func (a *App) Init() error {
	name := a.paths()[0]
	if len(a.paths()) > 1 {
		return badInput("init writes one file, and -f is given %d", len(a.paths()))
	} else if strings.EqualFold(filepath.Ext(name), ".cue") {
		return badInput("the starter is TOML, so its name cannot end in .cue")
	}
	file, err := os.OpenFile(a.path(name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666) // it is for version control, and the umask applies
	if errors.Is(err, fs.ErrExist) {
		return badInput("%s exists already, and was left alone; name another file with -f", name)
	} else if err != nil {
		return badInput("%w", err)
	}
	_, err = file.WriteString(starter)
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	var flags string
	if name != fleet.DefaultFile {
		flags = " " + remote.Quote("-f", name)
	}
	a.Printer.Raw(fmt.Sprintf("wrote %s; put your hosts and steps in it, then run: sub check%s\n", plaintext.Clean(name), plaintext.Clean(flags)))
	return a.verdict(nil)
}
