package git

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sub/sub/fleet/internal/config"
	"github.com/sub/sub/internal/folder"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/provision"
)

// Steps is a file's steps, and what they get their values from.
type Steps struct {
	Program *provision.Program
	// Outers are the files that require this one and give it hosts.
	Outers []*config.File
	// EncryptedVars names the vars that came from files which Vault encrypts.
	EncryptedVars []string
}

// stepReader finds what git has of the repeatable steps. It runs nothing of any file's.
type stepReader struct {
	*Checkout
	Steps
	reads map[string]inventory.Reads
	// untracked holds files and folders, at least those that hold a source in the file's folder.
	untracked map[string]bool
	now       snapshot
	// working is nil if git does not track the file, or there is no repeatable step.
	working *version
}

func newStepReader(ctx context.Context, checkout *Checkout, steps Steps) (r *stepReader, err error) {
	r = &stepReader{Checkout: checkout, Steps: steps}
	if r.reads, err = steps.Program.InventoryReads(); err != nil || len(r.reads) == 0 {
		return r, r.file.Locate(err)
	}
	for step, reads := range r.reads {
		reads.Encrypted = slices.ContainsFunc(steps.EncryptedVars, func(name string) bool { return reads.AllVars || reads.Words[name] })
		r.reads[step] = reads
	}
	r.now = snapshot{top: r.top, root: r.top}
	if r.now.tracked, err = r.trackedFiles(ctx); err != nil {
		return nil, r.explain(err)
	}
	// Values that stand in for a file's text are at no path.
	if name, _ := below(r.top, r.path); !r.now.tracked[name] && exists(r.path, "") {
		return r, nil
	}
	if r.untracked, err = r.untrackedSources(ctx); err != nil {
		return nil, r.explain(err)
	}
	r.working = r.readValues(r.now, r.file, r.Outers)
	r.working.definitions = steps.Program.Definitions(r.file.WrittenVars(always), r.isDefined)
	r.working.texts = steps.Program.Definitions(r.file.WrittenVars(r.isInText), r.isInText)
	return r, nil
}

// trackedFiles returns them from the top, with the folders that hold them.
func (r *stepReader) trackedFiles(ctx context.Context) (map[string]bool, error) {
	listing, err := run(ctx, r.top, nil, "ls-files", "-z")
	tracked := map[string]bool{}
	for path := range strings.SplitSeq(listing, "\x00") {
		addWithFolders(tracked, path)
	}
	return tracked, err
}

func (r *stepReader) untrackedSources(ctx context.Context) (map[string]bool, error) {
	var tops []string
	for _, step := range r.file.Provision.Steps {
		for _, file := range step.Files {
			if top, _, _ := strings.Cut(filepath.Clean(file.Source), "/"); step.Repeatable && file.Source != "" && filepath.IsLocal(top) {
				tops = append(tops, ":(literal)"+top)
			}
		}
	}
	untracked := map[string]bool{}
	if len(tops) == 0 {
		return untracked, nil
	}
	listing, err := run(ctx, r.dir(), nil, append([]string{"ls-files", "-z", "--others", "--directory", "--"}, tops...)...)
	for path := range strings.SplitSeq(listing, "\x00") {
		untracked[filepath.Clean(path)] = true
	}
	return untracked, err
}

// isDefined reports whether a source in the working tree is part of its step's definition.
// Locks hold definitions, so the answer for a source must stay what it is.
func (r *stepReader) isDefined(source string) bool {
	for path := filepath.Clean(source); path != filepath.Dir(path); path = filepath.Dir(path) {
		if r.untracked[path] {
			return false
		}
	}
	return r.isBeside(source)
}

// isInText reports whether a commit of the working tree would have a source at the place that names it.
func (r *stepReader) isInText(source string) bool {
	path := filepath.Join(r.dir(), source)
	if name, _ := below(r.top, path); r.now.tracked[name] && !isLink(path) { // the usual case, which needs no walk
		return r.isBeside(source)
	}
	return r.isDefined(source) && r.now.reaches(path)
}

func always(string) bool { return true }

