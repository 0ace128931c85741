package access

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/gin-gonic/gin"
	"golang.org/x/oauth2"
)

const (
	loginPath     = "/auth/login"
	callbackPath  = "/auth/callback"
	logoutPath    = "/auth/logout"
	signedOutPath = "/auth/signed-out"

	// attemptCookie is followed by the state, so that several tabs can sign in at once.
	attemptCookie = "driftlens-login-"
	attemptTime   = 10 * time.Minute
	maxNextLength = 1024
)

// attempt is a sign-in under way. The browser holds it, so strangers cannot fill the database.
type attempt struct {
	Nonce    string `json:"nonce"`
	Verifier string `json:"verifier"`
	Next     string `json:"next"`
}

// Routes adds the routes under /auth, where OIDC is configured. A POST to /auth/logout signs out.
func (g *Guard) Routes(r gin.IRouter) {
	if g.provider == nil {
		return
	}
	r.GET(loginPath, g.login)
	r.GET(callbackPath, g.callback)
	r.POST(logoutPath, g.logout)
	r.GET(signedOutPath, g.signedOut)
}

func (g *Guard) login(c *gin.Context) {
	_, config, err := g.provider.discover(c.Request.Context())
	if err != nil {
		g.log.ErrorContext(c.Request.Context(), "the OIDC provider cannot be used", "error", err)
		g.refuse(c, http.StatusBadGateway, "the sign-in provider cannot be reached; the service's log has more")
		return
	}
	state, a := rand.Text(), attempt{Nonce: rand.Text(), Verifier: oauth2.GenerateVerifier(), Next: ownPath(c.Query("next"))}
	data, _ := json.Marshal(a) // Strings always encode.
	g.setCookie(c, attemptCookie+state, base64.RawURLEncoding.EncodeToString(data), attemptTime)
	c.Redirect(http.StatusSeeOther, config.AuthCodeURL(state, oidc.Nonce(a.Nonce), oauth2.S256ChallengeOption(a.Verifier)))
}

func (g *Guard) callback(c *gin.Context) {
	ctx := c.Request.Context()
	a, ok := g.takeAttempt(c)
	if !ok {
		g.refuse(c, http.StatusBadRequest, "this sign-in has expired or began in another browser; start again at "+g.public.String()+loginPath)
		return
	}
	if c.Query("code") == "" {
		g.refuse(c, http.StatusForbidden, "the sign-in provider answered with "+errorCode(c.Query("error")))
		return
	}
	who, err := g.provider.identify(ctx, c.Query("code"), a)
	switch {
	case err != nil:
		g.log.ErrorContext(ctx, "a sign-in failed", "error", err)
		g.refuse(c, http.StatusBadGateway, "the sign-in provider's answer cannot be used; the service's log has more")
	case !g.provider.Allow.admits(who):
		g.log.WarnContext(ctx, "a sign-in is not allowed", "subject", who.Subject, "verifiedEmail", who.Email)
		g.refuse(c, http.StatusForbidden, "this account has no verified e-mail address or group that oidc.allow names")
	case g.begin(c, who):
		g.log.InfoContext(ctx, "signed in", "subject", who.Subject, "verifiedEmail", who.Email)
		c.Redirect(http.StatusSeeOther, g.public.String()+ownPath(a.Next))
	}
}

// takeAttempt returns the sign-in that this browser began with the request's state, and removes it.
func (g *Guard) takeAttempt(c *gin.Context) (a attempt, ok bool) {
	name := attemptCookie + c.Query("state")
	data, err := base64.RawURLEncoding.DecodeString(g.cookie(c, name))
	if err != nil || json.Unmarshal(data, &a) != nil || a.Nonce == "" || a.Verifier == "" {
		return a, false
	}
	g.setCookie(c, name, "", 0)
	return a, true
}

// ownPath returns next if it is a path of this service, and else the front page.
func ownPath(next string) string {
	u, err := url.Parse(next)
	if err != nil || len(next) > maxNextLength || !strings.HasPrefix(next, "/") || strings.HasPrefix(next, "//") ||
		strings.Contains(u.Path, `\`) || strings.Contains(u.Path, "..") {
		return "/"
	}
	return u.RequestURI()
}

// logout leads to a page of its own, as any other would have the provider sign the person straight in again.
func (g *Guard) logout(c *gin.Context) {
	if g.sameOrigin(c) && g.end(c) {
		c.Redirect(http.StatusSeeOther, g.public.EscapedPath()+signedOutPath)
	}
}

func (g *Guard) signedOut(c *gin.Context) {
	const page = `<!doctype html>
<html lang="en">
<meta name="viewport" content="width=device-width">
<meta name="color-scheme" content="light dark">
<title>Signed out of driftlens</title>
<main><h1>You are signed out</h1><p><a href="%s">Sign in again</a></p></main>
</html>
`
	c.Data(http.StatusOK, "text/html; charset=utf-8", fmt.Appendf(nil, page, html.EscapeString(g.public.String()+loginPath)))
}
