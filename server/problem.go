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
	Title     string `json:"title"`
	Status    int    `json:"status"`
	Detail    string `json:"detail"`
	RequestID string `json:"requestId,omitempty"`
}

func refuse(status int, format string, args ...any) *problem {
	return &problem{Title: http.StatusText(status), Status: status, Detail: fmt.Sprintf(format, args...)}
}

// refuseWith ends a request with a problem. The packages that have handlers of their own are given it.
func refuseWith(c *gin.Context, status int, detail string) { refuse(status, "%s", detail).send(c) }

func (p problem) send(c *gin.Context) {
	temporary := p.Status == http.StatusTooManyRequests || p.Status == http.StatusServiceUnavailable
	if temporary && c.Writer.Header().Get("Retry-After") == "" {
		c.Header("Retry-After", "10")
	}
	p.RequestID = requestID(c)
	c.Header("Content-Type", "application/problem+json")
	c.AbortWithStatusJSON(p.Status, p)
}

// storeError answers for an error of the store. The text of an unexpected one goes only to the log.
func storeError(c *gin.Context, err error) {
	switch {
	case errors.Is(err, store.ErrNotFound):
		refuseWith(c, http.StatusNotFound, "there is no such check")
	case errors.Is(err, store.ErrCursor):
		refuseWith(c, http.StatusBadRequest, "after must be the next of an earlier page")
	case errors.Is(err, store.ErrFull):
		refuseWith(c, http.StatusTooManyRequests, "the queue is full; try again later")
	case c.Request.Context().Err() != nil:
		clientLeft(c)
	default:
		_ = c.Error(err)
		refuseWith(c, http.StatusServiceUnavailable, "the database is not available; try again later")
	}
}

// internalError answers for a fault that trying again will not cure.
func internalError(c *gin.Context, err error) {
	_ = c.Error(err)
	refuseWith(c, http.StatusInternalServerError, "internal error; the service's log has more")
}

// clientLeft keeps a request that its client gave up from counting as the service's fault.
func clientLeft(c *gin.Context) {
	refuseWith(c, http.StatusRequestTimeout, "the client closed the connection")
}
