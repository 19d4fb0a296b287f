package fleet

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/sub/sub/fleet/internal/secrets"
	"github.com/sub/sub/fleet/internal/spool"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision"
)

// LogsOptions says which log Logs reads.
type LogsOptions struct {
	// Step, if empty, is the one that began last on each host.
	Step string
}

// A log may hold any secret, so none may be missing.
func (LogsOptions) secrecy() secrecy { return allSecrets }

func (o LogsOptions) check(f *openFile) error {
	if o.Step != "" && !lockfile.ValidName(o.Step) {
		return badInput("%q cannot be the name of a step", o.Step)
	}
	_, err := f.program(programKind{stepless: true})
	return err
}

// Logs reads a step's output from each host. It is an error if none has any. Close the report.
func (f *Fleet) Logs(ctx context.Context, options LogsOptions) (*OutputReport, error) {
	return operate(ctx, f, options, func(ctx context.Context, c *call) (*OutputReport, error) {
		logs := &logStore{spool: new(spool.Spool), logs: map[string]stepLog{}}
		run, err := c.runEngine(ctx, programKind{stepless: true}, provision.Options{}, func(e *provision.Engine) []provision.Result {
			return e.Logs(ctx, options.Step, logs.open)
		})
		if err != nil {
			return nil, err
		}
		if len(logs.logs) > 0 && len(c.secretFacts()) > 0 {
			c.learnSecretLets(ctx) // afterwards, so that none in a log is too new
			if ctx.Err() != nil {
				return nil, errors.Join(ctx.Err(), logs.spool.Close())
			}
		}
		report := &OutputReport{spool: logs.spool, hints: run.hints}
		report.Hosts = lists.Map(run.Hosts, func(result provision.Result) Output { return logs.output(result, c.masker) })
		if err := run.judge(); err != nil || slices.ContainsFunc(report.Hosts, func(o Output) bool { return o.Open != nil }) {
			return report, err
		}
		return report, errors.New("no host has such a log")
	})
}

// logStore takes each host's log as it arrives.
type logStore struct {
	spool *spool.Spool
	mu    sync.Mutex
	logs  map[string]stepLog
}

type stepLog struct {
	step string
	text *spool.Text
}

// open is called again for a host after a lost connection.
func (s *logStore) open(host, step string) io.Writer {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, begun := s.logs[host]; !begun {
		s.logs[host] = stepLog{step, s.spool.NewText()}
	}
	return s.logs[host].text.Unbuffered()
}

func (s *logStore) output(result provision.Result, m secrets.Masker) Output {
	output := Output{Host: result.Host, Note: result.Note, Err: result.Err}
	if result.Status == provision.Skipped {
		output.Note = "of another generation, " + result.Generation
	} else if log, begun := s.logs[result.Host]; begun && result.Status != provision.Pending {
		output.Step = log.step
		output.setText(log.text, m)
	}
	return output
}
