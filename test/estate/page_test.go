package estate

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/sub/sub/internal/lab"
)

const markup = `</pre></script><img src="x" onerror="document.title = 'owned'"><b id="injected">`

// page writes the status of an estate of 2,000 hosts. One has drifted, and its probe prints markup and a secret. Most are down.
func page(t *testing.T) (path, text string) {
	t.Helper()
	s := newEstate(t)
	s.Env = append(s.Env, "PAGE_KEY=hunter2")
	s.role("web", requiresBase+`cmds = [{ name = "serve", repeatable = true, secrets = ["KEY"], cmd = "true", probe = "! cat trouble" }]
[secrets]
KEY.env = "PAGE_KEY"`, 1, 2)
	s.Sub(0, "provision")
	s.hosts[1].Write("trouble", markup+"\nthe key is hunter2\n"+strings.Repeat("wide", 100))
	s.append("db.toml", "[[task.t.cmds]]\nname = 't'\ncmd = 'false'")
	s.Sub(1, "run", "t", "--id", "1", "-f", "db.toml")
	rows, port := "host,address,port\n", lab.FreePort(t)
	for i := range 1997 {
		rows += fmt.Sprintf("cache%04d.rack%02d.some-region.example.org,127.1.%d.%d,%d\n", i, i/50, i/250, 1+i%250, port)
	}
	s.role("cache", "cmds = ["+records("a", "")+"]")
	s.Write("cache.csv", rows)
	status := s.Start("status", "--format", "html", "-f", "sub.toml", "-f", "cache.toml")
	status.Exits(1)
	return s.Write("status.html", status.Stdout()), status.Stdout()
}

func TestThePageInABrowser(t *testing.T) {
	lab.OnlyInCI(t)
	path, text := page(t)
	assert.NotContains(t, text, "hunter2")
	b := newBrowser(t)
	b.open(path)
	const shown = `[...document.querySelectorAll(".host")].filter((row) => row.checkVisibility())`
	assert.Equal(t, "2000", b.value(shown+".length"))

	b.value(`document.querySelector("[value=pending]").click()`)
	assert.Equal(t, "h2", b.value(shown+`.map((row) => row.querySelector(".name").textContent)`))
	b.value(shown + `[0].querySelector("summary").click()`)
	row := b.read(shown + "[0]")
	for _, want := range []string{"serve", markup, "the key is ***", "sub provision -f sub.toml -f cache.toml --limit h2\n"} {
		assert.Contains(t, row+"\n", want)
	}
	assert.Equal(t, "null", b.value(`document.querySelector("img, #injected")`))

	backgrounds := map[string]bool{}
	for _, width := range []int{1280, 360} {
		for _, scheme := range []string{"light", "dark"} {
			b.become(width, scheme)
			assert.Equal(t, "0", b.value(`document.documentElement.scrollWidth - document.documentElement.clientWidth`), "the page scrolls sideways at %d", width)
			backgrounds[b.value(`[document.documentElement, document.body].map((each) => getComputedStyle(each).backgroundColor)`)] = true
			b.read(shown + "[0]")
			b.photograph(fmt.Sprint("row-", scheme, width))
			b.value("scrollTo(0, 0)")
			b.photograph(fmt.Sprint("top-", scheme, width))
		}
	}
	assert.Len(t, backgrounds, 2)

	b.value(`document.querySelector("[name=kind]").click(), document.querySelector("[name=text]").focus()`)
	b.call("Input.insertText", object{"text": "rack07"}, nil)
	assert.Equal(t, "50", b.value(shown+".length"))
	b.value(`[...document.querySelectorAll(".names a")].find((link) => link.textContent == "h3").click()`)
	assert.Contains(t, b.read(`document.querySelector(":target")`), "sub run t --id 1 -f db.toml")
	assert.Equal(t, 1, b.requests, "only the page itself")
	assert.Empty(t, b.complaints)
}

func TestARunThatHasStoppedComesBeforeOtherWork(t *testing.T) {
	for name, c := range map[string]struct{ web, title string }{
		"a step failed":      {"cmds = [" + records("web", "") + "]", "step web (failed last time)"},
		"a host is left out": {"cmds = [" + records("other", "") + "]\n[provision.rollout]\nafter = 'false'", "may be out of service: "},
	} {
		t.Run(name, func(t *testing.T) {
			s := newEstate(t)
			s.role("web", requiresBase+c.web, 1, 2)
			s.hosts[1].Touch("break-web")
			s.Sub(1, "provision", "--limit", "h2")
			_, findings, _ := strings.Cut(s.Sub(0, "status", "--format", "html"), "<h1>1 host needs attention</h1>")
			first, _, _ := strings.Cut(findings, "</article>")
			assert.Contains(t, first, `<article class="finding trouble">`)
			assert.Contains(t, first, `<h3>`+c.title)
			assert.Contains(t, first, `<a href="#h0">h2</a>`)
		})
	}
}
