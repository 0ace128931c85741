package source

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/driftlens/driftlens/internal/outage"
	"github.com/driftlens/driftlens/internal/trust"
)

const (
	maxRedirects = 5
	userAgent    = "driftlens"
)

// URL returns the content of an http or https URL.
func (s *Session) URL(ctx context.Context, url string) ([]byte, error) {
	a, err := parseAddress(url)
	if err != nil || !a.isHTTP() {
		return nil, fmt.Errorf("%q is not an http or https URL", Redact(url))
	}
	target, err := s.route(a, andBelow)
	if err != nil {
		return nil, err
	}
	data, err := s.files.get(ctx, url, func() ([]byte, error) {
		return s.inTime(ctx, target, func(ctx context.Context) ([]byte, error) {
			return s.download(ctx, target, s.helmRepoAt(target).login(target))
		})
	})
	return bytes.Clone(data), err
}

// download reads an address that route has passed. Only a mirror can make that a local file.
func (s *Session) download(ctx context.Context, a address, known login) ([]byte, error) {
	if a.scheme == "file" {
		data, err := readRegular(os.OpenFile, a.file())
		return data, pathError("read", a.String(), err)
	}
	data, err := retry(ctx, s.patience, func() ([]byte, error) { return s.follow(ctx, a, known) })
	if err != nil {
		return nil, fmt.Errorf("%s: %w", a, err)
	}
	return data, nil
}

// follow takes redirects by hand, as each has its own credentials and must be on the allow-list.
func (s *Session) follow(ctx context.Context, a address, known login) ([]byte, error) {
	known = s.login(a, known)
	for range maxRedirects + 1 {
		data, next, err := s.request(ctx, a, s.login(a, known))
		if next == nil {
			return data, err
		}
		if a = *next; !s.options.Allow.allows(a, andBelow) {
			return nil, notAllowed(a)
		}
	}
	return nil, errors.New("too many redirects")
}

// request makes one GET, and returns either the body or where it redirects.
func (s *Session) request(ctx context.Context, a address, l login) ([]byte, *address, error) {
	transport, err := s.transport(ctx, l.tls)
	if err != nil {
		return nil, nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, s.patience.request)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, a.url().String(), nil)
	if err != nil {
		return nil, nil, networkError(err)
	}
	req.Header.Set("User-Agent", userAgent)
	if !strings.HasSuffix(a.path, ".yaml") {
		// Some servers label a .tgz as gzip-encoded, and Go would unpack it.
		req.Header.Set("Accept-Encoding", "identity")
	}
	if l.username != "" || l.password != "" {
		req.SetBasicAuth(l.username, l.password)
	}
	resp, err := transport.RoundTrip(req)
	if err != nil {
		return nil, nil, networkError(err)
	}
	defer resp.Body.Close()
	if location, err := resp.Location(); err == nil && resp.StatusCode/100 == 3 {
		next, err := parseAddress(location.String())
		if err != nil || !next.isHTTP() || a.scheme == "https" && next.scheme == "http" {
			return nil, nil, fmt.Errorf("refusing a redirect to %s", Redact(location.String()))
		}
		return nil, &next, nil
	}
	if resp.StatusCode != http.StatusOK {
		return nil, nil, statusError(resp.StatusCode, outage.RetryAfter(resp.Header))
	}
	if resp.ContentLength > maxFileSize {
		return nil, nil, errTooLarge
	}
	data, err := readLimited(resp.Body)
	return data, nil, networkError(err)
}

// httpStatus leaves out the body of a reply, which may echo the request.
type httpStatus int

func (s httpStatus) Error() string {
	text := fmt.Sprintf("HTTP %d %s", int(s), http.StatusText(int(s)))
	if s == http.StatusUnauthorized || s == http.StatusForbidden {
		text += "; its credentials are missing or wrong"
	}
	return text
}

func (s httpStatus) Is(target error) bool {
	return s == http.StatusNotFound && target == fs.ErrNotExist
}

func statusError(code int, wait time.Duration) error {
	if code == http.StatusRequestTimeout || code == http.StatusTooManyRequests || code >= 500 {
		return transient{httpStatus(code), wait}
	}
	return httpStatus(code)
}

// networkError drops the URL, whose query may hold a token, and marks dropped replies for another try.
func networkError(err error) error {
	var withURL *url.Error
	if errors.As(err, &withURL) {
		err = withURL.Err
	}
	switch {
	case err == nil:
		return nil
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, syscall.ECONNRESET), errors.Is(err, syscall.EPIPE),
		strings.Contains(err.Error(), "stream error"), strings.Contains(err.Error(), "GOAWAY"), strings.Contains(err.Error(), "closed idle connection"):
		return transient{error: errors.New("the server dropped the connection")}
	case errors.Is(err, context.DeadlineExceeded) && outage.Unreachable(err):
		return outage.Mark(errors.New("it did not answer in time"))
	case outage.Unreachable(err):
		return outage.Mark(err)
	}
	return err
}

type tlsFiles struct {
	ca, cert, key string
	insecure      bool
}

func (s *Session) transport(ctx context.Context, files tlsFiles) (*http.Transport, error) {
	return s.transports.get(ctx, files, func() (*http.Transport, error) {
		config, err := files.config()
		if err != nil {
			return nil, err
		}
		transport := &http.Transport{
			Proxy:                 http.ProxyFromEnvironment,
			DialContext:           (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
			TLSClientConfig:       config,
			TLSHandshakeTimeout:   10 * time.Second,
			ResponseHeaderTimeout: s.patience.header,
			ForceAttemptHTTP2:     true,
		}
		s.onClose(transport.CloseIdleConnections)
		return transport, nil
	})
}

func (f tlsFiles) config() (*tls.Config, error) {
	roots, err := trust.Roots(f.ca)
	if err != nil {
		return nil, fmt.Errorf("CA file: %w", err)
	}
	config := &tls.Config{RootCAs: roots, InsecureSkipVerify: f.insecure}
	if f.cert != "" {
		pair, err := tls.LoadX509KeyPair(f.cert, f.key)
		if err != nil {
			return nil, fmt.Errorf("client certificate: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
