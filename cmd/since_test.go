package cmd

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestParseSince(t *testing.T) {
	now := time.Date(2026, 3, 20, 12, 0, 0, 0, time.UTC)
	for text, want := range map[string]string{
		"90m": "2026-03-20 10:30:00", "7d": "2026-03-13 12:00:00", "2w": "2026-03-06 12:00:00", "1d12h": "2026-03-19 00:00:00",
		"2026-01-31": "2026-01-31 00:00:00", "2026-01-31 14:05": "2026-01-31 14:05:00", "2026-01-31T14:00:00+02:00": "2026-01-31 12:00:00",
		"": "", "7": "", "-1h": "", "-7d": "", "7days": "", "2026-02-30": "",
	} {
		since, err := parseSince(text, now)
		if want == "" {
			assert.Error(t, err, text)
		} else if assert.NoError(t, err, text) {
			assert.Equal(t, want, since.UTC().Format(time.DateTime), text)
		}
	}
}
