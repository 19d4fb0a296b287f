package runner

import (
	"cmp"
	"errors"
	"io"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/remote"
)

// inlineLimit is the largest file that travels inside requests, which costs no
// round trip and no fork. A larger one is streamed.
const inlineLimit = 128 << 10

// Staging is the files of one step.
type Staging struct {
	Step       string
	HasSecrets bool
	// HasRecord is whether the ledger has one of the step's files.
	HasRecord bool
	// Token is in the name of all that a turn stages.
	Token string
	// LaterDests are those of the turn's later steps. To note their folders now saves each a flush.
	LaterDests []string
	Folders    []Folder
	Files      []File
	Removal    *Removal // if it has one
	// Leftovers stay in the record, so that they can be pruned later.
	Leftovers []Leftover
	// Unattended has the host decide what each file keeps of the old one, and whether that is
	// saved. The Files are then as for a blank host.
	Unattended bool
	// AcceptsLine ends a message whose cure is an edit of the step.
	AcceptsLine string
	// Streaming, if set, is called as the host is ready for each large file.
	Streaming func()
}

// File is one file to install.
type File struct {
	Dest  string
	Hash  string
	Size  int64
	Mode  uint32
	Owner string // as chown takes it, or empty
	// KeptOwner is, in the same form, what it keeps of the old file's owner and group.
	KeptOwner string
	// Kept is what the ledger records, to judge drift by.
	Kept Kept
	// Found is what the host had at Dest when all this was decided.
	Found FileInfo
	// Rule is where Mode comes from.
	Rule ModeRule
	// Validate, if set, is shell that must accept the staged file.
	Validate string
	// UpToDate is whether the host has the file already, so that it is only recorded.
	UpToDate bool
	// SaveOld is whether what it replaces is kept in the ledger.
	SaveOld bool
	// OldHash, if set, is what the old file must still have, since it is not saved.
	OldHash string
	// Open gives exactly Size bytes, or else an error.
	Open func() (io.ReadCloser, error)
}

// ModeRule is how a file gets its mode.
type ModeRule string

// The rules, as the shell's take_over spells them.
const (
	ModeGiven   ModeRule = "given"   // by the step
	ModePrivate ModeRule = "private" // for the owner only, unless a release installed the file
	ModeOpen    ModeRule = "open"    // that of the old file, or else readable by all
)

// noteFolders returns the call that comes before any other.
func (s Staging) noteFolders() string {
	prefixes := map[string]bool{}
	for _, dest := range append(lists.Map(s.Files, func(f File) string { return f.Dest }), s.LaterDests...) {
		folder, _ := path.Split(dest)
		prefixes[stagingPrefix(folder, s.Token)] = true
	}
	return call("stage_in", slices.Sorted(maps.Keys(prefixes))...)
}

// stageFiles makes the calls, each of which needs those before it to have succeeded. The token must
// start with the Token, and be the step's own. Large files go to stream, if there is one.
func (s Staging) stageFiles(token string, add func(call string), stream func(size int64, source io.Reader) error) error {
	try := func(function string, args ...string) { add(call(function, args...)) }
	batches := s.batches(token)
	for _, words := range folderRequests(s.Folders) {
		add(callOf(words))
	}
	for some := range slices.Chunk(batches, pathsPerCall) {
		try("make_private", lists.Map(some, batch.private)...)
	}
	var files []stagedFile
	for _, b := range batches {
		try("inherit", append([]string{b.private()}, lists.Map(b.files, stagedFile.dest)...)...)
		files = append(files, b.files...)
	}

	var hashes strings.Builder
	piece := make([]byte, pieceSize)
	for _, file := range files {
		source, err := file.Open()
		if err != nil {
			return err
		}
		streamed := stream != nil && file.Size > inlineLimit
		if streamed {
			try("create", file.path, "")
			err = stream(file.Size, source)
		} else {
			err = writeInline(file.path, source, piece, add)
		}
		if err = cmp.Or(err, source.Close()); err != nil {
			return err
		}
		if streamed { // SSH guards the bytes; what is left to go wrong is their number
			try("verify_size", file.path, strconv.FormatInt(file.Size, 10))
		} else {
			hashes.WriteString(hashLine(file.Hash, file.path))
		}
	}
	if hashes.Len() > 0 {
		try("verify", hashes.String())
	}
	add(`write_installer "$sub_installer"` + remote.Quote("\n"+s.installer(token, batches, files)))
	return nil
}

// writeInline makes a call for each pieceful.
func writeInline(path string, source io.Reader, piece []byte, add func(call string)) error {
	for first := true; ; first = false {
		n, err := source.Read(piece)
		if first {
			add(call("create", path) + " " + printfFormat(piece[:n]))
		} else if n > 0 {
			add("append " + printfFormat(piece[:n]))
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// printfFormat returns a format of which any printf makes exactly these bytes.
func printfFormat(data []byte) string {
	var format strings.Builder
	format.Grow(len(data) + len(data)/8 + 2)
	format.WriteByte('\'')
	for i, b := range data {
		switch {
		case b == '%' || b == '\\':
			format.Write([]byte{b, b})
		case b == '\n':
			format.WriteString(`\n`)
		case b < ' ' || b > '~' || b == '\'' || b == '-' && i == 0:
			format.Write([]byte{'\\', '0' + b>>6, '0' + b>>3&7, '0' + b&7})
		default:
			format.WriteByte(b)
		}
	}
	format.WriteByte('\'')
	return format.String()
}
