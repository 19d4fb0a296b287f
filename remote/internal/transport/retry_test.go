package transport

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/sub/sub/remote/internal/deadline"
	"github.com/sub/sub/remote/internal/hosterr"
)

func TestOnlyADroppedConnectionIsTriedAgain(t *testing.T) {
	dropped, refused := &hosterr.Error{Message: "dropped"}, &hosterr.Error{Message: "refused"}
	hosterr.MarkDropped(dropped)
	cutShort := &hosterr.Error{Message: "no answer"} // returned only once the deadline has passed
	for name, test := range map[string]struct {
		results     []error // of each try; the last repeats
		want        error
		least, most int
	}{
		"success":              {[]error{nil}, nil, 1, 1},
		"refusal":              {[]error{refused}, refused, 1, 1},
		"success after drops":  {[]error{dropped, dropped, nil}, nil, 3, 3},
		"drops without end":    {[]error{dropped}, dropped, 10, 25},
		"a last try cut short": {[]error{dropped, cutShort}, dropped, 2, 2},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				count := 0
				tries, err := RetryWhileDropped(t.Context(), 10*time.Second, func(limit *deadline.Deadline) (int, error) {
					err := test.results[min(count, len(test.results)-1)]
					if errors.Is(err, cutShort) {
						<-limit.Context().Done()
					}
					count++
					return count, err
				})
				assert.ErrorIs(t, err, test.want)
				assert.GreaterOrEqual(t, tries, test.least)
				assert.LessOrEqual(t, tries, test.most)
			})
		})
	}
}
