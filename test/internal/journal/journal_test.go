package journal

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheJudgeSeesEachBreach(t *testing.T) {
	for text, want := range map[string]Verdict{
		"start a 1,finish a 1,start b 2":                   {},
		"start a 1,fail a 1,start a 2,finish a 2":          {},
		"start a 1,asked a,start a 2,finish a 2":           {},
		"start a 1,start a 2,finish a 2":                   {Twice: []string{"a 2"}},
		"start a 1,finish a 1,start a 2,finish a 2":        {Twice: []string{"a 2"}},
		"start a 1,asked a,start a 2,start a 3,finish a 3": {Twice: []string{"a 3"}},
		"start a 1,start b 2,finish a 1":                   {Overlaps: []string{"a 1 with b 2"}},
		"start a 1,fail a 1":                               {FalseLocks: []string{"a"}},
		"start a 1,finish a 1,past a 2":                    {},
		"start a 1,past a 2,finish a 1":                    {Early: []string{"a 2"}},
		"asked b":                                          {FalseLocks: []string{"a"}},
	} {
		assert.Equal(t, want, Journal(strings.ReplaceAll(text, ",", "\n")).Judge([]string{"a"}), text)
	}
}
