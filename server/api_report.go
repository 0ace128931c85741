package server

import (
	"bytes"
	"cmp"
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/driftlens/driftlens/internal/store"
	"github.com/driftlens/driftlens/report"
)

func (s *service) getReport(c *gin.Context) {
	format := cmp.Or(c.Query("format"), "json")
	if refusal := oneOf("format", format, "json", "text", "markdown", "sarif"); refusal != nil {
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
	default:
		if view, contentType, err := viewReport(check.Report, format); err != nil {
			internalError(c, err)
		} else {
			c.Data(http.StatusOK, contentType, view)
		}
	}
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
