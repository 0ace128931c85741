package access

import (
	"errors"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/gin-gonic/gin"
)

const otherOrigin = "requests from another origin are refused"

// Origin keeps a web page from using the service, by a request from another site or, on loopback, by DNS rebinding.
func (g *Guard) Origin(c *gin.Context) {
	switch r := c.Request; {
	case g.loopback && g.exposed(r):
		g.refuse(c, http.StatusForbidden, "requests through a proxy need sign-in: add tokens or oidc to the configuration")
	case g.loopback && !g.ownHost(r):
		g.refuse(c, http.StatusForbidden, "on loopback, the Host header must be localhost or a loopback address, or with sign-in that of publicURL")
	case g.loopback && !g.ownOrigin(r):
		g.refuse(c, http.StatusForbidden, otherOrigin)
	default:
		g.sameOrigin(c)
	}
}

// sameOrigin refuses an unsafe request that another site made. A bearer token needs no such check, as no browser adds one.
func (g *Guard) sameOrigin(c *gin.Context) bool {
	if g.crossOrigin.Check(c.Request) == nil || g.hasToken(c.Request) {
		return true
	}
	g.refuse(c, http.StatusForbidden, otherOrigin)
	return false
}

// trustsPublic is false where publicURL would let other machines in without sign-in.
func (g *Guard) trustsPublic() bool {
	return g.public != nil && (g.needsSignIn() || isLoopback(g.public.Hostname()))
}

// exposed spots a proxy that was set up for webhooks, and passes on other requests with Host rewritten.
func (g *Guard) exposed(r *http.Request) bool {
	marks := []string{"Forwarded", "Via", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto", "X-Real-Ip"}
	return g.public != nil && !g.trustsPublic() && slices.ContainsFunc(marks, func(name string) bool { return r.Header.Get(name) != "" })
}

func (g *Guard) ownHost(r *http.Request) bool {
	host := (&url.URL{Host: r.Host}).Hostname()
	return isLoopback(host) || g.trustsPublic() && strings.EqualFold(host, g.public.Hostname())
}

func (g *Guard) ownOrigin(r *http.Request) bool {
	origin := r.Header.Get("Origin")
	direct := isLoopback((&url.URL{Host: r.Host}).Hostname()) && strings.EqualFold(origin, "http://"+r.Host)
	return origin == "" || direct || g.trustsPublic() && strings.EqualFold(origin, originOf(g.public))
}

func isLoopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

func parsePublicURL(text string) (*url.URL, error) {
	if text == "" {
		return nil, nil
	}
	u, err := url.Parse(strings.TrimRight(text, "/"))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.User != nil || strings.ContainsAny(text, "?#") {
		return nil, errors.New("expected an http or https URL without credentials or query")
	}
	return u, nil
}

// originOf spells an origin as browsers do.
func originOf(u *url.URL) string {
	defaultPort := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
	return u.Scheme + "://" + strings.TrimSuffix(strings.ToLower(u.Host), defaultPort)
}
