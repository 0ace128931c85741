// Package argocd reads live state through Argo CD's REST API, which needs no credentials for the cluster.
package argocd

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode"

	"github.com/driftlens/driftlens/internal/live"
	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/outage"
	"github.com/driftlens/driftlens/internal/secret"
	"github.com/driftlens/driftlens/internal/trust"
)

const (
	maxInFlight    = 8
	attempts       = 3
	longestPause   = 5 * time.Second
	maxReplySize   = 256 << 20
	dialTimeout    = 5 * time.Second
	requestTimeout = 60 * time.Second
)

// Options says how to trust the server.
type Options struct {
	// CAFile holds PEM certificates to trust beside the system's.
	CAFile string
	// Insecure skips the check of the server's certificate.
	Insecure bool
}

type reader struct {
	server *url.URL
	token  string
	client *http.Client
	// slots bounds the requests in flight.
	slots chan struct{}
	pause time.Duration
}

// Open prepares to read from a server, given as a URL or, as for the argocd command, a host. It sends no request.
func Open(server, token string, opts Options) (live.Reader, error) {
	address, err := parseServer(strings.TrimSpace(server))
	if err != nil {
		return nil, err
	}
	if token = strings.TrimSpace(token); token == "" {
		return nil, errors.New("no Argo CD token is given; set ARGOCD_AUTH_TOKEN")
	}
	if strings.ContainsFunc(token, unicode.IsControl) {
		return nil, errors.New("the Argo CD token holds a line break or another control character")
	}
	trust, err := tlsConfig(opts)
	if err != nil {
		return nil, err
	}
	transport := &http.Transport{
		Proxy: http.ProxyFromEnvironment, DialContext: (&net.Dialer{Timeout: dialTimeout}).DialContext,
		TLSClientConfig: trust, TLSHandshakeTimeout: 2 * dialTimeout,
		MaxIdleConnsPerHost: maxInFlight, IdleConnTimeout: requestTimeout,
	}
	client := &http.Client{Transport: transport, Timeout: requestTimeout, CheckRedirect: sameOrigin}
	return &reader{address, token, client, make(chan struct{}, maxInFlight), 200 * time.Millisecond}, nil
}

func parseServer(server string) (*url.URL, error) {
	if server == "" {
		return nil, errors.New("no Argo CD server is given; use --argocd-server or set ARGOCD_SERVER")
	}
	if !strings.Contains(server, "://") {
		server = "https://" + server
	}
	address, err := url.Parse(server)
	if err != nil || address.Host == "" || address.User != nil || address.Scheme != "https" && address.Scheme != "http" {
		return nil, errors.New("the Argo CD server must be a host or an http(s) URL, without a user or password")
	}
	address.RawQuery, address.Fragment = "", ""
	return address, nil
}

func tlsConfig(opts Options) (*tls.Config, error) {
	roots, err := trust.Roots(opts.CAFile)
	if err != nil {
		return nil, fmt.Errorf("cannot read Argo CD's certificate: %w", err)
	}
	return &tls.Config{RootCAs: roots, InsecureSkipVerify: opts.Insecure}, nil
}

// sameOrigin is stricter than Go's own rule, which passes the token on to subdomains and other ports.
func sameOrigin(req *http.Request, via []*http.Request) error {
	if first := via[0].URL; req.URL.Scheme != first.Scheme || req.URL.Host != first.Host {
		return fmt.Errorf("it redirects to %s://%s, where the token is not sent", req.URL.Scheme, req.URL.Host)
	}
	if len(via) > 5 {
		return errors.New("it redirects in a circle")
	}
	return nil
}

// apiError is a reply other than 200.
type apiError struct {
	status int
	// message is Argo CD's own. It is empty where something else, such as a proxy, answered.
	message string
	// wait is what the server asked for.
	wait time.Duration
}

func (e *apiError) Error() string {
	switch {
	case e.status == http.StatusUnauthorized:
		return "the token was not accepted (401); it may have expired"
	case e.message == "":
		return fmt.Sprintf("the server answered %d %s", e.status, http.StatusText(e.status))
	}
	return fmt.Sprintf("%s (%d)", e.message, e.status)
}

// answered reports whether Argo CD itself replied with the status.
func answered(err error, status int) bool {
	e, ok := errors.AsType[*apiError](err)
	return ok && e.status == status && (e.message != "" || status == http.StatusUnauthorized)
}

var errNotJSON = errors.New("the reply is cut off or does not come from Argo CD's API")

func (r *reader) get(ctx context.Context, path string, query url.Values) (object.Object, error) {
	address := r.server.JoinPath(path)
	address.RawQuery = query.Encode()
	for attempt := 1; ; attempt++ {
		reply, err := r.send(ctx, address.String())
		if err == nil {
			return reply, nil
		}
		if attempt == attempts && transient(err) || outage.Unreachable(err) {
			return nil, outage.Mark(r.plain(err))
		} else if !transient(err) {
			return nil, r.plain(err)
		}
		pause := r.pause << (attempt - 1)
		if refusal, ok := errors.AsType[*apiError](err); ok {
			pause = max(pause, min(refusal.wait, longestPause))
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func transient(err error) bool {
	if e, ok := errors.AsType[*apiError](err); ok {
		return e.status == http.StatusTooManyRequests || e.status >= 500
	}
	op, ok := errors.AsType[*net.OpError](err)
	return ok && op.Op == "read" || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}

func (r *reader) send(ctx context.Context, address string) (object.Object, error) {
	select {
	case r.slots <- struct{}{}:
		defer func() { <-r.slots }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Authorization", "Bearer "+r.token)
	req.Header.Set("User-Agent", "driftlens")
	resp, err := r.client.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(io.LimitReader(resp.Body, maxReplySize))
	if err != nil {
		return nil, err
	}
	reply, err := object.FromJSON(data)
	if resp.StatusCode != http.StatusOK {
		failure := &apiError{status: resp.StatusCode, wait: outage.RetryAfter(resp.Header)}
		if _, ok := reply.Int("code"); ok {
			failure.message = r.short(reply.Str("message"))
		}
		return nil, failure
	}
	if err != nil || reply == nil {
		return nil, errNotJSON
	}
	return reply, nil
}

// plain takes the request's URL out of an error, and keeps its cause.
func (r *reader) plain(err error) error {
	if _, ok := errors.AsType[*apiError](err); ok {
		return err
	}
	if timeout, ok := errors.AsType[net.Error](err); ok && timeout.Timeout() {
		return errors.New("it did not answer in time")
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the connection was dropped")
	}
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	return errors.New(r.short(err.Error()))
}

// short makes one line, without the token, of text that the server may have chosen.
func (r *reader) short(text string) string {
	const limit = 200
	text, _, _ = strings.Cut(strings.ReplaceAll(text, r.token, secret.Mask), "\n")
	if len(text) > limit {
		return strings.ToValidUTF8(text[:limit], "") + "…"
	}
	return text
}
