package stage

import (
	"cmp"
	"context"
	"fmt"

	"github.com/sub/sub/fleet/internal/compare"
	"github.com/sub/sub/internal/plaintext"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/remote"
)

// Compared is how a host that has grown differs from a fresh one.
type Compared struct {
	Name        string
	Differences []compare.Difference
}

// SurveyFresh reads the stand-ins once today's files have built them. It first widens the scope, since each
// side must be asked about the files that either is given; pastFiles returns those of the past's steps.
func (s *Stage) SurveyFresh(ctx context.Context, pastFiles func(context.Context) []string) {
	s.fresh = s.readLedgers(ctx)
	s.scope = s.scope.With(pastFiles(ctx))
	for _, host := range s.fresh {
		if host != nil {
			s.scope = s.scope.With(host.Written)
		}
	}
	s.readContents(ctx, s.fresh)
}

// CompareGrown reads them again once they have been upgraded. It is an error if any differs from what SurveyFresh found.
func (s *Stage) CompareGrown(ctx context.Context) (compared []Compared, err error) {
	masker, differing, states := s.today[0].Masker(), 0, s.readLedgers(ctx)
	s.readContents(ctx, states)
	for i, grown := range states {
		name := s.cast[i].Names[0]
		if grown == nil {
			continue
		} else if err := cmp.Or(s.fresh[i].Err, grown.Err); err != nil {
			return compared, masker.Err(fmt.Errorf("%s: %w", name, err))
		}
		found := s.scope.Report(compare.Side{Name: "fresh", State: s.fresh[i].State}, compare.Side{Name: "grown", State: grown.State}, masker.Text, s.warn)
		compared, differing = append(compared, Compared{name, found}), differing+min(len(found), 1)
	}
	if differing > 0 {
		return compared, fmt.Errorf("grown and fresh differ on %s", plaintext.Counted(differing, "host"))
	}
	return compared, nil
}

// readLedgers begins a state for each part that today's files build. The others' are nil.
func (s *Stage) readLedgers(ctx context.Context) []*compare.Host {
	members, states := s.today.members(), make([]*compare.Host, len(s.cast))
	for i, part := range s.cast {
		if part.Built {
			states[i] = compare.NewHost()
		}
	}
	for _, file := range s.today.withSteps() {
		err := file.AddLedgers(ctx, func(name string) *compare.Host { return states[s.cast.Find(members, file.InEstate(), name)] })
		states[0].Err = cmp.Or(states[0].Err, err)
	}
	return states
}

// readContents completes those states.
func (s *Stage) readContents(ctx context.Context, states []*compare.Host) {
	var hosts []inventory.Host
	byName := map[string]*compare.Host{}
	for i, address := range s.site.Addresses() {
		if name := address.String(); states[i] != nil {
			hosts, byName[name] = append(hosts, inventory.Host{Name: name, Target: remote.Target{Host: name}}), states[i]
		}
	}
	s.today.withSteps()[0].AddContents(ctx, s.scope, hosts, func(name string) *compare.Host { return byName[name] })
}
