package server

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/driftlens/driftlens/internal/page"
	"github.com/driftlens/driftlens/internal/source"
	"github.com/driftlens/driftlens/internal/store"
	"github.com/driftlens/driftlens/server/internal/watch"
)

func (s *service) homePage(c *gin.Context) {
	filter, refusal := readFilter(c.Request.URL.RawQuery)
	if refusal != nil {
		refusal.send(c)
		return
	}
	s.showHome(c, http.StatusOK, page.Home{Filter: filter})
}

// showHome adds the checks, watches and clusters to a page.
func (s *service) showHome(c *gin.Context, status int, p page.Home) {
	ctx, cancel := storeContext(c)
	defer cancel()
	states, err := s.watcher.States(ctx)
	if err == nil {
		p.Checks, p.Next, err = s.store.List(ctx, p.Filter)
	}
	if err != nil {
		storeError(c, err)
		return
	}
	for _, state := range states {
		p.Watches = append(p.Watches, pageWatch(state))
	}
	for _, cluster := range s.clusters {
		p.Clusters = append(p.Clusters, cluster.Name)
	}
	p.Frame = frame(c)
	show(c, status, p)
}

func pageWatch(state watch.State) page.Watch {
	w := page.Watch{Name: state.Name, Repo: state.Repo, Cluster: state.Cluster, CheckID: state.CheckID, Error: state.Error, Checked: state.Checked}
	for _, a := range state.Apps {
		w.Apps = append(w.Apps, page.WatchedApp{Name: a.Name, Errored: a.Errored, Errors: a.Errors, Warnings: a.Warnings, OutOfSync: a.OutOfSync})
	}
	return w
}

func (s *service) postCheckForm(c *gin.Context) {
	form, refusal := readForm(c, maxBodyBytes)
	entered := repoRequest{Repo: form.line("repo"), Ref: form.line("ref"), Base: form.line("base"), Path: form.line("path"), Cluster: form.line("cluster")}
	s.startFromForm(c, entered.request(), entered.request(), cmp.Or(refusal, s.admitRepo(entered)))
}

func (h *chartChecks) postForm(c *gin.Context) {
	var entered chartRequest
	request, refusal := h.read(c, func() (chartRequest, *problem) {
		form, refusal := readForm(c, maxChartBodyBytes)
		entered = chartRequest{
			Chart: form.line("chart"), Repo: form.line("repo"), Version: form.line("version"), Values: form.text("values"),
			Release: form.line("release"), Namespace: form.line("namespace"), KubeVersion: form.line("kubeVersion"),
		}
		return entered, refusal
	})
	h.service.startFromForm(c, request, entered.request(), refusal)
}

// startFromForm leads to the page of a new check, or gives the user back what was entered.
func (s *service) startFromForm(c *gin.Context, request, entered store.Request, refusal *problem) {
	var check store.Check
	if refusal == nil {
		check, refusal = s.accept(c, request)
	}
	if refusal != nil {
		refusal.advise(c)
		entered.Repo = withoutCredentials(entered.Repo)
		if entered.Chart != nil {
			entered.Chart.Name, entered.Chart.Repo = withoutCredentials(entered.Chart.Name), withoutCredentials(entered.Chart.Repo)
		}
		s.showHome(c, refusal.Status, page.Home{Form: entered, Refusal: refusal.Detail})
		return
	}
	c.Redirect(http.StatusSeeOther, checkPath(check.ID))
}

func withoutCredentials(address string) string {
	if holdsCredentials(address) {
		return source.Redact(address)
	}
	return address
}

func (s *service) postRerunForm(c *gin.Context) {
	var check store.Check
	request, refusal := s.admitAgain(c)
	if refusal == nil {
		check, refusal = s.accept(c, request)
	}
	if refusal != nil {
		refusal.send(c)
		return
	}
	c.Redirect(http.StatusSeeOther, checkPath(check.ID))
}

// form is the body of a form that a browser has posted.
type form url.Values

func readForm(c *gin.Context, limit int64) (form, *problem) {
	const encoding = "application/x-www-form-urlencoded"
	if c.ContentType() != encoding {
		return nil, refuse(http.StatusUnsupportedMediaType, "a form must be sent as %s", encoding)
	}
	c.Request.Body = http.MaxBytesReader(c.Writer, c.Request.Body, limit)
	err := c.Request.ParseForm()
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return nil, refuse(http.StatusRequestEntityTooLarge, "the form is over %d KiB", limit>>10)
	} else if err != nil {
		return nil, refuse(http.StatusBadRequest, "the form is malformed")
	}
	return form(c.Request.PostForm), nil
}

// line drops the space that comes along with a pasted name.
func (f form) line(name string) string { return strings.TrimSpace(url.Values(f).Get(name)) }

// text undoes the line endings that browsers give a text area.
func (f form) text(name string) string { return unixLines(url.Values(f).Get(name)) }

func unixLines(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }
