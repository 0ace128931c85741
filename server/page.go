package server

import (
	"bytes"
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/driftlens/driftlens/internal/page"
	"github.com/driftlens/driftlens/internal/store"
	"github.com/driftlens/driftlens/server/internal/access"
	"github.com/driftlens/driftlens/web"
)

const htmlType = "text/html; charset=utf-8"

func checkPath(id string) string { return "/checks/" + id }

// isPage tells the paths that people open, whether or not they exist, from those that programs call.
func isPage(path string) bool {
	first, _, _ := strings.Cut(strings.TrimPrefix(path, "/"), "/")
	return !slices.Contains([]string{"api", "webhooks", "metrics", "healthz", "readyz"}, first)
}

func frame(c *gin.Context) page.Frame { return page.Frame{User: access.User(c), Now: time.Now().UTC()} }

// sendPage sends nothing where it fails, so that a fault never shows as half a report.
func sendPage(c *gin.Context, status int, p page.Page) error {
	var out bytes.Buffer
	if err := web.Write(&out, p); err != nil {
		return err
	}
	c.Header("Content-Security-Policy", web.Policy)
	c.Data(status, htmlType, out.Bytes())
	return nil
}

// show answers with a page, or with why it cannot.
func show(c *gin.Context, status int, p page.Page) {
	if err := sendPage(c, status, p); errors.Is(err, page.ErrNotFound) {
		notInReport().send(c)
	} else if err != nil {
		internalError(c, err)
	}
}

func notInReport() *problem {
	return refuse(http.StatusNotFound, "the report has no such app, resource or view")
}

func (p problem) show(c *gin.Context) {
	c.Abort()
	if p.Status >= http.StatusInternalServerError {
		p.Detail += " (request " + p.RequestID + ")"
	}
	if err := sendPage(c, p.Status, page.Problem{Frame: frame(c), Status: p.Status, Detail: p.Detail}); err != nil {
		_ = c.Error(err)
		c.String(p.Status, "%s\n", p.Detail)
	}
}

func (s *service) checkPage(c *gin.Context) {
	if p, refusal := s.loadCheck(c, c.Param("id")); refusal != nil {
		refusal.send(c)
	} else {
		show(c, http.StatusOK, p)
	}
}

func (s *service) appPage(c *gin.Context) {
	if p, ok := s.findApp(c); ok {
		show(c, http.StatusOK, p)
	}
}

func (s *service) linesPage(c *gin.Context) {
	app, ok := s.findApp(c)
	if !ok {
		return
	}
	resource, known := readIndex(c.Param("resource"), len(app.Report.Apps[app.Index].Resources))
	from, fromErr := strconv.ParseUint(cmp.Or(c.Query("from"), "0"), 10, 30)
	to, toErr := strconv.ParseUint(cmp.Or(c.Query("to"), "0"), 10, 30)
	switch {
	case !known:
		notInReport().send(c)
	case fromErr != nil || toErr != nil || to != 0 && to < from:
		refuseWith(c, http.StatusBadRequest, "from and to must be the numbers of rows, in that order")
	default:
		show(c, http.StatusOK, page.Lines{
			App: app, Resource: resource, View: cmp.Or(c.Query("view"), "change"), From: int(from), To: int(to), Bare: c.Query("bare") == "1",
		})
	}
}

// loadCheck asks the store for the check itself every time, so that the cache never outlives one that has expired.
func (s *service) loadCheck(c *gin.Context, id string) (page.Check, *problem) {
	check, refusal := s.peek(c, id)
	p := page.Check{Frame: frame(c), Check: check}
	if refusal != nil || check.Status != store.Done {
		return p, refusal
	}
	found, refusal := s.results.get(c, check.ID)
	p.Report, p.Detail = found.report, found.detail
	return p, refusal
}

// findApp returns the app that the path names, or answers in its place.
func (s *service) findApp(c *gin.Context) (page.App, bool) {
	p, refusal := s.loadCheck(c, c.Param("id"))
	if refusal != nil {
		refusal.send(c)
		return page.App{}, false
	}
	if p.Report == nil {
		c.Redirect(http.StatusSeeOther, checkPath(p.Check.ID)) // That page says why there is no report.
		return page.App{}, false
	}
	index, ok := readIndex(c.Param("app"), len(p.Report.Apps))
	if !ok {
		notInReport().send(c)
	}
	return page.App{Check: p, Index: index}, ok
}

// readIndex takes only the plain spelling of a number below length.
func readIndex(text string, length int) (int, bool) {
	n, err := strconv.Atoi(text)
	return n, err == nil && n >= 0 && n < length && strconv.Itoa(n) == text
}
