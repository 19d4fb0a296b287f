package spool

import (
	"io"
	"sync"

	"github.com/sub/sub/provision"
)

// Logs takes each host's log as it arrives.
type Logs struct {
	Spool

	mu     sync.Mutex
	byHost map[string]Log
}

// Log is one host's, with its text.
type Log struct {
	provision.Log
	Text *Text
}

// Open returns where a log is to be written. It may be called again for a host after a lost connection.
func (l *Logs) Open(log provision.Log) io.Writer {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.byHost == nil {
		l.byHost = map[string]Log{}
	}
	if _, begun := l.byHost[log.Host]; !begun {
		l.byHost[log.Host] = Log{log, l.NewText()}
	}
	return l.byHost[log.Host].Text.unbuffered()
}

// Of returns a host's, whose Text is nil if none has begun.
func (l *Logs) Of(host string) Log {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.byHost[host]
}
