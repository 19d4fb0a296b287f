package fleet

import (
	"context"

	"github.com/sub/sub/fleet/internal/compile"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision"
)

// HostLedger is what a host's ledger says, whatever the file's steps are.
type HostLedger struct {
	Host string
	// Generation is empty on a blank host.
	Generation string
	// Fingerprint is the same for two names of one machine, as long as no run comes between the readings. It is empty on a blank host.
	Fingerprint string
	// MarkedBy is the task that has yet to finish there, if one has.
	MarkedBy lockfile.Task
	// Err is why it could not be read.
	Err error
}

type ledgersOptions struct{}

func (ledgersOptions) secrecy() secrecy { return noSecrets }

func (ledgersOptions) check(f *openFile) error {
	_, err := f.program(compile.Kind{Stepless: true})
	return err
}

// Ledgers reads that of each host. It needs none of the steps' files or secrets, and writes nothing.
func (f *Fleet) Ledgers(ctx context.Context) ([]HostLedger, error) {
	var ledgers []HostLedger
	_, err := operate(ctx, f, ledgersOptions{}, func(ctx context.Context, c *call) (*struct{}, error) {
		results, err := c.survey(ctx, false)
		ledgers = lists.Map(results, func(result provision.Result) HostLedger {
			ledger := HostLedger{Host: result.Host, Generation: result.Generation, Fingerprint: result.Fingerprint, MarkedBy: result.MarkedBy}
			if result.Generation == "" {
				ledger.Err = c.masker.Err(result.Err)
			}
			return ledger
		})
		return nil, err
	})
	return ledgers, err
}
