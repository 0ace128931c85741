package server

import (
	"bytes"
	"cmp"
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/driftlens/driftlens/internal/store"
	"github.com/driftlens/driftlens/report"
	"github.com/driftlens/driftlens/web"
)

func (s *service) getReport(c *gin.Context) {
	format := cmp.Or(c.Query("format"), "json")
	if refusal := oneOf("format", format, "json", "text", "markdown", "sarif", "html"); refusal != nil {
		refusal.send(c)
		return
	}
	check, ok := s.find(c, c.Param("id"))
	switch {
	case !ok:
	case !check.Status.Finished():
		c.Header("Retry-After", "2")
		refuse(http.StatusConflict, "the check is %s, so it has no report yet", check.Status).send(c)
	case check.Status != store.Done:
		refuse(http.StatusConflict, "the check failed, so it has no report: %s", check.Error).send(c)
	case format == "html":
		s.sendReportFile(c, check.ID)
	default:
		if view, contentType, err := viewReport(check.Report, format); err != nil {
			internalError(c, err)
		} else {
			c.Data(http.StatusOK, contentType, view)
		}
	}
}

// filePolicy lets a self-contained report use what it carries, and load nothing. The file's own policy narrows that to its hashes.
const filePolicy = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

func (s *service) sendReportFile(c *gin.Context, id string) {
	found, refusal := s.results.get(c, id)
	if refusal != nil {
		refusal.send(c)
		return
	}
	var out bytes.Buffer
	if err := web.WriteFile(&out, found.report, found.detail); err != nil {
		internalError(c, err)
		return
	}
	c.Header("Content-Security-Policy", filePolicy)
	c.Header("Content-Disposition", `inline; filename="driftlens-`+id+`.html"`)
	c.Data(http.StatusOK, htmlType, out.Bytes())
}

// viewReport turns a stored report into one of the formats.
func viewReport(stored []byte, format string) (view []byte, contentType string, err error) {
	if format == "json" {
		return stored, "application/json; charset=utf-8", nil
	}
	result, err := report.Read(bytes.NewReader(stored))
	if err != nil {
		return nil, "", err
	}
	var out bytes.Buffer
	switch format {
	case "markdown":
		contentType, err = "text/markdown; charset=utf-8", result.WriteMarkdown(&out)
	case "sarif":
		contentType, err = "application/sarif+json", result.WriteSARIF(&out)
	default:
		contentType, err = "text/plain; charset=utf-8", result.WriteText(&out, false)
	}
	return out.Bytes(), contentType, err
}
