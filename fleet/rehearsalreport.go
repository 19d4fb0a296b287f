package fleet

import (
	"encoding/json"
	"time"

	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/plaintext"
)

// RehearsalReport is how a rehearsal came out.
type RehearsalReport struct {
	// Hosts are those that had stand-ins.
	Hosts []string
	// From is as in RehearseOptions.
	From   string
	Phases []Phase
	// Kept is set if the stand-ins are still there.
	Kept *Kept
}

// Kept holds commands for stand-ins that have outlasted their rehearsal.
type Kept struct {
	// Enter has one for each of the report's Hosts.
	Enter  []string `json:"enter"`
	Remove string   `json:"remove"`
}

// PhaseName is that of a Phase.
type PhaseName string

// The phases, in order. The last two need RehearseOptions.From.
const (
	FreshPhase   PhaseName = "fresh"
	AgainPhase   PhaseName = "again"
	UpgradePhase PhaseName = "upgrade"
	ComparePhase PhaseName = "compare"
)

// Phase is one part of a rehearsal.
type Phase struct {
	Name PhaseName
	OK   bool
	// Skipped is whether an earlier one has failed. If not, and it is not OK, Err says why.
	Skipped bool
	Err     error
	Took    time.Duration
	// Cached is whether the hosts of From were started from images.
	Cached bool

	// Run is its provision or plan, and Tests its tests, as far as it has come.
	Run      *EstateReport
	Tests    *ByFile[TestReport]
	Compared []ComparedHost
}

// ComparedHost is how a host that has grown differs from a fresh one. The sides are "fresh" and "grown", in that order.
type ComparedHost struct {
	Name        string       `json:"name"`
	Differences []Difference `json:"differences"`
}

// MarshalJSON gives the JSON of sub rehearse.
func (r RehearsalReport) MarshalJSON() ([]byte, error) {
	type phaseJSON struct {
		Name    PhaseName         `json:"name"`
		OK      bool              `json:"ok"`
		Skipped bool              `json:"skipped,omitempty"`
		Error   string            `json:"error,omitempty"`
		Seconds float64           `json:"seconds"`
		Cached  bool              `json:"cached,omitempty"`
		Files   []json.RawMessage `json:"files,omitempty"`
		Tests   []json.RawMessage `json:"tests,omitempty"`
		Hosts   []ComparedHost    `json:"hosts,omitempty"`
	}
	return marshal(struct {
		Phases []phaseJSON `json:"phases"`
		Hosts  []string    `json:"hosts"`
		Kept   *Kept       `json:"kept,omitempty"`
	}{lists.Map(r.Phases, func(p Phase) phaseJSON {
		entry := phaseJSON{
			Name: p.Name, OK: p.OK, Skipped: p.Skipped, Error: plaintext.Describe(p.Err, false),
			Seconds: p.Took.Round(time.Millisecond).Seconds(), Cached: p.Cached, Hosts: p.Compared,
		}
		if p.Run != nil {
			entry.Files = p.Run.byFile().entries()
		}
		if p.Tests != nil {
			entry.Tests = p.Tests.entries()
		}
		return entry
	}), r.Hosts, r.Kept})
}
