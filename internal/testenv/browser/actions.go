package browser

import (
	"os"
	"path/filepath"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// Keys for Press that have no character of their own.
const (
	Enter  = kb.Enter
	TabKey = kb.Tab
	Escape = kb.Escape
)

// shown is JavaScript for the first visible element that matches.
func shown(selector string) string {
	return `[...document.querySelectorAll(` + quote(selector) + `)].find(e => e.checkVisibility({visibilityProperty: true}))`
}

// Open goes to a URL, whose origin the tab may then send requests to.
func (b *Tab) Open(url string) {
	b.t.Helper()
	b.watch.admit(url)
	if result := call(b, page.Navigate, page.NavigateParams{URL: url}); result.ErrorText != "" {
		b.t.Fatalf("opening %s: %s", url, result.ErrorText)
	}
	b.settle()
}

// Back goes one step back in the history.
func (b *Tab) Back() {
	b.t.Helper()
	history := run(b, "reading the history", chromedp.NavigationEntries())
	if history.CurrentIndex < 1 {
		b.t.Fatal("there is no page to go back to")
	}
	call(b, page.NavigateToHistoryEntry, page.NavigateToHistoryEntryParams{EntryID: history.Entries[history.CurrentIndex-1].ID})
	b.settle()
}

// WaitFor waits until an element that matches is visible, on this page or one that replaces it.
func (b *Tab) WaitFor(selector string) {
	b.t.Helper()
	b.until("waiting for "+selector, shown(selector)+` ? "" : "no such element is visible"`)
}

// Click waits for a visible element that matches, scrolls to it and clicks it with the mouse.
// An element that lies under another cannot be clicked.
func (b *Tab) Click(selector string) {
	b.t.Helper()
	point := `(e => {
		if (!e) return null;
		e.scrollIntoView({block: "center", inline: "nearest", behavior: "instant"});
		return [...e.getClientRects()].map(r => ({
			x: (Math.max(r.left, 0) + Math.min(r.right, innerWidth)) / 2,
			y: (Math.max(r.top, 0) + Math.min(r.bottom, innerHeight)) / 2,
		})).find(p => e.contains(document.elementFromPoint(p.x, p.y))) ?? null;
	})(` + shown(selector) + `)`
	b.WaitFor(selector)
	b.until("clicking "+selector, point+` ? "" : "it is covered or off the screen"`)
	var at *struct{ X, Y float64 }
	if b.Eval(point, &at); at == nil {
		b.t.Fatalf("clicking %s: it has gone", selector)
		return
	}
	run(b, "pointing at "+selector, chromedp.MouseEvent(chromedp.MouseMoved, at.X, at.Y))
	run(b, "clicking "+selector, chromedp.MouseClickXY(at.X, at.Y))
	b.settle()
}

// Fill replaces the text of an input or a textarea, as pasting does, or picks the option of a select that has that value.
func (b *Tab) Fill(selector, text string) {
	b.t.Helper()
	b.WaitFor(selector)
	var typed bool
	b.Eval(`((e, text) => {
		e.focus();
		if (document.activeElement !== e || e.readOnly) throw new Error("it takes no input");
		if (!(e instanceof HTMLSelectElement)) return e.select(), true;
		e.value = text;
		if (e.selectedIndex < 0) throw new Error("it has no option " + text);
		for (const type of ["input", "change"]) e.dispatchEvent(new Event(type, {bubbles: true}));
		return false;
	})(`+shown(selector)+`, `+quote(text)+`)`, &typed)
	switch {
	case !typed:
		b.settle()
	case text == "":
		b.Press(kb.Backspace)
	default:
		call(b, input.InsertText, input.InsertTextParams{Text: text})
	}
}

// Press presses a key for each character, where the focus is.
func (b *Tab) Press(keys string) {
	b.t.Helper()
	run(b, "pressing "+quote(keys), chromedp.KeyEvent(keys))
	b.settle()
}

// Eval runs a JavaScript expression, awaits it, and decodes its value as JSON into out, which may be nil.
// It runs again if the page is replaced under it.
func (b *Tab) Eval(js string, out any) {
	b.t.Helper()
	deadline := time.Now().Add(patience)
	err := b.evaluate(js, out)
	for err != nil && navigated(err) && time.Now().Before(deadline) {
		b.settle()
		err = b.evaluate(js, out)
	}
	if err != nil {
		b.t.Fatalf("evaluating %s: %v", js, err)
	}
}

// Visible reports whether an element that matches is rendered now, on or off the screen.
func (b *Tab) Visible(selector string) (visible bool) {
	b.t.Helper()
	b.Eval("!!"+shown(selector), &visible)
	return visible
}

// Count returns how many elements match now, visible or not.
func (b *Tab) Count(selector string) (n int) {
	b.t.Helper()
	b.Eval(`document.querySelectorAll(`+quote(selector)+`).length`, &n)
	return n
}

// Text waits for a visible element that matches, and returns its text as rendered, or its value if it is a form's field.
func (b *Tab) Text(selector string) (text string) {
	b.t.Helper()
	b.WaitFor(selector)
	b.Eval(`(e => e.matches("input, textarea, select") ? e.value : e.innerText ?? e.textContent)(`+shown(selector)+`)`, &text)
	return text
}

// URL returns the page's address, with its fragment.
func (b *Tab) URL() (url string) {
	b.t.Helper()
	b.Eval("location.href", &url)
	return url
}

// Screenshot writes a PNG of the viewport or of the whole page.
func (b *Tab) Screenshot(file string, wholePage bool) {
	b.t.Helper()
	action := chromedp.CaptureScreenshot()
	if wholePage {
		action = chromedp.FullScreenshot(100)
	}
	png := run(b, "taking a screenshot", action)
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		b.t.Fatal(err)
	}
	if err := os.WriteFile(file, png, 0o644); err != nil {
		b.t.Fatal(err)
	}
}
