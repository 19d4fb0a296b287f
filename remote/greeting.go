package remote

import (
	_ "embed"
	"encoding/base64"
	"errors"
	"io"
	"sync"

	"github.com/sub/sub/internal/minify"
)

var (
	//go:embed reset.sh
	resetSource string
	//go:embed bashenv.sh
	bashEnvSource string
	//go:embed apart.sh
	apartSource string

	resetScript = sync.OnceValue(func() string {
		return "_judge=" + Quote(minify.Shell(bashEnvSource)) + "\n" + minify.Shell(resetSource)
	})
	apartScript = sync.OnceValue(func() string { return minify.Shell(apartSource) })
)

// greeting is the first that a shell is sent. It undoes what start-up files have done, and asks for a reply.
func (s *Shell) greeting() string {
	return resetScript() + s.defineSay + "\n" + apartScript() + "say ready\n"
}

// errPiecesEnded means that the shell has ended, though a job may keep its session open.
var errPiecesEnded = errors.New("the shell has ended")

// pieces reads the bytes that apart.sh has wrapped, and drops whatever else is on their stream.
type pieces struct {
	outer   frames
	decoded []byte
	err     error
}

func (p *pieces) Read(to []byte) (int, error) {
	for len(p.decoded) == 0 && p.err == nil {
		var reply Reply
		if reply, p.err = p.outer.nextRaw(io.Discard); p.err == nil && len(reply) == 0 {
			p.err = errPiecesEnded
		} else if reply.Word(0) == wrappedPiece {
			p.decoded, p.err = base64.StdEncoding.DecodeString(reply.Word(1))
		}
	}
	if len(p.decoded) == 0 {
		return 0, p.err
	}
	n := copy(to, p.decoded)
	p.decoded = p.decoded[n:]
	return n, nil
}
