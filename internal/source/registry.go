package source

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"strings"
	"sync/atomic"

	"oras.land/oras-go/v2/errdef"
	orasregistry "oras.land/oras-go/v2/registry"
	oras "oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/errcode"

	"github.com/driftlens/driftlens/internal/outage"
)

// registry is one repository of an OCI registry.
type registry struct {
	address   address
	reference orasregistry.Reference
	client    *auth.Client
	plainHTTP atomic.Bool
	patience  patience
}

func (s *Session) registry(ctx context.Context, a address) (*registry, error) {
	return s.registries.get(ctx, a.String(), func() (*registry, error) {
		r := &registry{address: a, patience: s.patience, reference: orasregistry.Reference{Registry: a.host, Repository: strings.Trim(a.path, "/")}}
		if r.reference.Validate() != nil {
			return nil, fmt.Errorf("%s is not a valid OCI repository", a)
		}
		configured, _ := s.credential(a)
		r.plainHTTP.Store(configured.PlainHTTP || a.scheme == "http")
		l := s.login(a, login{})
		transport, err := s.transport(ctx, l.tls)
		if err != nil {
			return nil, err
		}
		r.client = &auth.Client{
			Client: &http.Client{Transport: guard{r.reference.Host(), s.options.Allow, rateLimits{transport}}},
			Header: http.Header{"User-Agent": {userAgent}},
			Cache:  auth.NewCache(),
		}
		if !s.options.Anonymous {
			r.client.Credential = func(ctx context.Context, host string) (auth.Credential, error) {
				if l.username != "" {
					return auth.Credential{Username: l.username, Password: l.password}, nil
				}
				return storedCredential(ctx, host), nil
			}
		}
		return r, nil
	})
}

// guard holds token endpoints and redirects to the allow-list, and keeps credentials from following a redirect.
type guard struct {
	host  string // the registry, which has been allowed
	allow *AllowList
	next  http.RoundTripper
}

func (g guard) RoundTrip(req *http.Request) (*http.Response, error) {
	a, err := parseAddress(req.URL.String())
	if err != nil {
		return nil, err
	}
	if a.host != g.host && !g.allow.allows(a, andBelow) {
		return nil, notAllowed(a)
	}
	first := req
	for first.Response != nil {
		first = first.Response.Request
	}
	if first.URL.Host == req.URL.Host && first.URL.Scheme == req.URL.Scheme {
		return g.next.RoundTrip(req)
	}
	if req.Method == http.MethodPost || first.URL.Scheme == "https" && a.scheme == "http" {
		return nil, fmt.Errorf("refusing a redirect to %s", a)
	}
	req = req.Clone(req.Context())
	req.Header.Del("Authorization")
	resp, err := g.next.RoundTrip(req)
	if err == nil {
		// Answering this host's challenge would hand it the registry's password.
		resp.Header.Del("Www-Authenticate")
	}
	return resp, err
}

// rateLimits makes an error of a reply that asks for a wait, as the registry's client would drop the header.
type rateLimits struct{ next http.RoundTripper }

func (t rateLimits) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := t.next.RoundTrip(req)
	if err != nil || resp.StatusCode != http.StatusTooManyRequests && resp.StatusCode != http.StatusServiceUnavailable {
		return resp, err
	}
	_ = resp.Body.Close()
	return nil, statusError(resp.StatusCode, outage.RetryAfter(resp.Header))
}

// ask runs one exchange with a registry, with retries.
func ask[V any](ctx context.Context, r *registry, exchange func(context.Context, *oras.Repository) (V, error)) (V, error) {
	value, err := retry(ctx, r.patience, func() (V, error) {
		ctx, cancel := context.WithTimeout(ctx, r.patience.request)
		defer cancel()
		value, err := exchange(ctx, &oras.Repository{Client: r.client, Reference: r.reference, PlainHTTP: r.plainHTTP.Load()})
		if errors.Is(err, http.ErrSchemeMismatch) && r.address.isLoopback() {
			r.plainHTTP.Store(true)
			value, err = exchange(ctx, &oras.Repository{Client: r.client, Reference: r.reference, PlainHTTP: true})
		}
		if err != nil {
			err = registryError(err)
		}
		return value, err
	})
	if err != nil {
		err = fmt.Errorf("%s: %w", r.address, err)
	}
	return value, err
}

func registryError(err error) error {
	if t, ok := errors.AsType[transient](err); ok {
		return t
	}
	var reply *errcode.ErrorResponse
	switch {
	case errors.As(err, &reply):
		return statusError(reply.StatusCode, 0)
	case errors.Is(err, errdef.ErrNotFound):
		return fs.ErrNotExist
	case errors.Is(err, auth.ErrBasicCredentialNotFound):
		return httpStatus(http.StatusUnauthorized)
	}
	if err = networkError(err); errors.Is(err, errNotAllowed) || oneLine(err.Error()) == err.Error() {
		return err
	}
	return errors.New(oneLine(err.Error()))
}
