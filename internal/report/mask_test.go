package report

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMask(t *testing.T) {
	for name, test := range map[string]struct {
		secrets    []string
		text, want string
	}{
		"within a line":        {[]string{"hunter2"}, "pw=hunter2;", "pw=***;"},
		"overlapping secrets":  {[]string{"abcd", "cdef"}, "xabcdefx", "x***x"},
		"overlapping itself":   {[]string{"abab"}, "ababab", "***"},
		"wrapped by a program": {[]string{"hunter2"}, "hunt\r\ner2\n", "***\r\n***\n"},
		"one of its lines":     {[]string{"first line\nsecond line"}, "+second line", "+***"},
		"a short line of it":   {[]string{"{\n\"key\": 1\n}"}, "{}", "{}"},
		"as JSON spells it":    {[]string{`a"b<c`}, `"a\"b\u003cc"`, `"***"`},
		"as Go spells it":      {[]string{"a\tb<c"}, `"a\tb<c"`, `"***"`},
		"as set -x spells it":  {[]string{"it's mine"}, `+ PW='it'\''s mine'`, "+ PW='***'"},
		"as bash escapes it":   {[]string{"pass£word"}, `+ test $'pass\302\243word'`, "+ test $'***'"},
		"a blank secret":       {[]string{" \n"}, "a b\n", "a b\n"},
	} {
		assert.Equal(t, test.want, newMasker(test.secrets).mask(test.text), name)
	}
}

func TestAColourDoesNotSplitASecret(t *testing.T) {
	const painted = "\x1b[1;31mhunt\x1b(B\x1b[m\x1b[Ker2\x1b[0m \x1b["
	assert.Equal(t, `*** \x1b[`, newMasker([]string{"hunter2"}).prose(painted))
	for size := range len(painted) {
		stream := maskStream{masker: newMasker([]string{"hunter2"})}
		var shown []byte
		for piece := range slices.Chunk([]byte(painted), 1+size) {
			shown = append(shown, stream.feed(piece, false)...)
		}
		assert.Equal(t, "\x1b[1;31m***\x1b[0m \x1b[", string(append(shown, stream.feed(nil, true)...)), size)
	}
}

func TestMaskValue(t *testing.T) {
	value := map[string]any{"a 4242": []any{"4242", 4242, 7, true}, "rows": []string{"x4242"}}
	want := map[string]any{"a ***": []any{"***", "***", 7, true}, "rows": []string{"x***"}}
	assert.Equal(t, want, newMasker([]string{"4242"}).maskValue(value))
}

func TestMaskingDoesNotDependOnHowTheTextArrives(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	word := func(length int) string {
		letters := make([]byte, length)
		for i := range letters {
			letters[i] = "abc"[random.IntN(3)]
		}
		return string(letters)
	}
	for range 2000 {
		secrets := []string{word(2 + random.IntN(6)), word(5)}
		text := word(10) + secrets[0] + word(random.IntN(20)) + secrets[1] + word(random.IntN(3))
		stream := maskStream{masker: newMasker(secrets)}
		var shown []byte
		for piece := range slices.Chunk([]byte(text), 1+random.IntN(5)) {
			shown = append(shown, stream.feed(piece, false)...)
		}
		shown = append(shown, stream.feed(nil, true)...)
		require.Equal(t, stream.mask(text), string(shown), "%q in %q", secrets, text)
		require.NotContains(t, string(shown), secrets[0])
	}
}

func linesOf(secrets []string, pieces ...string) (lines []string) {
	writer := &lineWriter{stream: maskStream{masker: newMasker(secrets)}, emit: func(more []string) { lines = append(lines, more...) }}
	for _, piece := range pieces {
		_, _ = writer.Write([]byte(piece))
	}
	_ = writer.Close()
	return lines
}

func TestASecretIsNotSplitByTheCuttingOfALongLine(t *testing.T) {
	lines := linesOf([]string{"hunter2"}, strings.Repeat("x", longestLine-3)+"hun", "ter2 and on")
	assert.Equal(t, strings.Repeat("x", longestLine-3)+"*** and on", strings.Join(lines, ""))
	assert.Len(t, lines, 2)
}

func TestALiveLineIsNotHeldForItsLastLetter(t *testing.T) {
	stream := maskStream{masker: newMasker([]string{"golden-key"})}
	assert.Equal(t, "compiling\n", string(stream.feed([]byte("compiling\n"), false)))
}

func FuzzLinesAreOnlyText(f *testing.F) {
	f.Add("plain\r\nbar\rbar", "\x1b]0;title\a")
	f.Add("\xe6\x97", "\xa5 \xff\x00\u202e\u009b")
	f.Add(strings.Repeat("日", longestLine), "hunter2")
	f.Fuzz(func(t *testing.T, first, second string) {
		for _, line := range linesOf([]string{"hunter2"}, first, second) {
			require.True(t, utf8.ValidString(line))
			require.False(t, strings.ContainsFunc(line, steers) || strings.Contains(line, "\n"), "%q", line)
			require.NotContains(t, line, "hunter2")
		}
	})
}

func TestTheRestOfASecretIsMaskedAfterItsStartWasShown(t *testing.T) {
	assert.Equal(t, []string{"hun", "***"}, linesOf([]string{"hunter2-hunter2"}, "hun\n", "ter2-hunter2\n"))
}
