package e2e

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// patience is generous, since it is spent only by a test that fails.
const patience = 30 * time.Second

var screenshots = flag.String("screenshots", "", "a folder for a picture of each page as its test leaves it")

type browser struct{ ctx context.Context }

// startBrowser runs a Chromium that can reach nothing but loopback.
func startBrowser(t testing.TB) browser {
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(need(t, "chromium")),
		chromedp.DisableGPU,
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), // it will not start as root otherwise
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		// Otherwise each test would start renderer processes, which takes a third of its time.
		chromedp.Flag("disable-site-isolation-trials", true),
		chromedp.Flag("disable-features", "Translate,BackForwardCache,SpareRendererForSitePerProcess,RenderDocument,"+
			"ProactivelySwapBrowsingInstance,WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI"),
	)
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stop)
	ctx, quit := chromedp.NewContext(allocator)
	t.Cleanup(quit)
	require.NoError(t, chromedp.Do(ctx))
	return browser{ctx}
}

// tab is one page in the browser. Its test fails if the console has an error or
// a warning that takeConsole has not claimed.
type tab struct {
	t   testing.TB
	ctx context.Context

	mu      sync.Mutex
	console []chromedp.ConsoleMessage
}

// open uses the browser's one tab, since a new one would start a process of its own.
func (b browser) open(t testing.TB, url string) *tab {
	ctx, stopReading := context.WithCancel(b.ctx)
	p := &tab{t: t, ctx: ctx}
	messages := chromedp.Console(ctx)
	var reader sync.WaitGroup
	reader.Go(func() {
		for message, err := range messages {
			if err != nil {
				return
			}
			if message.IsException() || message.Type == chromedp.ConsoleError || message.Type == chromedp.ConsoleWarning {
				p.mu.Lock()
				p.console = append(p.console, message)
				p.mu.Unlock()
			}
		}
	})
	t.Cleanup(func() {
		p.screenshot("")
		p.do(chromedp.Navigate("about:blank"))
		p.prefer("light")
		stopReading()
		reader.Wait()
		assert.Empty(t, p.takeConsole(), "the browser's console")
	})
	p.do(chromedp.EmulateViewport(1280, 800), chromedp.Navigate(url))
	return p
}

func (p *tab) screenshot(suffix string) {
	if *screenshots == "" {
		return
	}
	picture, err := chromedp.Run(p.ctx, chromedp.FullScreenshot(100))
	if assert.NoError(p.t, err) {
		name := strings.ReplaceAll(p.t.Name(), "/", "-") + suffix + ".png"
		assert.NoError(p.t, os.WriteFile(filepath.Join(*screenshots, name), picture, 0o644))
	}
}

func (p *tab) prefer(scheme string) {
	p.t.Helper()
	_, err := chromedp.Call(p.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	})
	require.NoError(p.t, err)
}

// onBothScreens checks a view on a phone in the dark, and on a desktop. On each it must also
// fit the width, have no hole in its text, and show every figure of its tables of the largest.
func (p *tab) onBothScreens(view string, check func()) {
	p.t.Helper()
	for _, screen := range []struct {
		name, scheme string
		width        int64
	}{{"phone", "dark", 375}, {"desktop", "light", 1280}} {
		p.do(chromedp.EmulateViewport(screen.width, 800))
		p.prefer(screen.scheme)
		p.expect(caughtUp, true)
		p.screenshot("-" + view + "-" + screen.name)
		check()
		p.expect(fits, true)
		p.expectCount(".rankings section > .scroll[data-wide]", 0)
		p.expectNow(`/NaN|undefined|Infinity|null|\[object/.exec(document.body.innerText)?.[0] ?? ""`, "")
	}
}

const (
	fits = `document.documentElement.scrollWidth <= document.documentElement.clientWidth`
	// The view is the one that the URL names. The report has no script, and only one view.
	caughtUp = `document.readyState === "complete" && (document.scripts.length === 0 || document.body.dataset.hash === location.hash)`
)

// show goes to the view with this fragment.
func (p *tab) show(hash string) {
	p.t.Helper()
	p.run(fmt.Sprintf("location.hash = %q", hash))
}

// refresh spares a test the wait for the page's own next refresh.
func (p *tab) refresh() {
	p.t.Helper()
	p.run(`document.dispatchEvent(new Event("visibilitychange"))`)
}

func (p *tab) takeConsole() (messages []chromedp.ConsoleMessage) {
	p.mu.Lock()
	defer p.mu.Unlock()
	messages, p.console = p.console, nil
	return messages
}

func (p *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, patience)
	defer cancel()
	require.NoError(p.t, chromedp.Do(ctx, steps...))
}

// click first waits for the view that the URL names. The driver finds an element's place
// and then clicks there, so a view that arrived in between would move the element away.
func (p *tab) click(selector string) {
	p.t.Helper()
	p.expect(caughtUp, true)
	p.clickNow(selector)
}

func (p *tab) clickNow(selector string) {
	p.t.Helper()
	p.do(chromedp.Click(chromedp.CSS(selector)))
}

func (p *tab) press(keys string) {
	p.t.Helper()
	p.do(chromedp.KeyEvent(keys))
}

// pressSlash sends the key with its text, as a keyboard does. The driver sends
// the text apart, where a shortcut cannot cancel it.
func (p *tab) pressSlash() {
	p.t.Helper()
	_, err := chromedp.Call(p.ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{
		Type: input.DispatchKeyEventTypeKeyDown, Key: "/", Text: "/",
	})
	require.NoError(p.t, err)
}

func (p *tab) run(script string) {
	p.t.Helper()
	p.do(chromedp.Evaluate[chromedp.Void](script))
}

// expect waits until an expression has the wanted value.
func (p *tab) expect(expression string, want any) {
	p.t.Helper()
	wanted, err := json.Marshal(want)
	require.NoError(p.t, err)
	require.EventuallyWithT(p.t, func(c *assert.CollectT) {
		got, err := chromedp.Run(p.ctx, chromedp.Evaluate[[]byte](expression))
		require.NoError(c, err)
		assert.JSONEq(c, string(wanted), string(got))
	}, patience, 25*time.Millisecond, expression)
}

// expectNow is expect for what must hold already.
func (p *tab) expectNow(expression string, want any) {
	p.t.Helper()
	wanted, err := json.Marshal(want)
	require.NoError(p.t, err)
	got, err := chromedp.Run(p.ctx, chromedp.Evaluate[[]byte](expression))
	require.NoError(p.t, err)
	require.JSONEq(p.t, string(wanted), string(got), expression)
}

// expectText waits until the first elements that match have these texts.
func (p *tab) expectText(selector string, want ...string) {
	p.t.Helper()
	p.expect(fmt.Sprintf(`[...document.querySelectorAll(%q)].slice(0, %d).map((e) => e.textContent)`, selector, len(want)), want)
}

func (p *tab) expectCount(selector string, want int) {
	p.t.Helper()
	p.expect(fmt.Sprintf(`document.querySelectorAll(%q).length`, selector), want)
}
