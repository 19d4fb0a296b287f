package fleet

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"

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

func (o LogsOptions) check(f *Fleet) error {
	if o.Step != "" && !lockfile.ValidName(o.Step) {
		return badInput("%q cannot be the name of a step", o.Step)
	}
	_, err := f.program(programKind{stepless: true})
	return err
}

// Logs reads a step's output from each host. It is an error if none has any. Close the report.
func (f *Fleet) Logs(ctx context.Context, options LogsOptions) (*OutputReport, error) {
	return operate(ctx, f, options, func(ctx context.Context, _ map[string]string) (*OutputReport, error) {
		logs := &logStore{spool: new(spool), logs: map[string]stepLog{}}
		run, err := f.runEngine(ctx, programKind{stepless: true}, provision.Options{}, func(e *provision.Engine) []provision.Result {
			return e.Logs(ctx, options.Step, logs.open)
		})
		if err != nil {
			return nil, err
		}
		if len(logs.logs) > 0 && len(secretOnes(f.file.config.Facts)) > 0 {
			if f.learnSecretLets(ctx); ctx.Err() != nil { // afterwards, so that none in a log is too new
				return nil, errors.Join(ctx.Err(), logs.spool.close())
			}
		}
		report := &OutputReport{spool: logs.spool, advisor: run.advisor}
		report.Hosts = lists.Map(run.Hosts, func(result provision.Result) Output { return logs.output(result, f.masker()) })
		if err := run.judge(); err != nil || slices.ContainsFunc(report.Hosts, func(o Output) bool { return o.Open != nil }) {
			return report, err
		}
		return report, errors.New("no host has such a log")
	})
}

// logStore takes each host's log as it arrives.
type logStore struct {
	spool *spool
	mu    sync.Mutex
	logs  map[string]stepLog
}

type stepLog struct {
	step string
	text *spooled
}

// open is called again for a host after a lost connection.
func (s *logStore) open(host, step string) io.Writer {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, begun := s.logs[host]; !begun {
		s.logs[host] = stepLog{step, s.spool.open()}
	}
	return flushing{s.logs[host].text}
}

func (s *logStore) output(result provision.Result, m masker) Output {
	output := Output{Host: result.Host, Note: result.Note, Err: result.Err}
	if result.Status == provision.Skipped {
		output.Note = "of another generation, " + result.Generation
	} else if log, begun := s.logs[result.Host]; begun && result.Status != provision.Pending {
		output.Step = log.step
		log.text.finish(&output, m)
	}
	return output
}
