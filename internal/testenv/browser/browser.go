// Package browser gives tests a tab in a real headless Chromium.
package browser

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/driftlens/driftlens/internal/testenv"
)

// patience only ends a test that would hang. It is long because a page may wait for a whole check.
const patience = 90 * time.Second

// Tab is a browser's only tab. Its methods end the test when they fail, and wait for a page that is loading.
// Selectors are CSS.
type Tab struct {
	t     testing.TB
	ctx   context.Context
	watch *watcher
}

// Start runs the chromium on PATH, or $CHROMIUM, until the test ends, with a light 1280 by 900 tab.
// A console error or warning, an uncaught exception, a breach of the content security policy, a failed load or a request
// to an origin that was not given to Open then fails the test.
func Start(t testing.TB) *Tab {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(testenv.Program(t, cmp.Or(os.Getenv("CHROMIUM"), "chromium"))),
		chromedp.DisableGPU,
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("disable-background-networking", true),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("disable-sync", true),
		chromedp.Flag("disable-smooth-scrolling", true),
		chromedp.WSURLReadTimeout(patience),
	)
	// The test's own context ends before its cleanups, which still need the browser.
	allocator, stop := chromedp.NewExecAllocator(context.WithoutCancel(t.Context()), options...)
	t.Cleanup(stop)
	tab := &Tab{t: t, watch: &watcher{}}
	ctx, closeTab := chromedp.NewContext(allocator, chromedp.WithListener(tab.watch.see))
	t.Cleanup(closeTab)
	tab.ctx = ctx
	if err := chromedp.Do(ctx); err != nil {
		t.Fatalf("starting Chromium: %v", err)
	}
	t.Cleanup(tab.finish)
	call(tab, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
	tab.Size(1280, 900)
	tab.Dark(false)
	return tab
}

func (b *Tab) finish() {
	// The answer comes after the events that the page has sent so far.
	_ = b.evaluate("0", nil)
	for _, problem := range b.watch.unexpected() {
		b.t.Errorf("browser: %s", problem)
	}
}

// Allow excuses the problems that contain text, such as "status of 404" in a test of that page.
func (b *Tab) Allow(text string) { b.watch.allow(text) }

// Size sets the size of the viewport, in CSS pixels.
func (b *Tab) Size(width, height int) {
	b.t.Helper()
	run(b, "resizing", chromedp.EmulateViewport(int64(width), int64(height)))
}

// Dark sets the colour scheme that the user prefers.
func (b *Tab) Dark(dark bool) {
	b.t.Helper()
	scheme := "light"
	if dark {
		scheme = "dark"
	}
	call(b, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	})
}

// NoScript turns off the scripts of the pages opened from now on. The tab's own methods still work.
func (b *Tab) NoScript() {
	b.t.Helper()
	call(b, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true})
}

func run[T any](b *Tab, what string, action chromedp.Action[T]) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	if err != nil {
		b.t.Fatalf("%s: %v", what, err)
	}
	return result
}

func call[P, R any](b *Tab, command cdp.Command[P, R], params P) R {
	b.t.Helper()
	return run(b, command.Method, func(ctx context.Context, target *chromedp.Target) (R, error) {
		return cdp.Call(ctx, target, command, params)
	})
}

func (b *Tab) evaluate(js string, out any) error {
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	value, err := chromedp.Run(ctx, chromedp.Evaluate[[]byte](js, chromedp.EvalAwaitPromise))
	if err != nil || out == nil || len(value) == 0 {
		return err
	}
	return json.Unmarshal(value, out)
}

// until waits for a loaded page in which js, which says what is still wrong, gives "".
func (b *Tab) until(what, js string) {
	b.t.Helper()
	js = `document.readyState !== "complete" ? "the page is loading" : ` + js
	for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
		var wrong string
		err := b.evaluate(js, &wrong)
		switch {
		case err != nil && !navigated(err):
			b.t.Fatalf("%s: %v", what, err)
		case err != nil || b.watch.isLoading():
			wrong = "the page is loading"
		case wrong == "":
			return
		}
		if time.Now().After(deadline) {
			var page string
			_ = b.evaluate(`location.href + "\n" + document.body.innerText.slice(0, 2000)`, &page)
			b.t.Fatalf("%s: %s, at %s", what, wrong, page)
		}
	}
}

// settle waits for any page that the last action asked for.
func (b *Tab) settle() {
	b.t.Helper()
	// A form is sent by a task of its own, which the first round trip lets run.
	_ = b.evaluate("0", nil)
	b.until("waiting for the page", `""`)
}

// quote makes a JavaScript string.
func quote(text string) string {
	quoted, _ := json.Marshal(text) // a string always encodes
	return string(quoted)
}
