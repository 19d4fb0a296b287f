package inventory

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAStageThatCannotRunIsAnError(t *testing.T) {
	for _, test := range []struct {
		stage Stage
		want  string
	}{
		{IfMatch{}, "fil/match: "},
		{FromFile{}, "gen/file: "},
		{FromCommand{Format: "xml"}, `unknown format "xml"`},
	} {
		_, err := Collect(t.Context(), []Stage{list("127.0.0.1"), test.stage}, Options{})
		var failure *StageError
		require.ErrorAs(t, err, &failure, "%#v", test.stage)
		assert.Equal(t, 1, failure.Index)
		assert.ErrorContains(t, err, test.want)
	}
}
