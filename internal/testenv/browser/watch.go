package browser

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
)

// watcher follows a tab's events, which arrive on another goroutine.
type watcher struct {
	mu       sync.Mutex
	loading  bool
	origins  []string
	allowed  []string
	problems []string
}

func (w *watcher) see(event any) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch e := event.(type) {
	case *page.EventFrameRequestedNavigation:
		w.loading = w.loading || e.Disposition == page.ClientNavigationDispositionCurrentTab
	case *page.EventFrameStartedLoading:
		w.loading = true
	case *page.EventFrameStoppedLoading:
		w.loading = false
	case *network.EventRequestWillBeSent:
		if to := origin(e.Request.URL); to != "" && !slices.Contains(w.origins, to) {
			w.problems = append(w.problems, "request to another origin: "+e.Request.URL)
		}
	case *log.EventEntryAdded:
		// Failed loads and breaches of the content security policy arrive here.
		if e.Entry.Level == log.EntryLevelError || e.Entry.Level == log.EntryLevelWarning {
			w.problems = append(w.problems, e.Entry.Text+" ("+e.Entry.URL+")")
		}
	case *runtime.EventExceptionThrown:
		w.problems = append(w.problems, e.ExceptionDetails.Text+" "+describe(e.ExceptionDetails.Exception))
	case *runtime.EventConsoleAPICalled:
		if kind := string(e.Type); kind == "error" || kind == "warning" || kind == "assert" {
			w.problems = append(w.problems, "console "+kind+": "+describe(e.Args...))
		}
	}
}

func describe(objects ...*runtime.RemoteObject) string {
	var words []string
	for _, o := range objects {
		if o != nil {
			words = append(words, cmp.Or(o.Description, string(o.Value)))
		}
	}
	return strings.Join(words, " ")
}

// origin is "" for an address that holds its own content.
func origin(address string) string {
	scheme, _, _ := strings.Cut(address, ":")
	if scheme == "data" || scheme == "blob" || scheme == "about" {
		return ""
	}
	u, err := url.Parse(address)
	if err != nil {
		return address
	}
	if u.Scheme == "file" {
		// As in the browser, each file is an origin of its own.
		return "file://" + u.Path
	}
	return u.Scheme + "://" + u.Host
}

// navigated reports whether an evaluation failed because its page was replaced.
func navigated(err error) bool {
	text := err.Error()
	return strings.Contains(text, "navigated or closed") || strings.Contains(text, "context was destroyed") ||
		strings.Contains(text, "Cannot find context") || strings.Contains(text, "Cannot find default execution context")
}

func (w *watcher) admit(address string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.origins = append(w.origins, origin(address))
}

func (w *watcher) allow(text string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.allowed = append(w.allowed, text)
}

func (w *watcher) isLoading() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.loading
}

func (w *watcher) unexpected() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(w.problems), func(problem string) bool {
		return slices.ContainsFunc(w.allowed, func(text string) bool { return strings.Contains(problem, text) })
	})
}
