package server

import (
	"bytes"
	"fmt"
	"html"
	"net/http"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/driftlens/driftlens/internal/store"
	"github.com/driftlens/driftlens/report"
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
	check, err := s.store.Get(c.Request.Context(), c.Param("id"))
	if err != nil {
		s.fail(c, err)
		return
	}
	text, err := pageText(check)
	if err != nil {
		s.fail(c, err)
		return
	}
	if !check.Status.Finished() {
		c.Header("Refresh", "2")
	}
	title := strings.TrimSpace(check.Repo + " " + check.Ref)
	page := fmt.Appendf(nil, pageFormat, html.EscapeString(title), check.Status, html.EscapeString(text))
	c.Data(http.StatusOK, "text/html; charset=utf-8", page)
}

func pageText(check store.Check) (string, error) {
	if check.Status != store.Done {
		return check.Error, nil
	}
	result, err := report.Read(bytes.NewReader(check.Report))
	if err != nil {
		return "", err
	}
	var text strings.Builder
	err = result.WriteText(&text, false)
	return text.String(), err
}
