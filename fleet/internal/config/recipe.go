package config

import (
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sub/sub/fleet/internal/document"
	"github.com/sub/sub/internal/folder"
	"github.com/sub/sub/internal/lfs"
	"github.com/sub/sub/provision/param"
	"github.com/sub/sub/remote"
)

const recipeFile = "recipe.toml"

// recipe is a checked recipe.toml. Its paths have been made to start at the folder of the file that uses it.
type recipe struct {
	table  *document.Node
	params []param.Param
}

// useRecipes gives each step the keys of its recipe, so that all else takes it for a step that is written out.
func (b *builder) useRecipes() {
	b.recipes = map[string]*recipe{}
	ownSteps := len(b.root.Get("provision").List("cmds"))
	for i, step := range b.everyStep() {
		use := step.Get("use")
		if use == nil {
			if with := step.Get("with"); with != nil {
				b.mistakes.Add(with.At, "step %s has with, which gives a recipe its params, and no use; for vars of its own, give it a let", step.Text("name"))
			}
			continue
		}
		if _, read := b.recipes[step.Text("use")]; !read {
			b.recipes[step.Text("use")] = b.readRecipe(use)
		}
		if used := b.recipes[step.Text("use")]; used != nil {
			used.lend(step, i >= ownSteps)
		}
	}
}

// readRecipe returns nil for one with a mistake.
func (b *builder) readRecipe(use *document.Node) *recipe {
	dir := use.AsText()
	name := folder.Join(dir, recipeFile)
	text, err := readText(b.folder(), name)
	if errors.Is(err, fs.ErrNotExist) || strings.HasSuffix(dir, ".toml") {
		b.mistakes.Add(use.At, "use names a folder with a %s, and there is no %s%s", recipeFile, name, b.recipeHint(dir))
		return nil
	} else if err == nil && lfs.IsPointer([]byte(text)) {
		err = lfs.ErrPointer
	}
	if err != nil {
		b.mistakes.Add(use.At, "use: %w", err)
		return nil
	}
	if !filepath.IsAbs(name) && !strings.HasPrefix(name, "~/") {
		name = filepath.Join(filepath.Dir(b.Path), name)
	}
	b.noteText(text)
	table, err := document.ParseTOML(name, text)
	schema := checker{confined: b.confined}
	if schema.mistakes, _ = errors.AsType[Error](err); err == nil {
		schema.check(table, recipeShape, "")
	}
	if b.mistakes = append(b.mistakes, schema.mistakes...); len(schema.mistakes) > 0 {
		return nil
	}
	startAt(dir, table.Get("script"))
	for _, file := range table.List("files") {
		startAt(dir, file.Get("src"))
	}
	return &recipe{table, b.buildParams(table.Get("params"), "params")}
}

// recipeHint says what to write for a use that leads to no recipe.
func (b *builder) recipeHint(dir string) string {
	if path.Base(dir) == recipeFile {
		return "; write the folder alone"
	}
	for _, other := range []string{"recipes/" + path.Base(dir), "../recipes/" + path.Base(dir)} {
		if _, err := b.folder().Stat(other + "/" + recipeFile); err == nil {
			return "; it starts at this file's folder, so write use = \"" + other + `"`
		}
	}
	return "\nif that is a built-in recipe, copy it with: sub add " + remote.Quote(path.Base(dir))
}

func startAt(dir string, local *document.Node) {
	if name := local.AsText(); name != "" && !path.IsAbs(name) && !strings.HasPrefix(name, "~/") {
		local.Value = folder.Join(dir, name)
	}
}

// rivals are the keys that say one thing in two ways. A step with either takes neither from its recipe.
var rivals = map[string]string{"cmd": "script", "script": "cmd", "probe": "probe_self", "probe_self": "probe"}

// lend gives a step the keys that it does not have itself. One that runs once has no use for what is about repeating.
func (r *recipe) lend(step *document.Node, inTask bool) {
	has := func(key string) bool { return step.Get(key).Written() }
	once := inTask || has("repeatable") && !step.Boolean("repeatable")
	repeats := !once && (step.Boolean("repeatable") || r.table.Boolean("repeatable"))
	for key, given := range r.table.Entries {
		switch {
		case !given.Written(), key == "params", key == "let", has(key), has(rivals[key]):
		case once && (key == "repeatable" || key == "probe"), repeats && has("repeatable") && strings.HasPrefix(key, "warn_"):
		default:
			step.Set(key, given)
		}
	}
	for name, let := range r.table.Get("let").Entries {
		if step.Get("let").Get(name) != nil || step.Get("with").Get(name) != nil || slices.Contains(step.Texts("secrets"), name) {
			continue
		} else if step.Get("let") == nil {
			step.Set("let", document.NewTable(let.At))
		}
		step.Get("let").Set(name, let)
	}
}

// recipeOf returns nil for a step that uses none.
func (f *File) recipeOf(step *document.Node) *recipe { return f.recipes[step.Text("use")] }
