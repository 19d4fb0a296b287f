package rehearsal

import (
	"fmt"
	"slices"

	"github.com/sub/sub/fleet/internal/config"
	"github.com/sub/sub/fleet/internal/estate"
	"github.com/sub/sub/fleet/internal/standin"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/value"
)

// Substitutes returns a config.Options.Rehearsed. A file's own [rehearse] wins over those of the files that require it, and these over the estate's.
func Substitutes(members []*estate.Member, estates []*config.File) (func(id string) *config.Substitutes, error) {
	byID := map[string]*config.Substitutes{}
	for _, m := range members {
		for _, file := range append(slices.Clip(m.Config.Lenders), m.Config) {
			var roles []*config.File
			if file == m.Config {
				roles = lists.Map(m.RequiredBy, func(role *estate.Member) *config.File { return role.Config })
			} else if byID[file.ID] != nil {
				continue
			}
			var err error
			if byID[file.ID], err = config.NewSubstitutes(file, standin.RebootCommand, []*config.File{file}, roles, estates); err != nil {
				return nil, err
			}
		}
	}
	forOthers, err := config.NewSubstitutes(nil, standin.RebootCommand, estates)
	return func(id string) *config.Substitutes {
		if own := byID[id]; own != nil {
			return own
		}
		return forOthers
	}, err
}

// MadeUpLike returns a value of the same form as a Vault var's, with none of its texts and numbers.
func MadeUpLike(name string, secret any) any {
	leaves := 0
	return value.MapLeaves(secret, func(leaf any) any {
		leaves++
		if _, isText := value.AsText(leaf); !isText {
			return 10_000 + leaves
		} else if value.IsData(secret) {
			return config.MadeUp(fmt.Sprint(name, " ", leaves), "")
		}
		return config.MadeUp(name, "")
	})
}
