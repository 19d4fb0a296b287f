package provision

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/provision/internal/runner"
)

// stageFiles sends those of a step's files that differ from the host's.
func stageFiles(h *hostRun, s *step) error {
	if h.attempts.underWay() { // the last step's success should not wait for an upload
		if err := h.conn.runner.Flush(); err != nil {
			return err
		}
		h.attempts.flushed()
	}
	if err := h.stop.protect(false); err != nil {
		return err
	}
	found, installed, err := h.conn.runner.Inspect(destinations(s.uploads))
	if err != nil {
		return err
	}
	staging := h.bound.staging(s)
	staging.Streaming = h.conn.madeProgress
	for i, u := range s.uploads {
		file, old := &staging.Files[i], found[u.Dest]
		if old.Exists && old.Doubt != "" {
			return cannotCompare(u.Dest, old)
		}
		file.UpToDate = h.bound.difference(u, old) == ""
		// What is not as sub left it is saved, unless that would put a secret in the ledger.
		maybeSecret := installed.Secret(u.Dest) || staging.HasSecrets && old.Hash == file.Hash
		file.SaveOld = old.Exists && !installed.Has(u.Dest, old.Hash) && !maybeSecret
	}
	if err := removeSurplus(h, s, installed, &staging); err != nil {
		return err
	}
	warnOfUnasked(h, s, found)
	err = h.conn.runner.Stage(staging)
	if problem := asProblem(err); problem != nil {
		h.report.setStep(problem.Step, StepFailed)
	}
	return err
}

func destinations(uploads []*upload) []string {
	return lists.Map(uploads, func(u *upload) string { return u.Dest })
}

// staging returns a step's files, as for a host of which nothing is known.
func (b *binding) staging(s *step) runner.Staging {
	staging := runner.Staging{Step: s.Name, HasSecrets: b.hasSecrets(s), Folders: s.folders}
	for _, u := range s.uploads {
		summed := b.content(u)
		staging.Files = append(staging.Files, runner.File{
			Dest: u.Dest, Hash: summed.hash, Size: summed.size, Mode: u.Mode, Owner: ownership(u.Owner, u.Group), Validate: u.validate, SaveOld: true,
			Open: func() (io.ReadCloser, error) {
				source, err := b.open(s, u)
				return &unchangedReader{ReadCloser: source, name: u.path, want: summed}, err
			},
		})
	}
	return staging
}

// unchangedReader fails at its end if its bytes are not those that were summed.
type unchangedReader struct {
	io.ReadCloser
	name  string
	want  content
	size  int64
	check uint32
}

func (r *unchangedReader) Read(p []byte) (n int, err error) {
	if err = io.EOF; r.size < r.want.size {
		n, err = r.ReadCloser.Read(p[:min(int64(len(p)), r.want.size-r.size)])
	}
	r.size, r.check = r.size+int64(n), crc32.Update(r.check, crc32.IEEETable, p[:n])
	if errors.Is(err, io.EOF) && (r.size != r.want.size || r.check != r.want.check) {
		err = fmt.Errorf("%s changed on this machine during the run; nothing was replaced", r.name)
	}
	return n, err
}
