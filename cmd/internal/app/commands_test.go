package app

import (
	"context"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/cmd/internal/report"
	"github.com/sub/sub/fleet"
)

func TestAStopIsAnnouncedThoughTheOperationEndsAtOnce(t *testing.T) {
	for range 100 {
		var said strings.Builder
		stop := make(chan struct{})
		a := New(Console{Out: report.Stream{Writer: io.Discard}, Err: report.Stream{Writer: &said}, Stop: stop}, Options{})
		stopping := announcingStop(a, func(*fleet.Fleet, context.Context, fleet.StepOptions) (*fleet.Report, error) {
			close(stop)
			return &fleet.Report{}, nil
		})
		_, err := stopping(nil, t.Context(), fleet.StepOptions{})
		require.NoError(t, err)
		assert.Equal(t, 1, strings.Count(said.String(), "interrupted"))
	}
}
