// Package docs_test holds the manual to the product: it runs every console session, and follows every link.
package docs_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sub/sub/test/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

const top = "../.."

// A page is a Markdown file, named by its path from the top of the tree.
type page struct {
	name, text string
}

func readPage(t *testing.T, name string) page {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(top, name))
	require.NoError(t, err)
	return page{name, string(text)}
}

// manual returns the README and the pages under docs/.
func manual(t *testing.T) []page {
	t.Helper()
	return append(pagesUnder(t, "docs"), readPage(t, "README.md"))
}

func pagesUnder(t *testing.T, folder string) (pages []page) {
	t.Helper()
	require.NoError(t, fs.WalkDir(os.DirFS(top), folder, func(name string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(name, ".md") {
			pages = append(pages, readPage(t, name))
		}
		return err
	}))
	return pages
}

// A block is a page's fenced text.
type block struct {
	language, text string
	start, end     int // where the text is in the page
}

var fence = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")

func (p page) blocks() (blocks []block) {
	for _, at := range fence.FindAllStringSubmatchIndex(p.text, -1) {
		blocks = append(blocks, block{p.text[at[2]:at[3]], p.text[at[4]:at[5]], at[4], at[5]})
	}
	return blocks
}

// prose returns the page without its blocks.
func (p page) prose() string { return fence.ReplaceAllString(p.text, "") }
