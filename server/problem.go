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

// send ends a request with the problem: as a page where people are served, and else as JSON.
func (p problem) send(c *gin.Context) {
	p.advise(c)
	if p.RequestID = requestID(c); isPage(c.Request.URL.Path) {
		p.show(c)
		return
	}
	c.Header("Content-Type", "application/problem+json")
	c.AbortWithStatusJSON(p.Status, p)
}

// advise says when to try again, where that may help.
func (p problem) advise(c *gin.Context) {
	temporary := p.Status == http.StatusTooManyRequests || p.Status == http.StatusServiceUnavailable
	if temporary && c.Writer.Header().Get("Retry-After") == "" {
		c.Header("Retry-After", "10")
	}
}

func storeError(c *gin.Context, err error) { storeProblem(c, err).send(c) }

// storeProblem words an error of the store. The text of an unexpected one goes only to the log.
func storeProblem(c *gin.Context, err error) *problem {
	switch {
	case errors.Is(err, store.ErrNotFound):
		return refuse(http.StatusNotFound, "there is no such check")
	case errors.Is(err, store.ErrCursor):
		return refuse(http.StatusBadRequest, "after must be the next of an earlier page")
	case errors.Is(err, store.ErrFull):
		return refuse(http.StatusTooManyRequests, "the queue is full; try again later")
	case c.Request.Context().Err() != nil:
		return clientGone()
	}
	_ = c.Error(err)
	return refuse(http.StatusServiceUnavailable, "the database is not available; try again later")
}

func internalError(c *gin.Context, err error) { internalProblem(c, err).send(c) }

// internalProblem is for a fault that trying again will not cure.
func internalProblem(c *gin.Context, err error) *problem {
	_ = c.Error(err)
	return refuse(http.StatusInternalServerError, "internal error; the service's log has more")
}

// clientGone keeps a request that its client gave up from counting as the service's fault.
func clientGone() *problem {
	return refuse(http.StatusRequestTimeout, "the client closed the connection")
}
