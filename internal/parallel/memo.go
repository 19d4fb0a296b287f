package parallel

import "sync"

// Memo computes the value for each key once, however many goroutines ask for it.
// The zero value is ready to use.
type Memo[Value any] struct {
	mu    sync.Mutex
	calls map[string]func() Value
}

// Get returns the value for key. Only the first caller's compute runs, and the
// others wait for it.
func (m *Memo[Value]) Get(key string, compute func() Value) Value {
	m.mu.Lock()
	call, known := m.calls[key]
	if !known {
		if m.calls == nil {
			m.calls = map[string]func() Value{}
		}
		call = sync.OnceValue(compute)
		m.calls[key] = call
	}
	m.mu.Unlock()
	return call()
}

// Len returns how many keys have been asked for.
func (m *Memo[Value]) Len() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.calls)
}

// OnceEach returns a function that passes each text on to tell, unless it is a repeat or tell is nil. It is safe for concurrent use.
func OnceEach(tell func(text string)) func(text string) {
	var given sync.Map
	return func(text string) {
		if _, repeated := given.LoadOrStore(text, true); !repeated && tell != nil {
			tell(text)
		}
	}
}
