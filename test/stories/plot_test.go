package stories

import (
	"fmt"

	"pgregory.net/rapid"

	"github.com/sub/sub/test/stories/internal/dice"
	"github.com/sub/sub/test/stories/internal/site"
)

// plot is all of a story's chance. It is drawn before anything runs, so that
// rapid can drop a scene or a step, and leave the rest as it was.
type plot struct {
	// A scene is a few changes, a command, and what its hints lead to.
	scenes []dice.Dice
	steps  []dice.Dice
	site   dice.Dice
}

func plots(seed uint64) *rapid.Generator[plot] {
	mostScenes, mostSteps := 3, 3 // most stories are short, since there are to be many
	if seed%10 == 0 {
		mostScenes, mostSteps = 12, 5
	}
	return rapid.Custom(func(t *rapid.T) plot {
		return plot{
			scenes: rapid.SliceOfN(dice.Generator(seed, 24), 1, mostScenes).Draw(t, "scenes"),
			steps:  rapid.SliceOfN(dice.Generator(seed, 32), 1, mostSteps).Draw(t, "steps"),
			site:   dice.Generator(seed, 64).Draw(t, "site"),
		}
	})
}

// simplifies reports whether p is another plot, less some scenes and steps, and with some choices made plain.
func (p plot) simplifies(other plot) bool {
	return p.site.Simplifies(other.site) && isPartOf(p.steps, other.steps) && isPartOf(p.scenes, other.scenes)
}

func isPartOf(part, whole []dice.Dice) bool {
	for _, each := range whole {
		if len(part) > 0 && part[0].Simplifies(each) {
			part = part[1:]
		}
	}
	return len(part) == 0
}

// identity is the same for plots that tell the same story.
func (p plot) identity() string {
	start := site.New(p.site, p.steps)
	written := start.Write(site.Access{HasOpenSSH: true})
	return fmt.Sprint(p.scenes, written.Sources, written.Env, written.Flags, written.EstateFlags)
}
