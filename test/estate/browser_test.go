package estate

import (
	"bufio"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/test/internal/harness"
)

// browser is one tab of a headless Chromium, which resolves no name.
type browser struct {
	t        *testing.T
	commands *os.File
	replies  *bufio.Reader
	session  string
	lastID   int
	// requests counts what pages have asked for, and complaints holds what the console has shown.
	requests   int
	complaints []string
}

type object = map[string]any

func newBrowser(t *testing.T) *browser {
	t.Helper()
	chromium := exec.CommandContext(t.Context(), lab.Need(t, "chromium"), "--headless", "--no-sandbox", "--disable-gpu", "--remote-debugging-pipe",
		"--disable-background-networking", "--disable-component-update", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND", "--user-data-dir="+lab.Dir(t))
	itsInput, commands, err := os.Pipe()
	require.NoError(t, err)
	replies, itsOutput, err := os.Pipe()
	require.NoError(t, err)
	chromium.ExtraFiles = []*os.File{itsInput, itsOutput}
	chromium.Cancel, chromium.WaitDelay = commands.Close, harness.Patience // at which it ends, with its children
	require.NoError(t, chromium.Start())
	t.Cleanup(func() { _, _ = chromium.Wait(), replies.Close() })
	_, _ = itsInput.Close(), itsOutput.Close()
	require.NoError(t, replies.SetDeadline(time.Now().Add(5*harness.Patience)))

	b := &browser{t: t, commands: commands, replies: bufio.NewReader(replies)}
	var tab struct{ TargetID, SessionID string }
	b.call("Target.createTarget", object{"url": "about:blank"}, &tab)
	b.call("Target.attachToTarget", object{"targetId": tab.TargetID, "flatten": true}, &tab)
	b.session = tab.SessionID
	b.call("Network.enable", object{}, nil)
	b.call("Log.enable", object{}, nil)
	b.call("Runtime.enable", object{}, nil)
	return b
}

func (b *browser) call(method string, params object, result any) {
	b.t.Helper()
	b.lastID++
	request := object{"id": b.lastID, "method": method, "params": params}
	if b.session != "" {
		request["sessionId"] = b.session
	}
	text, err := json.Marshal(request)
	require.NoError(b.t, err)
	_, err = b.commands.Write(append(text, 0))
	require.NoError(b.t, err)
	for {
		text, err := b.replies.ReadBytes(0)
		require.NoError(b.t, err, method)
		reply := struct {
			ID            int
			Method        string
			Result, Error any
		}{Result: result}
		require.NoError(b.t, json.Unmarshal(text[:len(text)-1], &reply))
		require.Nil(b.t, reply.Error, method)
		switch reply.Method {
		case "Network.requestWillBeSent":
			b.requests++
		case "Log.entryAdded", "Runtime.exceptionThrown":
			b.complaints = append(b.complaints, string(text))
		}
		if reply.ID == b.lastID {
			return
		}
	}
}

func (b *browser) open(path string) {
	b.t.Helper()
	b.call("Page.navigate", object{"url": "file://" + path}, nil)
	harness.Await(b.t, "the page to load", func() bool { return b.value(`location.protocol + document.readyState`) == "file:complete" })
}

// value returns that of a JavaScript expression, as text.
func (b *browser) value(expression string) string {
	b.t.Helper()
	var got struct {
		Result           struct{ Value string }
		ExceptionDetails any
	}
	b.call("Runtime.evaluate", object{"expression": "String(" + expression + ")"}, &got)
	require.Nil(b.t, got.ExceptionDetails, expression)
	return got.Result.Value
}

// read scrolls to an element, and returns the text that it shows.
func (b *browser) read(element string) (text string) {
	b.t.Helper()
	b.value(element + ".scrollIntoView()")
	harness.Await(b.t, "it to be drawn", func() bool { text = b.value(element + ".innerText"); return text != "" })
	return text
}

func (b *browser) become(width int, scheme string) {
	b.t.Helper()
	b.call("Emulation.setDeviceMetricsOverride", object{"width": width, "height": 1100, "deviceScaleFactor": 1, "mobile": false}, nil)
	b.call("Emulation.setEmulatedMedia", object{"features": []object{{"name": "prefers-color-scheme", "value": scheme}}}, nil)
}

// photograph saves what is shown in the folder $SUB_SCREENSHOTS, if that is set.
func (b *browser) photograph(name string) {
	b.t.Helper()
	if folder := os.Getenv("SUB_SCREENSHOTS"); folder != "" {
		var picture struct{ Data []byte }
		b.call("Page.captureScreenshot", object{}, &picture)
		require.NoError(b.t, os.WriteFile(filepath.Join(folder, name+".png"), picture.Data, 0o600))
	}
}
