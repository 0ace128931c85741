package web

import (
	"net/url"
	"strconv"

	"github.com/driftlens/driftlens/internal/english"
	"github.com/driftlens/driftlens/internal/page"
	"github.com/driftlens/driftlens/internal/store"
)

type homeView struct{ page.Home }

// Filtered reports whether the list is narrowed.
func (h homeView) Filtered() bool {
	f := h.Filter
	f.After, f.Limit = "", 0
	return f != store.Filter{}
}

// PageURL is the list with the same filter, from a cursor on.
func (h homeView) PageURL(after string) string {
	f, query := h.Filter, url.Values{}
	for name, value := range map[string]string{"search": f.Search, "status": f.Status, "verdict": f.Verdict, "repo": f.Repo, "watch": f.Watch, "after": after} {
		if value != "" {
			query.Set(name, value)
		}
	}
	if f.Pull != 0 {
		query.Set("pull", strconv.Itoa(f.Pull))
	}
	return "/?" + query.Encode() + "#checks"
}

// Chart is what was entered in the chart's form.
func (h homeView) Chart() store.Chart {
	if h.Form.Chart == nil {
		return store.Chart{}
	}
	return *h.Form.Chart
}

// watchView is a watch with the apps that need attention apart from the rest.
type watchView struct {
	page.Watch
	Troubled, Calm []watchedView
}

type watchedView struct {
	page.WatchedApp
	Index int
	Badge badge
}

// Watched returns the watches.
func (h homeView) Watched() (out []watchView) {
	for _, w := range h.Watches {
		view := watchView{Watch: w}
		byTone := map[string][]watchedView{}
		for i, a := range w.Apps {
			b := badge{"ok", "No findings"}
			switch {
			case a.Errored:
				b = badge{"unknown", "Not checked"}
			case a.Errors > 0:
				b = badge{"error", english.Count(a.Errors, "error")}
			case a.Warnings > 0:
				b = badge{"warning", english.Count(a.Warnings, "warning")}
			case a.OutOfSync > 0:
				b = badge{"info", "Out of sync"}
			}
			byTone[b.Tone] = append(byTone[b.Tone], watchedView{a, i, b})
		}
		for _, tone := range []string{"unknown", "error", "warning", "info"} {
			view.Troubled = append(view.Troubled, byTone[tone]...)
		}
		view.Calm = byTone["ok"]
		out = append(out, view)
	}
	return out
}
