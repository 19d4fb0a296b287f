package outcome

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestACauseIsOneLineThatShowsTheDifference(t *testing.T) {
	long := strings.Repeat("é", 200)
	for want, cause := range map[string]Cause{
		`var v: "" -> "a\nb"`:     {Change: WasChanged, Old: new(""), New: new("a\nb")},
		`var v: removed, was "a"`: {Change: WasRemoved, Old: new("a")},
		`var v: "…éééééééééé1" -> "…éééééééééé2"`: {Change: WasChanged, Old: new(long + "1"), New: new(long + "2")},
	} {
		cause.Kind, cause.Name = CauseVar, "v"
		assert.Equal(t, want, cause.String())
	}
}
