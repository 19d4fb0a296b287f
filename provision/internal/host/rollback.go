package host

import (
	"fmt"

	"github.com/sub/sub/lockfile"
)

// whyTakenBack explains the refusal of a step that the file would take back, given its last run.
func whyTakenBack(wanted lockfile.Wanted, step string, last lockfile.Lock) string {
	ran := fmt.Sprintf("step %s last ran here from commit %.12s", step, last.Commit)
	switch ancestry := wanted.Relate(last).Ancestry; {
	case wanted.Checkout != nil && wanted.Checkout.Err() != nil:
		return fmt.Sprintf("%s, and %v", ran, wanted.Checkout.Err())
	case ancestry == lockfile.Contains:
		return ran + ", and this file, which git does not track, would take it back to a version that ran earlier"
	case !wanted.Committed.IsZero() && last.Committed.After(wanted.Committed):
		return ran + ", which is later than this checkout"
	case ancestry != lockfile.Untold:
		return ran + ", which this checkout lacks, so it would be taken back"
	case wanted.Checkout != nil:
		return ran + ", and would go back to a version that ran earlier; a shallow clone cannot show that this is meant, so run: git fetch --unshallow"
	}
	return ran + ", and would go back to a version that ran earlier; without git's history, nothing shows that this is meant"
}
