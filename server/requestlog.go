package server

import (
	"cmp"
	"crypto/rand"
	"log/slog"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/driftlens/driftlens/server/internal/access"
)

const requestIDHeader = "X-Request-Id"

var saneRequestID = regexp.MustCompile(`^[\w.:=/+-]{1,128}$`)

func requestID(c *gin.Context) string { return c.Writer.Header().Get(requestIDHeader) }

// observe gives a request its id, and counts and logs it once it is answered.
// The query and the headers stay out of the log: they hold tokens, cookies and sign-in codes.
func (s *service) observe(c *gin.Context) {
	started, id := time.Now(), c.GetHeader(requestIDHeader)
	if !saneRequestID.MatchString(id) {
		id = strings.ToLower(rand.Text())
	}
	c.Header(requestIDHeader, id)
	c.Next()

	route, status := cmp.Or(c.FullPath(), "other"), c.Writer.Status()
	s.metrics.requests.WithLabelValues(route, strconv.Itoa(status)).Inc()
	attrs := []slog.Attr{
		slog.String("request", id), slog.String("method", clip(c.Request.Method, 16)), slog.String("path", clip(c.Request.URL.Path, 200)),
		slog.Int("status", status), slog.Int("bytes", max(c.Writer.Size(), 0)),
		slog.Duration("duration", time.Since(started).Round(time.Microsecond)), slog.String("client", c.RemoteIP()),
	}
	if user := access.User(c); user != "" {
		attrs = append(attrs, slog.String("user", user))
	}
	if err := c.Errors.Last(); err != nil {
		attrs = append(attrs, slog.String("error", err.Error()))
	}
	s.log.LogAttrs(c.Request.Context(), logLevel(c), "request", attrs...)
}

func logLevel(c *gin.Context) slog.Level {
	route, status := c.FullPath(), c.Writer.Status()
	switch {
	case status >= http.StatusInternalServerError && len(c.Errors) > 0:
		return slog.LevelError
	case route == assetsRoute && status < http.StatusBadRequest,
		route == "/healthz" || route == "/readyz" || route == "/metrics" && status == http.StatusOK:
		return slog.LevelDebug
	}
	return slog.LevelInfo
}

func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}