// isBeside reports whether a source is where a checkout of the file has it. It may not be if the file is reached through a link.
func (r *stepReader) isBeside(source string) bool {
	if filepath.IsAbs(source) || strings.HasPrefix(source, "~/") {
		return false
	}
	return r.file.Dir == r.dir() || source == "" || realPath(filepath.Join(r.file.Dir, source)) == realPath(filepath.Join(r.dir(), source))
}

// readCommit returns nil if the commit has no such file, or one that cannot be loaded.
func (r *stepReader) readCommit(ctx context.Context, commit string) (*version, error) {
	scratch, err := os.MkdirTemp("", "sub")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	past, err := writeTree(ctx, r.dir(), commit, scratch)
	if err != nil {
		return nil, err
	}
	then := snapshot{top: r.top, root: realPath(past.root)}
	file, _ := config.Load(filepath.Join(past.root, past.prefix, filepath.Base(r.path)), r.options)
	if file == nil || file.Provision == nil {
		return nil, nil //nolint:nilnil // that is no failure of git
	}
	v := r.readValues(then, file, lists.Map(r.Outers, func(outer *config.File) *config.File {
		if path, found := then.locate(pathFrom(outer.Dir, filepath.Base(outer.Path))); found {
			outer, _ = config.Load(path, r.options) // without it, it gave no host
		}
		return outer
	}))
	then.removeDeadLinks()
	r.define(v, then, file)
	return v, nil
}

// define adds an earlier version's definitions and texts. It leaves out the sources that the commit lacks, such as built artefacts.
func (r *stepReader) define(v *version, then snapshot, file *config.File) {
	isInText := func(source string) bool { return then.reaches(filepath.Join(realPath(file.Dir), source)) }
	vars, varsInText, spec := file.WrittenVars(always), file.WrittenVars(isInText), *file.Provision
	for _, step := range file.Provision.Steps {
		if !step.Repeatable {
			continue
		}
		step.Files = slices.DeleteFunc(slices.Clone(step.Files), func(f provision.FileSpec) bool {
			_, err := os.Stat(filepath.Join(file.Dir, f.Source))
			return err != nil || !r.isBeside(f.Source)
		})
		spec.Steps = []provision.StepSpec{step}
		if program, err := provision.Compile(spec); err == nil {
			maps.Copy(v.definitions, program.Definitions(vars, always))
			maps.Copy(v.texts, program.Definitions(varsInText, isInText))
		}
	}
}

// readValues takes one version of the file and of each outer one, which may be nil. It asks
// of them what today's steps read, since values are compared only where the texts are the same.
func (r *stepReader) readValues(files snapshot, file *config.File, outers []*config.File) *version {
	v := newVersion(r.reads)
	v.inventory.Read(file.Collect, files.filesFrom(r.file.Dir))
	for i, outer := range outers {
		if outer != nil {
			v.inventory.Read(outer.Collect, files.filesFrom(r.Outers[i].Dir))
		}
	}
	for _, sent := range r.Program.Sent() {
		if _, repeatable := r.reads[sent.Step]; repeatable {
			v.linked[sent.Step] += r.sumLinked(files, sent)
		}
	}
	return v
}

// sumLinked sums the tracked files of a source that its step's text leaves out: those
// that an untracked link or an absolute path leads to.
func (r *stepReader) sumLinked(files snapshot, sent *provision.Sent) string {
	sums := map[string]string{}
	for _, start := range slices.AppendSeq([]string{"."}, maps.Keys(sent.Links)) {
		source := sent.Source + "/" + start
		if r.isInText(source) {
			continue
		}
		for name, path := range files.filesFrom(r.file.Dir)(source) {
			if name = filepath.Join(start, name); name == "." || !sent.Excludes(name) {
				sums[name] = sumFile(path)
			}
		}
	}
	if len(sums) == 0 {
		return ""
	}
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", sums))) // in key order
}

// sumFile sums what can be read. Compiling has reported the rest.
func sumFile(path string) string {
	sum := sha256.New()
	if file, err := os.Open(path); err == nil {
		defer file.Close()
		_, _ = io.Copy(sum, file)
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}

// pathFrom returns where a name leads from a folder. It follows the links above that
// folder, unless the name leaves it, and none in the name.
func pathFrom(dir, name string) string {
	if filepath.IsLocal(name) {
		dir = realPath(dir)
	}
	return folder.Folder{Dir: dir}.Path(name)
}
