package remote

import (
	"context"
	"crypto/rand"
	"io"
	"sync"
	"syscall"
	"time"

	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/remote/internal/deadline"
)

// Pool keeps the shells of one reading command, so that its files log in to a host once
// for each way of reaching it. It is safe for concurrent use.
type Pool struct {
	mu sync.Mutex
	// room is how many more shells may lie idle.
	room int
	idle map[poolSlot]*loan
	// latest holds a session for each way, beside which another may be started.
	latest map[string]*session
}

type poolSlot struct {
	way  string
	root bool
}

// loan is a session that is lent out, or lies idle.
type loan struct {
	*session
	end context.CancelCauseFunc
}

// mostIdle bounds the memory of a pool. Further hosts are logged in to again.
const mostIdle = 4096

// NewPool keeps as many shells as there are descriptors to spare. Close it.
func NewPool() *Pool {
	limit := syscall.Rlimit{Cur: 1024}
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) // else the usual limit
	return &Pool{room: int(min(limit.Cur/8, mostIdle)), idle: map[poolSlot]*loan{}, latest: map[string]*session{}}
}

type poolKey struct{}

// Lending returns a context under which every Dialer borrows its shells from the pool, and gives
// them back when they are closed. Nothing may be changed on a host under it.
func (p *Pool) Lending(ctx context.Context) context.Context {
	return context.WithValue(ctx, poolKey{}, p)
}

// Close ends the idle shells. Those that are lent out end when they are closed.
func (p *Pool) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, kept := range p.idle {
		kept.finish()
	}
	p.room, p.idle = 0, nil
}

func (l *loan) finish() {
	l.drop()
	l.end(nil)
}

// borrow returns an idle shell if it still answers, else a new one. One that is wanted as root may be root's already.
func (p *Pool) borrow(ctx context.Context, way string, root bool, logIn openFunc) (*Shell, error) {
	kept, sibling := p.take(way, root)
	if kept != nil {
		shell := p.lend(ctx, way, kept)
		if shell.answers() {
			return shell, nil
		}
		shell.drop()
		shell.Close()
	}
	lasting, end := context.WithCancelCause(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, func() { end(context.Cause(ctx)) })()
	shell, err := openBeside(lasting, sibling, logIn)
	if err != nil {
		end(nil)
		return nil, err
	}
	return p.lend(ctx, way, &loan{shell.session, end}), nil
}

func (p *Pool) take(way string, root bool) (kept *loan, sibling *session) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if slot := (poolSlot{way, root}); p.idle[slot] != nil {
		kept = p.idle[slot]
		delete(p.idle, slot)
		p.room++
	}
	return kept, p.latest[way]
}

// openBeside saves the login if the sibling, which may be nil, can share its connection.
func openBeside(ctx context.Context, sibling *session, logIn openFunc) (*Shell, error) {
	if sibling != nil && sibling.process.Beside != nil {
		limit := deadline.New(ctx, sibling.options.silence)
		defer limit.Stop()
		if started, err := sibling.process.Beside(limit); err == nil {
			return newShell(ctx, limit, started, sibling.options)
		}
	}
	return logIn(ctx)
}

func (p *Pool) lend(ctx context.Context, way string, lent *loan) *Shell {
	p.mu.Lock()
	defer p.mu.Unlock()
	if before := p.latest[way]; before == nil || parallel.Closed(before.closed) {
		p.latest[way] = lent.session
	}
	unwatch := context.AfterFunc(ctx, func() { lent.end(context.Cause(ctx)) })
	return &Shell{lent.session, sync.OnceFunc(func() { p.keep(way, lent, unwatch()) })}
}

// keep ends a shell that is of no more use, or for which there is no room.
func (p *Pool) keep(way string, returned *loan, usable bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	slot := poolSlot{way, returned.isRoot}
	if usable && !parallel.Closed(returned.closed) && p.room > 0 && p.idle[slot] == nil {
		p.idle[slot] = returned
		p.room--
		return
	}
	if p.latest[way] == returned.session {
		delete(p.latest, way)
	}
	returned.finish()
}

// answers passes over any reply that the last borrower has left unread.
func (s *Shell) answers() bool {
	defer time.AfterFunc(s.options.silence, s.drop).Stop()
	word := rand.Text()
	err := s.Send("say " + word)
	for reply := Reply(nil); err == nil && reply.Word(0) != word; {
		reply, err = s.Receive(io.Discard)
	}
	return err == nil
}
