package server

import (
	"fmt"
	"html"
	"net/http"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/driftlens/driftlens/internal/store"
)

const pageFormat = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>driftlens: %[1]s</title>
<h1>%[1]s</h1>
<p>Status: %[2]s</p>
<pre>%[3]s</pre>
</html>
`

func (s *service) page(c *gin.Context) {
	check, ok := s.find(c, c.Param("id"))
	if !ok {
		return
	}
	text, err := pageText(check)
	if err != nil {
		internalError(c, err)
		return
	}
	if !check.Status.Finished() {
		c.Header("Refresh", "2")
	}
	page := fmt.Appendf(nil, pageFormat, html.EscapeString(pageTitle(check.Request)), check.Status, html.EscapeString(text))
	c.Data(http.StatusOK, "text/html; charset=utf-8", page)
}

func pageTitle(r store.Request) string {
	switch {
	case r.Chart != nil:
		return strings.TrimSpace(r.Chart.Name + " " + r.Chart.Version)
	case r.Pull != nil:
		return strings.TrimSpace(fmt.Sprintf("%s #%d %s", r.Pull.Project, r.Pull.Number, r.Pull.Title))
	}
	return strings.TrimSpace(r.Repo + " " + r.Ref)
}

func pageText(check store.Check) (string, error) {
	if check.Status != store.Done {
		return check.Error, nil
	}
	text, _, err := viewReport(check.Report, "text")
	return string(text), err
}
