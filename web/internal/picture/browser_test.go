package picture

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/driftlens/driftlens/internal/detail"
	"github.com/driftlens/driftlens/internal/testenv/browser"
)

const theme = `:root {
	color-scheme: light dark; font-family: sans-serif; background: var(--bg); --mono: monospace; --radius: 6px;
	--bg: light-dark(#fff, #0d1117); --surface: light-dark(#fff, #151b23); --surface-2: light-dark(#f0f2f5, #212830);
	--border: light-dark(#d1d9e0, #3d444d); --text: light-dark(#1f2328, #f0f6fc); --muted: light-dark(#59636e, #9198a1);
	--accent: light-dark(#0969da, #4493f8); --info: var(--accent); --info-bg: light-dark(#ddf4ff, #121d2f);
	--error: light-dark(#d1242f, #f85149); --error-bg: light-dark(#ffebe9, #25171c);
	--warning: light-dark(#9a6700, #d29922); --warning-bg: light-dark(#fff8c5, #272115);
	--ok: light-dark(#1a7f37, #3fb950); --ok-bg: light-dark(#dafbe1, #12261e);
	--lit: light-dark(#fbefff, #2a1f3d); --lit-border: light-dark(#8250df, #ab7df8);
}
body { margin: 10px; display: grid; grid-template-columns: minmax(0, 1fr); gap: 2rem; }`

// looseEnds counts the ends of lines that do not meet the first line of a node's title.
const looseEnds = `[...document.querySelectorAll(".flow-line path")].flatMap(path => [0, path.getTotalLength()].filter(at => {
	const end = path.getPointAtLength(at).matrixTransform(path.getScreenCTM());
	return ![...path.closest(".flow-group").querySelectorAll(".flow-node")].some(node => {
		const box = node.getBoundingClientRect();
		return Math.abs(end.x - (at ? box.left : box.right)) < 9 && Math.abs(end.y - box.top - 19) < 2;
	});
})).length`

// Set SCREENSHOTS to a folder to look at the result.
func TestPicturesFitTheirColumn(t *testing.T) {
	long := strings.Repeat("unbroken", 12)
	odd := crowd(1, 1)
	odd[0].Field, odd[0].Rolls[0].Name, odd[0].Causes[0].Text = long, long, long
	returned := history(6, []string{"true", "false"}, []string{"", "percona/percona-server-mongodb:7.0.14-8"})
	returned.Revisions[5].Created = returned.Revisions[0].Created
	body := drawn(t)(Timeline(returned, now)) + drawn(t)(Timeline(history(14, []string{long, "b", "c", "d", "e"}), time.Time{}))
	for _, restarts := range [][]detail.Restart{tangle(), odd, crowd(2, 100)} {
		html, err := Flow(restarts, links)
		if err != nil {
			t.Fatal(err)
		}
		body += string(html)
	}
	mux := http.NewServeMux()
	mux.Handle("/css/", http.FileServer(http.Dir("../../assets")))
	mux.HandleFunc("/theme.css", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/css")
		fmt.Fprint(w, theme)
	})
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'self'; img-src 'self'")
		fmt.Fprint(w, `<!doctype html><link rel="stylesheet" href="/theme.css"><link rel="stylesheet" href="/css/pictures.css">`, body)
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)

	tab := browser.Start(t)
	tab.Open(server.URL)
	tab.Eval(`document.querySelectorAll("[data-v~=k4]").forEach(e => e.classList.add("lit"))`, nil)
	for _, width := range []int{360, 620, 920} {
		tab.Size(width, 800)
		var overflow, loose int
		if tab.Eval(`document.documentElement.scrollWidth - innerWidth`, &overflow); overflow > 0 {
			t.Errorf("at %d px the page overflows by %d", width, overflow)
		}
		stacked := width == 360
		if tab.Visible(".flow-step") != stacked || tab.Visible(".flow-line") == stacked {
			t.Errorf("at %d px, stacked should be %v", width, stacked)
		}
		if !stacked {
			if tab.Eval(looseEnds, &loose); loose > 0 {
				t.Errorf("at %d px, %d ends of lines meet no node", width, loose)
			}
		}
		if dir := os.Getenv("SCREENSHOTS"); dir != "" {
			for _, dark := range []bool{false, true} {
				tab.Dark(dark)
				tab.Screenshot(filepath.Join(dir, fmt.Sprintf("pictures-%d-dark-%v.png", width, dark)), true)
			}
		}
	}
}
