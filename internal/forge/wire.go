package forge

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/driftlens/driftlens/internal/trust"
)

const (
	callTimeout = 30 * time.Second
	// maxAnswer holds a page of the largest comments.
	maxAnswer  = 128 << 20
	maxRefusal = 64 << 10
	perPage    = 100
	maxPages   = 200
)

// wire is the way to one forge's API.
type wire struct {
	root      *url.URL
	transport http.RoundTripper
	timeout   time.Duration
}

func newWire(root *url.URL, caFile string) (wire, error) {
	roots, err := trust.Roots(caFile)
	if err != nil {
		return wire{}, fmt.Errorf("caFile: %w", err)
	}
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, IdleConnTimeout: time.Minute, MaxIdleConnsPerHost: 8,
		TLSClientConfig: &tls.Config{RootCAs: roots}}
	return wire{root: root, transport: transport, timeout: callTimeout}, nil
}

func (w wire) client(transport http.RoundTripper) *http.Client {
	return &http.Client{Transport: transport, Timeout: w.timeout}
}

// gate carries the calls of one credential. It lies under all three client libraries, so that they share one way with
// redirects, rate limits and refusals: each becomes an error here, before a library can retry it or quote it.
type gate struct {
	wire  wire
	limit limit
}

func (g *gate) RoundTrip(request *http.Request) (*http.Response, error) {
	if wait := g.limit.left(time.Now()); wait > 0 {
		if request.Body != nil {
			_ = request.Body.Close()
		}
		return nil, &RateLimited{Wait: wait}
	}
	response, err := g.wire.transport.RoundTrip(request)
	if err != nil {
		if text := redact(err.Error(), request); text != err.Error() {
			return nil, errors.New(text)
		}
		return nil, err
	}
	if response.StatusCode < http.StatusMultipleChoices || g.mayFollow(request, response) {
		g.limit.passed(response.Header, time.Now())
		response.Body = http.MaxBytesReader(nil, response.Body, maxAnswer)
		return response, nil
	}
	// The status says enough where the body breaks off.
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxRefusal))
	_ = response.Body.Close()
	message := clip(oneLine(redact(messageOf(body), request)), 300)
	switch {
	case isLimit(response, message):
		return nil, &RateLimited{Wait: g.limit.reached(response.Header, time.Now())}
	case response.StatusCode < http.StatusBadRequest:
		message = "the redirect is not followed; check the forge's url and the project's name"
	}
	return nil, &refusal{status: response.StatusCode, message: message}
}

// mayFollow allows the redirect of a renamed project. It does not allow one that would take the token elsewhere, nor
// one that would turn a write into a read and so seem to succeed.
func (g *gate) mayFollow(request *http.Request, response *http.Response) bool {
	switch response.StatusCode {
	case http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
	case http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther:
		if request.Method != http.MethodGet {
			return false
		}
	default:
		return false
	}
	to, err := response.Location()
	return err == nil && to.Scheme == g.wire.root.Scheme && strings.EqualFold(to.Host, g.wire.root.Host)
}

// messageOf picks the reason from a forge's error. A proxy's page of HTML has none.
func messageOf(body []byte) string {
	var answer struct{ Message, Error, Errors any }
	if json.Unmarshal(body, &answer) != nil {
		return ""
	}
	var parts []string
	for _, part := range []any{answer.Message, answer.Error, answer.Errors} {
		if part != nil {
			parts = append(parts, fmt.Sprint(part))
		}
	}
	return strings.Join(parts, " ")
}

// redact removes a request's credential from text: Gitea, for one, repeats a token that it does not know.
func redact(text string, request *http.Request) string {
	for _, header := range []string{"Authorization", "Private-Token"} {
		if words := strings.Fields(request.Header.Get(header)); len(words) > 0 {
			text = strings.ReplaceAll(text, words[len(words)-1], "<token>")
		}
	}
	return text
}

// allPages gathers a list. It ends where the forge names no later page, not at an empty one: Gitea answers every page
// of comments with all of them.
func allPages[T any](ctx context.Context, fetch func(page int) (items []T, next int, err error)) ([]T, error) {
	var all []T
	for page := 1; page <= maxPages; {
		items, next, err := fetch(page)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		if all = append(all, items...); next <= page {
			return all, nil
		}
		page = next
	}
	return nil, permanentError(fmt.Sprintf("the list has more than %d pages", maxPages))
}
