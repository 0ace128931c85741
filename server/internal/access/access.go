// Package access decides who may use the service: programs by bearer token, and people by OIDC or a token as password.
package access

import (
	"cmp"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/driftlens/driftlens/internal/store"
	"github.com/driftlens/driftlens/server/internal/configfile"
)

const basicChallenge = `Basic realm="driftlens"`

// Options configure a Guard.
type Options struct {
	Tokens []string
	OIDC   *OIDCConfig
	File   *configfile.File
	// PublicURL is where browsers reach the service, or "".
	PublicURL string
	// Loopback is set where only this machine can connect.
	Loopback bool
	Store    *store.Store
	Log      *slog.Logger
	// Refuse answers with an error and aborts the request.
	Refuse func(c *gin.Context, status int, detail string)
}

// Guard holds the middleware that admits requests.
type Guard struct {
	// tokens holds hashes, which all take the same time to compare.
	tokens      [][sha256.Size]byte
	provider    *provider // nil without OIDC
	public      *url.URL  // nil where none is configured
	loopback    bool
	crossOrigin *http.CrossOriginProtection
	store       *store.Store
	log         *slog.Logger
	refuse      func(c *gin.Context, status int, detail string)
}

// New checks the options. It sends no request, so the service starts while its OIDC provider is down.
func New(options Options) (_ *Guard, err error) {
	g := &Guard{
		loopback: options.Loopback, crossOrigin: http.NewCrossOriginProtection(),
		store: options.Store, log: cmp.Or(options.Log, slog.Default()), refuse: options.Refuse,
	}
	file := cmp.Or(options.File, &configfile.File{})
	for _, token := range options.Tokens {
		g.tokens = append(g.tokens, sha256.Sum256([]byte(token)))
	}
	if g.public, err = parsePublicURL(options.PublicURL); err != nil {
		return nil, file.At("publicURL", 0, err)
	}
	if options.OIDC != nil {
		if g.provider, err = newProvider(*options.OIDC, file, g.public); err != nil {
			return nil, file.At("oidc", 0, err)
		}
	}
	switch {
	case !g.loopback && !g.needsSignIn():
		return nil, errors.New("an address that is not loopback needs sign-in: add tokens or oidc to the file given with --config")
	case g.trustsPublic():
		if err := g.crossOrigin.AddTrustedOrigin(originOf(g.public)); err != nil {
			return nil, fmt.Errorf("publicURL: %w", err)
		}
	case g.public != nil:
		g.log.Warn("no sign-in is configured, so only webhooks are served at publicURL; add tokens or oidc")
	}
	return g, nil
}

func (g *Guard) needsSignIn() bool { return len(g.tokens) > 0 || g.provider != nil }

// API admits a bearer token, or a browser that has signed in to the pages.
func (g *Guard) API(c *gin.Context) {
	if g.admits(c) || c.IsAborted() {
		return
	}
	c.Writer.Header().Add("WWW-Authenticate", "Bearer")
	if g.provider == nil && c.GetHeader("Authorization") == "" {
		// A browser repeats a page's password to another folder only when it is asked.
		c.Writer.Header().Add("WWW-Authenticate", basicChallenge)
	}
	g.refuse(c, http.StatusUnauthorized, "send a valid token as Authorization: Bearer TOKEN")
}

// Page admits what API does, and leads any other browser to sign in.
func (g *Guard) Page(c *gin.Context) {
	switch {
	case g.admits(c) || c.IsAborted():
	case g.provider == nil:
		c.Writer.Header().Add("WWW-Authenticate", basicChallenge)
		c.Writer.Header().Add("WWW-Authenticate", "Bearer")
		g.refuse(c, http.StatusUnauthorized, "give a valid token as the password, or as Authorization: Bearer TOKEN")
	case navigates(c.Request):
		// The whole URL, since the sign-in's cookie must be set on the host that the provider returns to.
		c.Redirect(http.StatusSeeOther, g.public.String()+loginPath+"?next="+url.QueryEscape(c.Request.URL.RequestURI()))
		c.Abort()
	default:
		c.Header("WWW-Authenticate", "Bearer")
		g.refuse(c, http.StatusUnauthorized, "sign in again at "+g.public.String()+loginPath+", or send a valid token as Authorization: Bearer TOKEN")
	}
}

// navigates tells a person who opens a page from a form, a script and a program, which cannot follow a sign-in.
func navigates(r *http.Request) bool {
	_, program := bearer(r)
	return isSafe(r.Method) && !program && cmp.Or(r.Header.Get("Sec-Fetch-Mode"), "navigate") == "navigate"
}

// admits aborts the request where it has already given the reason to refuse it.
func (g *Guard) admits(c *gin.Context) bool {
	switch {
	case !g.sameOrigin(c):
		return false
	case !g.needsSignIn() || g.hasToken(c.Request):
		return true
	case g.provider != nil:
		return g.resume(c)
	}
	// Browsers send the password with requests that other sites make, and Basic has no SameSite to fall back on.
	// So a request that changes something must say where it comes from.
	_, password, given := c.Request.BasicAuth()
	placed := c.GetHeader("Sec-Fetch-Site") != "" || c.GetHeader("Origin") != ""
	return given && g.knows(password) && (placed || isSafe(c.Request.Method))
}

func bearer(r *http.Request) (token string, given bool) {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	return strings.TrimSpace(token), strings.EqualFold(scheme, "Bearer")
}

func (g *Guard) hasToken(r *http.Request) bool {
	token, given := bearer(r)
	return given && g.knows(token)
}

func (g *Guard) knows(token string) bool {
	sum := sha256.Sum256([]byte(token))
	return slices.ContainsFunc(g.tokens, func(known [sha256.Size]byte) bool { return subtle.ConstantTimeCompare(known[:], sum[:]) == 1 })
}

func isSafe(method string) bool {
	return method == http.MethodGet || method == http.MethodHead || method == http.MethodOptions
}
