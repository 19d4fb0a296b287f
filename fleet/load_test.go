package fleet

import (
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
)

func TestALoadThatNeverEndsIsGivenUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		never := make(chan error)
		defer close(never)
		assert.ErrorIs(t, bounded("site.cue", func() error { return <-never }), ErrRunaway)
	})
}
