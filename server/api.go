package server

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/driftlens/driftlens/internal/store"
)

const maxBodyBytes = 64 << 10

// checkView is a check as the API shows it.
type checkView struct {
	ID     string          `json:"id"`
	Status store.Status    `json:"status"`
	URL    string          `json:"url"`
	Error  string          `json:"error,omitempty"`
	Report json.RawMessage `json:"report,omitempty"`
}

func answer(c *gin.Context, status int, check store.Check) {
	scheme := "http"
	if c.GetHeader("X-Forwarded-Proto") == "https" {
		scheme = "https"
	}
	c.PureJSON(status, checkView{check.ID, check.Status, scheme + "://" + c.Request.Host + "/checks/" + check.ID, check.Error, check.Report})
}

func (s *service) postCheck(c *gin.Context) {
	wait, err := strconv.ParseBool(cmp.Or(c.Query("wait"), "false"))
	if err != nil {
		refuse(http.StatusBadRequest, "wait must be true or false").send(c)
		return
	}
	request, refusal := readRequest(c)
	if refusal == nil {
		refusal = s.admit(request)
	}
	if refusal != nil {
		refusal.send(c)
		return
	}
	// A client that hangs up must not leave a check stored but not queued.
	lasting := context.WithoutCancel(c.Request.Context())
	check, err := s.store.Create(lasting, request, maxUnfinished)
	if err == nil {
		err = s.jobs.add(lasting, check.ID)
	}
	if err != nil {
		s.fail(c, err)
		return
	}
	c.Header("Location", "/api/v1/checks/"+check.ID)
	if wait {
		s.await(c, check.ID)
	} else {
		answer(c, http.StatusAccepted, check)
	}
}

func readRequest(c *gin.Context) (request store.Request, refusal *problem) {
	decoder := json.NewDecoder(http.MaxBytesReader(c.Writer, c.Request.Body, maxBodyBytes))
	decoder.DisallowUnknownFields() // A misspelt "base" would silently check something else.
	err := decoder.Decode(&request)
	if err == nil {
		if _, end := decoder.Token(); !errors.Is(end, io.EOF) {
			err = cmp.Or(end, errors.New("more follows the object"))
		}
	}
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return request, refuse(http.StatusRequestEntityTooLarge, "the body is over %d KiB", maxBodyBytes>>10)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		return request, refuse(http.StatusBadRequest, "%q must be a string", wrong.Field)
	} else if ok || errors.Is(err, io.EOF) {
		return request, refuse(http.StatusBadRequest, "the body must be a JSON object")
	} else if err != nil {
		return request, refuse(http.StatusBadRequest, "the body is not a valid request: %s", strings.TrimPrefix(err.Error(), "json: "))
	}
	return request, nil
}

// await answers once the check is finished. It asks the store, so it need not know who runs the check.
func (s *service) await(c *gin.Context, id string) {
	for pause := 10 * time.Millisecond; ; pause = min(pause+pause/10, 500*time.Millisecond) {
		check, err := s.store.Get(c.Request.Context(), id)
		if err != nil {
			s.fail(c, err)
			return
		}
		if check.Status.Finished() {
			answer(c, http.StatusOK, check)
			return
		}
		select {
		case <-time.After(pause):
		case <-s.stopping:
			refuse(http.StatusServiceUnavailable, "the service is shutting down; check %s runs when it starts again", id).send(c)
			return
		}
	}
}

func (s *service) getCheck(c *gin.Context) {
	if check, err := s.store.Get(c.Request.Context(), c.Param("id")); err != nil {
		s.fail(c, err)
	} else {
		answer(c, http.StatusOK, check)
	}
}
