package server

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/driftlens/driftlens/internal/store"
)

// problem is an error in the form of RFC 9457.
type problem struct {
	Title  string `json:"title"`
	Status int    `json:"status"`
	Detail string `json:"detail"`
}

func refuse(status int, format string, args ...any) *problem {
	return &problem{http.StatusText(status), status, fmt.Sprintf(format, args...)}
}

func (p *problem) send(c *gin.Context) {
	c.Header("Content-Type", "application/problem+json")
	c.AbortWithStatusJSON(p.Status, p)
}

// fail answers for an error of the store. The text of an unexpected one goes only to the log.
func (s *service) fail(c *gin.Context, err error) {
	switch {
	case errors.Is(err, store.ErrNotFound):
		refuse(http.StatusNotFound, "there is no such check").send(c)
	case errors.Is(err, store.ErrFull):
		c.Header("Retry-After", "10")
		refuse(http.StatusTooManyRequests, "%d checks are unfinished; try again later", maxUnfinished).send(c)
	case c.Request.Context().Err() != nil:
		c.AbortWithStatus(http.StatusRequestTimeout) // The client has gone.
	default:
		s.log.Error("the request failed", "route", c.FullPath(), "error", err)
		refuse(http.StatusInternalServerError, "internal error; the service's log has more").send(c)
	}
}
