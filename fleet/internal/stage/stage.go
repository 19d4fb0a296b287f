// Package stage puts the open files of a rehearsal on stand-ins: it casts their hosts, moves them
// there, and compares the hosts that have grown with fresh ones. Its caller runs the steps.
package stage

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sub/sub/fleet/internal/choose"
	"github.com/sub/sub/fleet/internal/compare"
	"github.com/sub/sub/fleet/internal/estate"
	"github.com/sub/sub/fleet/internal/rehearsal"
	"github.com/sub/sub/fleet/internal/secrets"
	"github.com/sub/sub/fleet/internal/standin"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/option"
	"github.com/sub/sub/internal/plaintext"
	"github.com/sub/sub/inventory"
)

// File is an open file of an estate, whose dialer can only enter stand-ins.
type File interface {
	InEstate() *estate.Member
	// Chosen returns the hosts that it acts on.
	Chosen() []inventory.Host
	LacksShell(host inventory.Host) bool
	// VaultVars names those that came from encrypted files.
	VaultVars() []string
	// ReadSecrets reads some for the hosts, and fails if one is missing.
	ReadSecrets(ctx context.Context, names []string, hosts []inventory.Host) (secrets.Values, error)
	// Masker is that of its estate.
	Masker() secrets.Masker
	// MoveTo makes these hosts its whole fleet.
	MoveTo(hosts []inventory.Host)
	// YieldClaim has it leave blank hosts alone.
	YieldClaim()
	// AddLedgers adds its steps to the states of its hosts.
	AddLedgers(ctx context.Context, of func(host string) *compare.Host) error
	// AddContents adds all the rest to the states of any hosts, which it reads as root.
	AddContents(ctx context.Context, scope compare.Scope, hosts []inventory.Host, of func(host string) *compare.Host)
}

// Files are those of one estate, in order.
type Files []File

func (f Files) members() []*estate.Member { return lists.Map(f, File.InEstate) }

func (f Files) withSteps() Files {
	return slices.DeleteFunc(slices.Clone(f), func(file File) bool { return file.InEstate().Config.Provision == nil })
}

// Stage is the stand-ins of one rehearsal, and the files that run on them.
type Stage struct {
	today, past Files
	warn        func(string)

	cast  rehearsal.Cast
	scope compare.Scope
	site  *standin.Site
	// fresh holds what SurveyFresh has read.
	fresh []*compare.Host
}

// New gives a part to each of the chosen servers that has a shell.
func New(today Files, chosen map[estate.Server]bool, warn func(string)) (*Stage, error) {
	members := today.members()
	cast, err := rehearsal.NewCast(members, func(m *estate.Member, host inventory.Host) bool {
		return chosen[m.Server(host.Name)] && !today[slices.Index(members, m)].LacksShell(host)
	})
	if err != nil {
		return nil, err
	}
	return &Stage{today: today, cast: cast, warn: warn}, nil
}

// AddPast takes the files of a git ref, and gives parts to the hosts that only they have. Where the chosen hosts are a sample, so are those.
func (s *Stage) AddPast(past Files, sample bool) (err error) {
	if !slices.ContainsFunc(past.withSteps(), func(file File) bool { return len(choose.Managed(s.castIn(past, file))) > 0 }) {
		return errors.New("it has none of the chosen hosts, so there are none to upgrade; choose one that it has, or leave the option out")
	}
	s.past = past
	s.cast, err = s.cast.WithRetired(s.today.members(), past.members(), sample)
	return err
}

// LayOut returns the stand-ins, none of which has started. The paths are those that the estate was loaded from.
func (s *Stage) LayOut(ctx context.Context, settings rehearsal.Settings, production *rehearsal.Production, paths []string) (*standin.Site, error) {
	layout, err := settings.Layout(ctx, s.cast)
	if err != nil {
		return nil, err
	} else if err := settings.Fence(ctx, &layout, production, s.warn); err != nil {
		return nil, err
	}
	layout.Subject = strings.Join(lists.Map(paths, func(path string) string { absolute, _ := filepath.Abs(path); return absolute }), "\n")
	s.site, s.scope = standin.NewSite(layout), compare.ScopeOf(slices.Concat(settings.Estates, settings.Files))
	return s.site, nil
}

// WarnOfUnbuilt is for a file whose steps and tests will miss the hosts that it only reads.
func (s *Stage) WarnOfUnbuilt() {
	members := s.today.members()
	for n, m := range members {
		var read []string
		anyBuilt := false
		for _, host := range m.Hosts {
			if host.Unmanaged && !s.today[n].LacksShell(host) {
				i := s.cast.Find(members, m, host.Name)
				read, anyBuilt = append(read, host.Name), anyBuilt || i >= 0 && s.cast[i].Built
			}
		}
		if len(read) > 0 && !anyBuilt && len(s.today[n].Chosen()) > 0 && len(m.RequiredBy) == 0 {
			s.warn(fmt.Sprintf("%s reads %s, and none of those is built here; if it needs one, rehearse that host's file too, and have any %s choose it",
				m.Config.Path, plaintext.Some(read, 3), option.Limit))
		}
	}
}
