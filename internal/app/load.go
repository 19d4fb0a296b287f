package app

import (
	"errors"
	"io/fs"
	"math"
	"os"
	runtimemetrics "runtime/metrics"
	"time"

	"github.com/sub/sub/internal/config"
)

func (a *App) overrides() ([]config.Override, error) {
	var overrides []config.Override
	for _, assignment := range a.Vars {
		override, err := config.ParseOverride(assignment)
		if err != nil {
			return nil, badInput("--var: %w", err)
		}
		overrides = append(overrides, override)
	}
	return overrides, nil
}

// Load reads and checks the file.
func (a *App) Load() (*config.File, error) {
	overrides, err := a.overrides()
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(a.path(a.File)); errors.Is(err, fs.ErrNotExist) && a.File == DefaultFile {
		return nil, badInput("there is no %s here; name a file with -f, or write one with: sub init", DefaultFile)
	}
	var file *config.File
	if err := a.bounded(func() (err error) {
		file, err = config.Load(a.path(a.File), overrides)
		return err
	}); err != nil {
		return nil, err
	}
	a.Printer.Hide(file.SecretsAtHand()...)
	return file, nil
}

const (
	loadTime   = time.Minute
	loadMemory = 1 << 30
)

var errRunaway = errors.New("reading it takes more than the limit of a minute or 1 GiB of memory; look for a loop that is too long")

// bounded gives up on a load, since CUE can compute for ever. It cannot be
// cancelled either, so the process has to end after errRunaway.
func (a *App) bounded(load func() error) error {
	loaded := make(chan error, 1)
	go func() { loaded <- load() }()
	heap, least := []runtimemetrics.Sample{{Name: "/gc/heap/live:bytes"}}, uint64(math.MaxUint64)
	for began := time.Now(); time.Since(began) < loadTime; {
		select {
		case <-a.Stop:
			return ErrInterrupted
		case err := <-loaded:
			if err != nil {
				return BadInput{err}
			}
			return nil
		case <-time.After(time.Second / 10):
		}
		runtimemetrics.Read(heap)
		least = min(least, heap[0].Value.Uint64())
		if heap[0].Value.Uint64()-least > loadMemory {
			break
		}
	}
	return badInput("%s: %w", a.File, errRunaway)
}
