package app

import (
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
)

func TestALoadThatNeverEndsIsGivenUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		never := make(chan error)
		defer close(never)
		err := New(Console{}, Options{File: "site.cue"}).bounded(func() error { return <-never })
		assert.ErrorIs(t, err, errRunaway)
		assert.ErrorAs(t, err, new(BadInput))
	})
}
