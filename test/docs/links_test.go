package docs_test

import (
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
)

var (
	link       = regexp.MustCompile(`\]\(([^)\s:]+)\)`)
	heading    = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInSlugs = regexp.MustCompile(`[^\w -]`)
)

// anchors returns the names that GitHub gives to the page's headings.
func (p page) anchors() (names []string) {
	for _, found := range heading.FindAllStringSubmatch(p.prose(), -1) {
		names = append(names, strings.ReplaceAll(notInSlugs.ReplaceAllString(strings.ToLower(found[1]), ""), " ", "-"))
	}
	return names
}

func TestLinksLeadSomewhereAndReachEveryPage(t *testing.T) {
	linked := map[string]bool{"README.md": true}
	for _, from := range slices.Concat(manual(t), pagesUnder(t, "examples"), []page{readPage(t, "CHANGELOG.md")}) {
		for _, found := range link.FindAllStringSubmatch(from.prose(), -1) {
			file, anchor, _ := strings.Cut(found[1], "#")
			target := from.name
			if file != "" {
				target = path.Join(path.Dir(from.name), file)
				linked[target] = true
			}
			info, err := os.Stat(filepath.Join(top, target))
			if !assert.NoError(t, err, "%s links to %s", from.name, found[1]) || anchor == "" {
				continue
			} else if info.IsDir() {
				target += "/README.md"
			}
			assert.Contains(t, readPage(t, target).anchors(), anchor, "%s links to %s", from.name, found[1])
		}
	}
	for _, each := range manual(t) {
		assert.True(t, linked[each.name], "nothing links to %s", each.name)
	}
}

// A new feature makes room for itself: say each fact once, and leave to an error what it can say.
func TestTheUsersPagesStayShort(t *testing.T) {
	words := 0
	for _, each := range manual(t) {
		if !strings.HasPrefix(each.name, "docs/internals/") {
			words += len(strings.Fields(each.text))
		}
	}
	assert.LessOrEqual(t, words, 28_500)
}

func TestTroubleshootingQuotesWhatSubPrints(t *testing.T) {
	binary, err := os.ReadFile(lab.Sub(t))
	require.NoError(t, err)
	firstCell, quote := regexp.MustCompile("(?m)^\\| (`.*?`) \\|"), regexp.MustCompile("`(.*?)`")
	rows := firstCell.FindAllStringSubmatch(readPage(t, "docs/howto/troubleshooting.md").prose(), -1)
	require.NotEmpty(t, rows)
	printable := string(binary)
	for _, row := range rows {
		for _, found := range quote.FindAllStringSubmatch(row[1], -1) {
			for words := range strings.SplitSeq(found[1], "…") {
				assert.True(t, strings.Contains(printable, strings.TrimSpace(words)), "sub never prints %q", words) //nolint:testifylint // Contains would print the binary
			}
		}
	}
}
