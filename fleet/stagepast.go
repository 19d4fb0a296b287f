package fleet

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/sub/sub/fleet/internal/choose"
	"github.com/sub/sub/fleet/internal/compile"
	"github.com/sub/sub/fleet/internal/config"
	"github.com/sub/sub/fleet/internal/git"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/option"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/provision"
)

// pastFleets is the files of a ref.
type pastFleets struct {
	*Fleets
	tree *git.Past
}

func (s *stage) openPast(ctx context.Context, substitutes func(string) *config.Substitutes) error {
	tree, err := git.OpenPast(ctx, filepath.Dir(s.written.given[0]), s.how.From)
	if err != nil {
		return err
	}
	s.opened, s.past = append(s.opened, tree.Close), &pastFleets{tree: tree}
	paths := existingIn(tree, s.written.given)
	if len(paths) < len(s.written.given) { // such as an estate's list, which may be newer than its files
		paths = append(paths, existingIn(tree, lists.Map(s.written.files, (*File).Path))...)
	}
	if len(paths) == 0 {
		return fmt.Errorf("it has no %s, so there are no hosts to upgrade; leave the option out", s.written.given[0])
	}
	loading, options := s.written.options, s.options
	loading.rehearsed = func(id string) *config.Substitutes { return substitutes(tree.Now(id)) }
	loading.pastName = func(path string) string { return tree.Respell(path, s.how.From) }
	options.Limit, options.Where, options.Commit = nil, nil, &Commit{Hash: tree.Hash, Time: tree.Time}
	loaded, err := LoadEstate(paths, loading)
	if err == nil {
		s.past.Fleets, err = s.open(ctx, loaded, options)
	}
	if err != nil {
		return errors.New("its files cannot be used:\n" + tree.Respell(err.Error(), s.how.From))
	} else if !slices.ContainsFunc(s.past.members, func(m *member) bool { return len(choose.Managed(s.castIn(m))) > 0 && m.Config.Provision != nil }) {
		return errors.New("it has none of the chosen hosts, so there are none to upgrade; choose one that it has, or leave the option out")
	}
	s.cast, err = s.cast.WithRetired(related(s.today.members), related(s.past.members), s.options.Limit != nil || s.options.Where != nil)
	return err
}

func existingIn(tree *git.Past, paths []string) (found []string) {
	for _, path := range paths {
		if then, exists := tree.Then(path); exists {
			found = append(found, then)
		}
	}
	return found
}

// aboutPast says of an error that it is not today's files which have failed.
func (s *stage) aboutPast(err error) error {
	const lead = "the stand-ins cannot be built as they were at "
	if errors.Is(err, ErrFailed) { // the report has the rest
		return fmt.Errorf("%s%s\nno change to today's files mends that; rehearse without %s until a commit has the fix", lead, s.how.From, option.From)
	}
	return errors.New(lead + s.how.From + ": " + s.past.tree.Respell(err.Error(), s.how.From))
}

// inputs returns all that goes into hosts which are built from the files.
func (p *pastFleets) inputs(ctx context.Context) (string, error) {
	inputs := p.tree.Hash
	members, _ := p.withSteps() // there are some
	calls, err := beginAll(ctx, members, StepOptions{})
	for _, c := range calls {
		program, _ := c.program(compile.Kind{}) // it has compiled
		inputs += fmt.Sprintf("%#v %#v %#v", program.Steps(), lists.Map(c.all, inventory.Host.Identity), c.secrets)
	}
	return inputs, p.first().masker.Err(err)
}

// destinations returns those of the steps' files, as far as they are known before a host is built.
func (p *pastFleets) destinations(ctx context.Context) (all []string) {
	members, _ := p.withSteps()                       // there are some
	calls, _ := beginAll(ctx, members, StepOptions{}) // what fails here fails the upgrade
	for _, c := range calls {
		program, _ := c.program(compile.Kind{})
		files, _ := program.Preview(c.hosts, c.stepInputs(ctx, ""))
		all = append(all, lists.Map(slices.Concat(files...), func(file provision.Preview) string { return file.Dest })...)
	}
	return all
}
