package site

import (
	"github.com/sub/sub/test/stories/internal/dice"
	"github.com/sub/sub/test/stories/internal/tree"
)

// EstateFile is the one with [estate].
const EstateFile = "estate.toml"

// estate sets EstateFlags, for about a quarter of the spellings.
func (w *writer) estate() {
	d, main := w.Spelling.In("estate"), w.fileName(w.Main)
	if !d.Chance("used", 25) {
		return
	}
	files := []string{main}
	if w.Base != nil { // it is included and goes first, wherever it is listed
		base := w.fileName(w.Base)
		files = dice.Pick(d, "files", files, []string{base, main}, []string{main, base})
	}
	if len(files) > 1 && d.Chance("flags", 60) {
		w.EstateFlags = []string{"-f", files[0], "-f", files[1]}
	} else {
		if d.Chance("pattern", 30) {
			files = append(files, "su?.*") // a file that is listed twice counts once
		}
		w.EstateFlags = []string{"-f", EstateFile}
		w.addFile(EstateFile, tree.Table{"estate": tree.Table{"files": tree.Texts(files...)}})
	}
	for i := 0; i < len(w.Flags); i += 2 {
		if w.Flags[i] != "-f" {
			w.EstateFlags = append(w.EstateFlags, w.Flags[i:i+2]...)
		}
	}
}

// borrow puts stages in a file of their own, and returns the generator that takes its hosts.
func (w *writer) borrow(name string, stages tree.List, managed bool) tree.Table {
	ssh := w.ssh()
	if !managed && !w.factNeedsSudo() && w.Spelling.Chance("no shell", 40) {
		ssh["shell"] = tree.Text("none")
		delete(ssh, "sudo_command")
		delete(ssh, "wait")
	}
	return tree.Table{"type": tree.Text("gen/sub"), "path": w.addFile(name, tree.Table{"ssh": ssh, "collect": stages})}
}
