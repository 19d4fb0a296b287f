// Package recipes holds those that "sub add" copies into a repository.
package recipes

import (
	"embed"
	"io/fs"
	"slices"
	"strings"

	"github.com/sub/sub/internal/lists"
)

//go:embed */recipe.toml */run.sh
var files embed.FS

// Recipe is a built-in one. Its recipe.toml opens with a comment: the Summary, a blank line, and the Example.
type Recipe struct {
	Name, Summary string
	// Example is the lines of a step that give it params.
	Example string
	Files   fs.FS
}

// All returns them by name.
func All() []Recipe {
	folders, _ := files.ReadDir(".") // what is embedded can be read
	return lists.Map(folders, func(folder fs.DirEntry) Recipe {
		own, _ := fs.Sub(files, folder.Name())
		text, _ := fs.ReadFile(own, "recipe.toml")
		comment, _, _ := strings.Cut(string(text), "\n\n")
		lines := lists.Map(slices.Collect(strings.Lines(comment+"\n")), func(line string) string { return strings.TrimPrefix(line, "# ") })
		return Recipe{Name: folder.Name(), Summary: strings.TrimSpace(lines[0]), Example: strings.Join(lines[2:], ""), Files: own}
	})
}
