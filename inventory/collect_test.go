package inventory

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAStageThatCannotRunIsAnError(t *testing.T) {
	for _, test := range []struct {
		stage Stage
		want  string
	}{
		{nil, "stage 2: it is nil"},
		{(*FromList)(nil), "stage 2: it is nil"},
		{IfPing{}, "there is no dialer"},
		{IfPort{}, "there is no dialer"},
		{IfSSH{}, "there is no dialer"},
		{IfPing{Timeout: -time.Second}, "cannot be negative"},
		{IfPing{Count: -1}, "cannot be negative"},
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

	var none context.Context
	_, err := Collect(none, []Stage{list("127.0.0.1")}, Options{})
	assert.ErrorContains(t, err, "the context is nil")
}

func TestAnEmptyStageError(t *testing.T) {
	for _, failure := range []*StageError{nil, {}} {
		assert.Contains(t, failure.Error(), "<nil>")
		assert.NoError(t, failure.Unwrap())
	}
}
