package git

import (
	"sync"

	"github.com/sub/sub/internal/shortsum"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/lockfile"
)

// version is what git has of the repeatable steps, in the working tree or at one commit.
// Its maps are by step. It is safe for concurrent use.
type version struct {
	// definitions has each lockfile.Step.Definition, and texts each lockfile.Tracked.Text.
	definitions, texts map[string]string
	// linked has a digest of the tracked sources that a text leaves out.
	linked    map[string]string
	reads     map[string]inventory.Reads
	inventory inventory.Written
	// ofFleet has the digest of the inventory for each step that reads all of it.
	ofFleet map[string]func() string
}

func newVersion(reads map[string]inventory.Reads) *version {
	v := &version{reads: reads, definitions: map[string]string{}, texts: map[string]string{}, linked: map[string]string{}, ofFleet: map[string]func() string{}}
	for step, read := range reads {
		if read.AllHosts {
			v.ofFleet[step] = sync.OnceValue(func() string { return v.inventory.Digest(read, "") })
		}
	}
	return v
}

// tracked is zero for a once-step.
func (v *version) tracked(step, host string) lockfile.Tracked {
	reads, repeatable := v.reads[step]
	if !repeatable {
		return lockfile.Tracked{}
	}
	values := v.linked[step] + " "
	if reads.AllHosts {
		values += v.ofFleet[step]()
	} else {
		values += v.inventory.Digest(reads, host)
	}
	return lockfile.Tracked{Text: v.texts[step], Values: shortsum.Of(values, 16)}
}
