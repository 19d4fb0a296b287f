package app

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/suggest"
	"github.com/sub/sub/recipes"
)

const recipesFolder = "recipes"

// Add copies built-in recipes, or lists them. It overwrites nothing, and copies none if one is in the way.
func (a *App) Add(names []string) error {
	all := recipes.All()
	if len(names) == 0 {
		for _, recipe := range all {
			a.Printer.Raw(fmt.Sprintf("%-9s %s\n", recipe.Name, recipe.Summary))
		}
		a.Printer.Note("to copy one into " + recipesFolder + "/, run: sub add NAME")
		return a.verdict(nil)
	}
	known := lists.Map(all, func(r recipes.Recipe) string { return r.Name })
	var chosen []recipes.Recipe
	for n, name := range names {
		i := slices.Index(known, name)
		if i < 0 {
			return badInput("there is no built-in recipe %.80q%s", name, suggest.Hint(name, known))
		} else if folder := filepath.Join(recipesFolder, name); exists(a.path(folder)) && !holdsCopy(os.DirFS(a.path(folder)), all[i].Files) {
			return badInput("%s differs from the built-in recipe, and was left alone; nothing was added\nto compare the two, run this in an empty folder: sub add %s", folder, name)
		} else if slices.Index(names, name) == n {
			chosen = append(chosen, all[i])
		}
	}
	for _, recipe := range chosen {
		if err := a.addRecipe(recipe); err != nil {
			return err
		}
	}
	a.Printer.Raw(strings.Join(lists.Map(chosen, a.stepUsing), "\n"))
	return a.verdict(nil)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func holdsCopy(folder, original fs.FS) bool {
	files, _ := fs.ReadDir(original, ".") // it is embedded
	return !slices.ContainsFunc(files, func(file fs.DirEntry) bool {
		wanted, _ := fs.ReadFile(original, file.Name())
		found, err := fs.ReadFile(folder, file.Name())
		return err != nil || !bytes.Equal(bytes.ReplaceAll(found, []byte("\r\n"), []byte("\n")), wanted)
	})
}

// addRecipe leaves no half of a copy, which would pass for an edited one.
func (a *App) addRecipe(recipe recipes.Recipe) error {
	folder := filepath.Join(recipesFolder, recipe.Name)
	if exists(a.path(folder)) {
		a.Printer.Note(folder + " is there already")
		return nil
	} else if err := os.CopyFS(a.path(folder), recipe.Files); err != nil {
		return badInput("cannot write %s: %w", folder, errors.Join(err, removeIfThere(a.path(folder))))
	}
	a.Printer.Note("wrote " + folder)
	return nil
}

func removeIfThere(path string) error {
	if !exists(path) {
		return nil
	}
	return os.RemoveAll(path)
}

// stepUsing returns one for the file that is named, in whose folder its path starts.
func (a *App) stepUsing(recipe recipes.Recipe) string {
	use := filepath.Join(recipesFolder, recipe.Name)
	from, _ := filepath.Abs(filepath.Dir(a.path(a.paths()[0]))) // if either fails, so does Rel
	to, _ := filepath.Abs(a.path(use))
	if relative, err := filepath.Rel(from, to); err == nil {
		use = relative
	}
	return fmt.Sprintf("[[provision.cmds]]\nname = %q\nuse = %q\n%s", recipe.Name, use, recipe.Example)
}
