package program

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision/internal/runner"
)

// ForRunner returns a step as this host is to run it, given its lock.
func (b *Binding) ForRunner(s *Step, lock lockfile.Lock, beside Beside) runner.Step {
	return runner.Step{
		Name: s.Name, Script: s.Script, Interpreter: s.interpreter(), Tolerant: s.Tolerant, Env: b.Env(s), Timeout: s.Timeout,
		HasFiles: len(s.Files) > 0, Lock: lock, Manifest: b.ManifestFor(s, lock, beside),
	}
}

// Staging returns a step's files, as for a host of which nothing is known.
func (b *Binding) Staging(s *Step) runner.Staging {
	staging := runner.Staging{Step: s.Name, HasSecrets: b.HasSecrets(s), Folders: b.Folders(s), AcceptsLine: s.AcceptsLine()}
	for _, u := range b.Uploads(s) {
		summed, rule, mode := b.Content(u), b.ModeRule(s, u), u.Mode
		if rule == runner.ModePrivate {
			mode &= 0o700
		}
		staging.Files = append(staging.Files, runner.File{
			Dest: u.Dest, Hash: summed.Hash, Size: summed.Size, Mode: mode, Rule: rule, Owner: ownership(u.Owner, u.Group), Validate: u.Validate,
			Open: func() (io.ReadCloser, error) {
				source, err := b.Open(s, u)
				return &unchangedReader{ReadCloser: source, name: u.Path, want: summed}, err
			},
		})
	}
	return staging
}

// unchangedReader fails at its end if its bytes are not those that were summed.
type unchangedReader struct {
	io.ReadCloser
	name  string
	want  Content
	size  int64
	check uint32
}

func (r *unchangedReader) Read(p []byte) (n int, err error) {
	err = io.EOF
	if r.size < r.want.Size {
		n, err = r.ReadCloser.Read(p[:min(int64(len(p)), r.want.Size-r.size)])
	}
	r.size, r.check = r.size+int64(n), crc32.Update(r.check, crc32.IEEETable, p[:n])
	if errors.Is(err, io.EOF) && (r.size != r.want.Size || r.check != r.want.check) {
		err = fmt.Errorf("%s changed on this machine during the run; nothing was replaced", r.name)
	}
	return n, err
}
