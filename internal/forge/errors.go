package forge

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

const (
	// ErrProof means that a webhook does not prove that it comes from the forge.
	ErrProof = permanentError("the webhook's signature or token is missing or wrong")
	// ErrMoved means that a pull request has another head or base branch than the one that was checked.
	ErrMoved = permanentError("the pull request has moved to another commit or base")
	// ErrMerged means that the base already had the head when it was checked, so the report knows of no change.
	ErrMerged = permanentError("the pull request was merged before it was checked")
)

type permanentError string

func (e permanentError) Error() string { return string(e) }

// RateLimited means that the forge takes no call until Wait is over. None is sent until then.
type RateLimited struct{ Wait time.Duration }

func (e *RateLimited) Error() string {
	return fmt.Sprintf("the forge's rate limit is reached: wait %s", max(e.Wait.Round(time.Second), time.Second))
}

// refusal is an answer with a status other than success. Its message holds no credential.
type refusal struct {
	status  int
	message string
}

func (e *refusal) Error() string {
	text := strings.TrimSpace(fmt.Sprintf("the forge answered %d %s", e.status, http.StatusText(e.status)))
	if e.message != "" {
		text += ": " + e.message
	}
	return text
}

func refusedWith(err error, statuses ...int) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && slices.Contains(statuses, r.status)
}

// Unauthorized reports whether the forge refused the token, which is Permanent only until someone replaces it.
func Unauthorized(err error) bool { return refusedWith(err, http.StatusUnauthorized) }

// Permanent reports whether trying again cannot help.
func Permanent(err error) bool {
	if r, ok := errors.AsType[*refusal](err); ok {
		return r.status < http.StatusInternalServerError && r.status != http.StatusRequestTimeout && r.status != http.StatusConflict
	}
	_, ok := errors.AsType[permanentError](err)
	return ok
}

// cause words a failure of the connection, and drops the address of a request from its error: after a redirect, that
// is text from the server.
func cause(err error) error {
	if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err
	}
	switch network, ok := errors.AsType[net.Error](err); {
	case ok && network.Timeout():
		return fmt.Errorf("the forge did not answer in time: %w", err)
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, io.EOF):
		return errors.New("the forge's answer broke off")
	}
	return err
}
