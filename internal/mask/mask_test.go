package mask

import (
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/plaintext"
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
		"as JSON writes it":    {[]string{`a"b<c`}, `"a\"b\u003cc"`, `"***"`},
		"as Go writes it":      {[]string{"a\tb<c"}, `"a\tb<c"`, `"***"`},
		"as set -x writes it":  {[]string{"it's mine"}, `+ PW='it'\''s mine'`, "+ PW='***'"},
		"as bash escapes it":   {[]string{"pass£word"}, `+ test $'pass\302\243word'`, "+ test $'***'"},
		"a blank secret":       {[]string{" \n"}, "a b\n", "a b\n"},
	} {
		assert.Equal(t, test.want, New(test.secrets).Text(test.text), name)
	}
}

func TestAColourDoesNotSplitASecret(t *testing.T) {
	const painted = "\x1b[1;31mhunt\x1b(B\x1b[m\x1b[Ker2\x1b[0m \x1b["
	assert.Equal(t, `*** \x1b[`, plaintext.Clean(New([]string{"hunter2"}).Text(painted)))
	for size := range len(painted) {
		stream := Stream{Masker: New([]string{"hunter2"})}
		var shown []byte
		for piece := range slices.Chunk([]byte(painted), 1+size) {
			shown = append(shown, stream.Feed(piece, false)...)
		}
		assert.Equal(t, "\x1b[1;31m***\x1b[0m \x1b[", string(append(shown, stream.Feed(nil, true)...)), size)
	}
}

func TestMaskValue(t *testing.T) {
	value := map[string]any{"a 4242": []any{"4242", 4242, 7, true}, "rows": []string{"x4242"}}
	want := map[string]any{"a ***": []any{"***", "***", 7, true}, "rows": []string{"x***"}}
	assert.Equal(t, want, New([]string{"4242"}).Value(value))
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
		stream := Stream{Masker: New(secrets)}
		var shown []byte
		for piece := range slices.Chunk([]byte(text), 1+random.IntN(5)) {
			shown = append(shown, stream.Feed(piece, false)...)
		}
		shown = append(shown, stream.Feed(nil, true)...)
		require.Equal(t, stream.Text(text), string(shown), "%q in %q", secrets, text)
		require.NotContains(t, string(shown), secrets[0])
	}
}

func TestALiveLineIsNotHeldForItsLastLetter(t *testing.T) {
	stream := Stream{Masker: New([]string{"golden-key"})}
	assert.Equal(t, "compiling\n", string(stream.Feed([]byte("compiling\n"), false)))
}

func TestWhatWasMadeEarlierLearnsASecret(t *testing.T) {
	m := New(nil)
	text, stream, reader := m.Text, Stream{Masker: m}, m.Reader(strings.NewReader("a late-7-key"))
	assert.Equal(t, "a ", string(stream.Feed([]byte("a "), false)))
	var adding sync.WaitGroup
	for i := range 16 {
		adding.Go(func() {
			secret := fmt.Sprintf("late-%d-key", i)
			m.Add(secret)
			assert.Equal(t, Masked, text(secret))
		})
	}
	adding.Wait()
	assert.Empty(t, stream.Feed([]byte("late-"), false))
	assert.Equal(t, Masked, string(stream.Feed([]byte("3-key"), true)))
	read, err := io.ReadAll(reader)
	require.NoError(t, err)
	assert.Equal(t, "a ***", string(read))
}

func TestAMessageShowsNothingOfASecretThatWasCut(t *testing.T) {
	m := New([]string{"0123456789abcdefghij"})
	for text, want := range map[string]string{
		`port "0123456789ab" is bad`:   `port "***" is bad`,
		`not ["x","0123456789`:         `not ["x","***`,
		"failed\n89abcdefghij and on":  "failed\n*** and on",
		"0123456789 is another number": "0123456789 is another number",
	} {
		assert.Equal(t, want, m.Message(text))
	}
}

func FuzzTheAutomataFindWhatASearchWould(f *testing.F) {
	f.Add("ab abab bab abc c", "ababcabxbabab")
	f.Add("aaaa aab a", "aaaaabaaa")
	f.Fuzz(func(t *testing.T, words, text string) {
		if len(words) > longestPattern || strings.ContainsAny(words+text, "\n\r\x1b") {
			t.Skip("those are looked through, or for in parts")
		}
		m, hidden := New(nil), make([]bool, len(text))
		for secret := range strings.FieldsSeq(words) {
			m.Add(secret)
			assert.True(t, m.Holds(secret) || secret == Masked) // which builds an automaton each time
			for _, pattern := range patternsOf(secret) {
				for i := range len(text) {
					for j := 0; j < len(pattern) && strings.HasPrefix(text[i:], pattern); j++ {
						hidden[i+j] = true
					}
				}
			}
		}
		var want []byte
		for i := range len(text) {
			if !hidden[i] {
				want = append(want, text[i])
			} else if i == 0 || !hidden[i-1] {
				want = append(want, Masked...)
			}
		}
		assert.Equal(t, string(want), m.hide(text))
	})
}

func randomLines(count int) (lines []string) {
	random := rand.New(rand.NewPCG(3, 4))
	for range count {
		lines = append(lines, fmt.Sprintf("%016x%016x\"%016x%016x", random.Uint64(), random.Uint64(), random.Uint64(), random.Uint64()))
	}
	return lines
}

func TestALargeSecretIsMaskedInEveryForm(t *testing.T) {
	lines := randomLines(500)
	for _, secret := range []string{strings.Join(lines, "\n"), strings.Join(lines, "")} {
		m := New([]string{secret})
		for _, text := range []string{secret, strconv.Quote(secret)} {
			shown, err := io.ReadAll(m.Reader(iotest.HalfReader(strings.NewReader(text))))
			require.NoError(t, err)
			assert.Empty(t, strings.Trim(string(shown), "*\n\\n\""))
		}
	}
}

func TestSecretsThatComeOneByOneMakeFewAutomata(t *testing.T) {
	m := New(nil)
	for _, line := range randomLines(1000) {
		m.Add(line)
		require.LessOrEqual(t, len(m.automata()), 6)
	}
}

func BenchmarkMasking(b *testing.B) {
	for _, count := range []int{1_600, 16_000} {
		secret := strings.Join(randomLines(count), "\n")
		b.Run(fmt.Sprintf("%d KB", len(secret)/1000), func(b *testing.B) {
			for b.Loop() {
				_, _ = io.Copy(io.Discard, New([]string{secret}).Reader(strings.NewReader(secret)))
			}
		})
	}
}
