package access

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"net/http"
	"time"

	"github.com/gin-gonic/gin"
)

const (
	sessionCookie = "driftlens-session"
	sessionTime   = 12 * time.Hour
	userKey       = "driftlens/user"
)

// User returns who is signed in through OIDC: a verified e-mail address, or else the provider's id. It is "" for others.
func User(c *gin.Context) string { return c.GetString(userKey) }

// sessionKey hashes a cookie, so that a copy of the database signs nobody in.
func sessionKey(cookie string) string {
	return fmt.Sprintf("session/%x", sha256.Sum256([]byte(cookie)))
}

func (g *Guard) begin(c *gin.Context, who person) bool {
	cookie := rand.Text()
	if !g.stored(c, g.store.SetState(c.Request.Context(), sessionKey(cookie), who, sessionTime)) {
		return false
	}
	g.setCookie(c, sessionCookie, cookie, sessionTime)
	return true
}

// resume asks the configuration again, so that taking someone off it ends their sessions.
func (g *Guard) resume(c *gin.Context) bool {
	cookie := g.cookie(c, sessionCookie)
	if cookie == "" {
		return false
	}
	var who person
	found, err := g.store.State(c.Request.Context(), sessionKey(cookie), &who)
	if !g.stored(c, err) || !found || who.Issuer != g.provider.Issuer || !g.provider.Allow.admits(who) {
		return false
	}
	c.Set(userKey, cmp.Or(who.Email, who.Subject))
	return true
}

func (g *Guard) end(c *gin.Context) bool {
	if cookie := g.cookie(c, sessionCookie); cookie != "" && !g.stored(c, g.store.DeleteState(c.Request.Context(), sessionKey(cookie))) {
		return false
	}
	g.setCookie(c, sessionCookie, "", 0)
	return true
}

// stored answers for an error of the store, and reports whether there was none.
func (g *Guard) stored(c *gin.Context, err error) bool {
	if err != nil {
		g.log.ErrorContext(c.Request.Context(), "sessions cannot be read or stored", "error", err)
		g.refuse(c, http.StatusServiceUnavailable, "the database cannot be used")
	}
	return err == nil
}

// cookieName adds the prefix by which browsers keep sibling hosts from setting the cookie. It needs https.
func (g *Guard) cookieName(name string) string {
	if g.public.Scheme == "https" {
		return "__Host-" + name
	}
	return name
}

func (g *Guard) cookie(c *gin.Context, name string) string {
	value, _ := c.Cookie(g.cookieName(name))
	return value
}

// setCookie removes the cookie if lifetime is 0. SameSite is Lax, so that links from a forge and the provider's redirect carry it.
func (g *Guard) setCookie(c *gin.Context, name, value string, lifetime time.Duration) {
	http.SetCookie(c.Writer, &http.Cookie{
		Name: g.cookieName(name), Value: value, Path: "/", MaxAge: cmp.Or(int(lifetime.Seconds()), -1),
		HttpOnly: true, Secure: g.public.Scheme == "https", SameSite: http.SameSiteLaxMode,
	})
}
