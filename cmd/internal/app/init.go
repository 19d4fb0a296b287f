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
	if strings.EqualFold(filepath.Ext(a.File), ".cue") {
		return badInput("the starter is TOML, so its name cannot end in .cue")
	}
	file, err := os.OpenFile(a.path(a.File), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666) // it is for version control, and the umask applies
	if errors.Is(err, fs.ErrExist) {
		return badInput("%s exists already, and was left alone; name another file with -f", a.File)
	} else if err != nil {
		return badInput("%w", err)
	}
	_, err = file.WriteString(starter)
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	var flags string
	if a.File != fleet.DefaultFile {
		flags = " " + remote.Quote("-f", a.File)
	}
	a.Printer.Raw(fmt.Sprintf("wrote %s; put your hosts and steps in it, then run: sub plan%s\n", plaintext.Clean(a.File), plaintext.Clean(flags)))
	return a.verdict(nil)
}
