package cluster

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/outage"
)

const (
	attempts     = 4
	longestPause = 5 * time.Second
)

var (
	errWrite   = errors.New("driftlens never writes to a cluster")
	errNotJSON = errors.New("the reply is cut off or does not come from a Kubernetes API server")
)

// readOnly lets through reads and dry runs of a patch, whatever rights the credentials have.
type readOnly struct {
	next http.RoundTripper
}

func (t readOnly) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Method == http.MethodGet || req.Method == http.MethodPatch && slices.Equal(req.URL.Query()["dryRun"], []string{"All"}) {
		return t.next.RoundTrip(req)
	}
	if req.Body != nil {
		_ = req.Body.Close()
	}
	return nil, errWrite
}

func (r *Reader) get(ctx context.Context, path string, query url.Values) (object.Object, error) {
	return r.request(ctx, http.MethodGet, path, query, nil)
}

func (r *Reader) request(ctx context.Context, method, path string, query url.Values, body []byte) (reply object.Object, err error) {
	address := r.server.JoinPath(path)
	address.RawQuery = query.Encode()
	err = r.retry(ctx, func() error {
		reply, err = r.send(ctx, method, address.String(), body)
		return err
	})
	return reply, err
}

// retry repeats a call while it fails in a way that may pass, and waits as long as the server asks, within reason.
func (r *Reader) retry(ctx context.Context, call func() error) error {
	for attempt := 1; ; attempt++ {
		err := call()
		if err == nil || attempt == attempts || !transient(err) {
			return err
		}
		seconds, _ := apierrors.SuggestsClientDelay(err)
		select {
		case <-time.After(min(max(r.pause<<(attempt-1), time.Duration(seconds)*time.Second), longestPause)):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func transient(err error) bool {
	if code := statusCode(err); code != 0 {
		return code == http.StatusTooManyRequests || code >= 500
	}
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return op.Op == "read" || op.Op == "write"
	}
	// HTTP/2's errors have no exported types.
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, errNotJSON) ||
		strings.Contains(err.Error(), "http2: ") || strings.Contains(err.Error(), "stream error")
}

// passing reports whether a read failed for an outage, and not for what it asked.
func passing(err error) bool { return err != nil && (transient(err) || outage.Unreachable(err)) }

// failure is reason as an error.
func failure(err error) error {
	if passing(err) {
		return outage.Mark(errors.New(reason(err)))
	}
	return errors.New(reason(err))
}

func statusCode(err error) int {
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok {
		return int(status.ErrStatus.Code)
	}
	return 0
}

func (r *Reader) send(ctx context.Context, method, address string, body []byte) (object.Object, error) {
	select {
	case r.slots <- struct{}{}:
		defer func() { <-r.slots }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if _, bounded := ctx.Value(ownDeadline{}).(bool); !bounded {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, r.requestTimeout)
		defer cancel()
	}
	req, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Accept", "application/json")
	if method == http.MethodPatch {
		req.Header.Set("Content-Type", "application/apply-patch+yaml")
	}
	resp, err := r.client.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	if err != nil {
		return nil, err
	}
	if resp.StatusCode/100 != 2 {
		return nil, statusError(resp, data)
	}
	return decode(data)
}

// ownDeadline marks a context whose deadline replaces requestTimeout.
type ownDeadline struct{}

// statusError never quotes a body that is no Status: a proxy's error page may echo the request's headers.
func statusError(resp *http.Response, body []byte) error {
	var status metav1.Status
	if json.Unmarshal(body, &status) != nil || status.Kind != "Status" {
		status = bareStatus(resp.StatusCode).ErrStatus
	}
	status.Code = int32(resp.StatusCode)
	if seconds, err := strconv.ParseInt(resp.Header.Get("Retry-After"), 10, 32); err == nil && status.Details == nil {
		status.Details = &metav1.StatusDetails{RetryAfterSeconds: int32(seconds)}
	}
	return &apierrors.StatusError{ErrStatus: status}
}

func bareStatus(code int) *apierrors.StatusError {
	return &apierrors.StatusError{ErrStatus: metav1.Status{Status: metav1.StatusFailure, Code: int32(code), Message: http.StatusText(code)}}
}

// reason words a failed read in a few words.
func reason(err error) string {
	switch code := statusCode(err); code {
	case 0:
	case http.StatusUnauthorized:
		return "the credentials were not accepted (401)"
	case http.StatusForbidden:
		return "forbidden"
	case http.StatusGone:
		return "the server answered 410 Gone, as for a list that kept expiring between its pages"
	default:
		if text := oneLine(err.Error()); text != "" && text != http.StatusText(code) {
			return fmt.Sprintf("the server answered %d: %s", code, text)
		}
		return fmt.Sprintf("the server answered %d %s", code, http.StatusText(code))
	}
	if cert, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return oneLine(cert.Err.Error())
	}
	if timeout, ok := errors.AsType[net.Error](err); ok && timeout.Timeout() {
		return "it did not answer in time"
	}
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return oneLine(op.Err.Error())
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return "the connection was dropped"
	}
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	return oneLine(err.Error())
}
