package provision

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/sub/sub/remote"
)

// staging spells the shell that stages a step's files, and the installer that
// the step then runs to put them in place.
type staging struct {
	*binding
	step  *step
	token string
	files []stagedFile
}

type stagedFile struct {
	*upload
	step   *step
	size   int64
	staged string // its private name, beside its destination
	keep   bool   // whether what it replaces is saved
}

func (b *binding) newStaging(s *step, token string) *staging {
	return &staging{binding: b, step: s, token: token}
}

func (g *staging) prefix(u *upload) string {
	return strings.TrimSuffix(parentOf(u.Dest), "/") + "/.sub-" + g.token + "-"
}

// add keeps the extension, which some validators go by.
func (g *staging) add(u *upload, keep bool) {
	extension := path.Ext(u.Dest)
	if len(extension) > 16 {
		extension = ""
	}
	g.files = append(g.files, stagedFile{u, g.step, g.content(u).size, fmt.Sprint(g.prefix(u), len(g.files), extension), keep})
}

func manifestLine(hash, path string) string { return hash + "  " + path + "\n" }

// holdsSecrets stands for the hash in a second line, for the files of a step with secrets.
const holdsSecrets = "secret"

// written is the lines of files/ in the ledger: what steps have put in place.
type written map[string]bool

func (s *session) hearWritten() (written, error) {
	_, text, err := s.hearAll()
	lines := written{}
	for line := range strings.Lines(text) {
		lines[line] = true
	}
	return lines, err
}

func (w written) secret(dest string) bool { return w[manifestLine(holdsSecrets, dest)] }

// worthKeeping is true of a file that is not as sub left it, unless saving it
// would put a secret in the ledger.
func (w written) worthKeeping(dest string, file hostFile) bool {
	return file.exists && !w[manifestLine(file.hash, dest)] && !w.secret(dest)
}

// write makes the requests. Large files go to stream, if there is one.
func (g *staging) write(request func(string), stream func(stagedFile, io.Reader) error) error {
	try := func(function string, args ...string) { request("stage_try " + function + " " + remote.Quote(args...)) }
	prefixes := map[string]bool{}
	for _, file := range g.files {
		prefixes[g.prefix(file.upload)] = true
	}
	try("stage_in", slices.Sorted(maps.Keys(prefixes))...)
	for _, run := range runsOfFolders(g.step.folders) {
		try("make_folders", run...)
	}

	var manifest strings.Builder
	for _, file := range g.files {
		try("create", file.staged)
		streamed := stream != nil && file.size > inlineLimit
		err := g.read(file, func(source io.Reader) error {
			if streamed {
				return stream(file, source)
			}
			return writeInline(source, request)
		})
		if err != nil {
			return err
		}
		if streamed { // SSH guards the bytes; what is left to go wrong is their number
			try("verify_size", file.staged, fmt.Sprint(file.size))
		} else {
			manifest.WriteString(manifestLine(g.content(file.upload).hash, file.staged))
		}
	}
	if manifest.Len() > 0 {
		try("verify", manifest.String())
	}
	try("write_installer", g.installer())
	return nil
}

// runsOfFolders returns lists of an owner and some of its folders. Parents come
// first, so that none is made in passing, without its owner.
func runsOfFolders(folders []hostFolder) (runs [][]string) {
	owners := map[string]string{}
	for _, f := range folders {
		owners[f.path] = cmp.Or(owners[f.path], f.owner)
	}
	for _, path := range slices.Sorted(maps.Keys(owners)) {
		if last := len(runs) - 1; last < 0 || runs[last][0] != owners[path] || len(runs[last]) > pathsPerCall {
			runs = append(runs, []string{owners[path]})
		}
		runs[len(runs)-1] = append(runs[len(runs)-1], path)
	}
	return runs
}

// read hands over a file's bytes, and fails if they are not those that were summed.
func (g *staging) read(file stagedFile, use func(io.Reader) error) error {
	source, err := g.open(g.step, file.upload)
	if err != nil {
		return err
	}
	defer source.Close()
	check := crc32.NewIEEE()
	if err := use(io.TeeReader(io.LimitReader(source, file.size), check)); err != nil {
		return err
	}
	if check.Sum32() != g.content(file.upload).check {
		return file.changedLocally()
	}
	return nil
}

func (f stagedFile) changedLocally() error {
	return fmt.Errorf("%s changed on this machine during the run; nothing was replaced", f.path)
}

// writeInline sends small pieces, each of which tells the watchdog that the
// operator is there, however slow the link.
func writeInline(source io.Reader, request func(string)) error {
	piece := make([]byte, 8<<10)
	for {
		n, err := io.ReadFull(source, piece)
		if n > 0 {
			request("stage_try append " + printfFormat(piece[:n]))
		}
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// installer checks every file before it replaces any.
func (g *staging) installer() string {
	var script strings.Builder
	script.WriteString(installLibrary.text())
	line := func(words ...string) { script.WriteString(remote.Quote(words...) + "\n") }
	// One command serves all the files for which its first argument is the same.
	batched := func(command string, argument func(stagedFile) string) {
		groups := map[string][]string{}
		for _, file := range g.files {
			groups[argument(file)] = append(groups[argument(file)], file.staged)
		}
		delete(groups, "")
		for _, shared := range slices.Sorted(maps.Keys(groups)) {
			for paths := range slices.Chunk(groups[shared], pathsPerCall) {
				line(slices.Concat(strings.Fields(command), []string{shared}, paths)...)
			}
		}
	}
	for _, file := range g.files {
		line("replaceable", file.Dest)
		if file.validate != "" && file.Mode&0o100 != 0 {
			line("chmod", "700", file.staged)
		}
		if file.validate != "" {
			line("validate", file.staged, file.Dest, file.validate)
		}
	}
	batched("chown -h --", func(f stagedFile) string { return ownership(f.Owner, f.Group) })
	batched("chmod", func(f stagedFile) string { return fmt.Sprintf("%04o", f.Mode) })
	for _, file := range g.files {
		if file.keep {
			line("keep", file.Dest)
		}
	}
	if len(g.files) > 0 {
		line("sync") // or a power cut could leave an empty file under the old name
	}
	for _, file := range g.files {
		line("mv", "-f", file.staged, file.Dest)
	}
	var manifest strings.Builder
	for _, u := range g.step.uploads {
		manifest.WriteString(manifestLine(g.content(u).hash, u.Dest))
		if len(g.step.Secrets) > 0 {
			manifest.WriteString(manifestLine(holdsSecrets, u.Dest))
		}
	}
	line("written", g.step.Name, manifest.String())
	return script.String() + `exec "$@"`
}
