package forgetest

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v4"
)

// grant is what a token may do. An empty field sets no limit.
type grant struct {
	Repositories []string
	Permissions  map[string]string
	expires      time.Time
}

func (t *grant) valid() bool { return t != nil && time.Now().Before(t.expires) }

func (t *grant) covers(p *project) bool {
	return len(t.Repositories) == 0 || slices.Contains(t.Repositories, path.Base(p.name))
}

func (t *grant) may(permission string, write bool) bool {
	level := t.Permissions[permission]
	return len(t.Permissions) == 0 || permission == "" || level == "write" || (level == "read" && !write)
}

// ReadOnly refuses every write from now on, as for the workflow of a fork's pull request.
func (g *FakeGitHub) ReadOnly() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.readOnly = true
}

// ExpireTokens ends the life of every token that has been given out.
func (g *FakeGitHub) ExpireTokens() {
	g.mu.Lock()
	defer g.mu.Unlock()
	clear(g.grants)
}

func (g *FakeGitHub) admit(c *call) *reply {
	scheme, token, _ := strings.Cut(c.Header.Get("Authorization"), " ")
	bearer, grant := strings.EqualFold(scheme, "Bearer"), g.grants[token]
	if strings.Contains(c.pattern, " /app") || strings.HasSuffix(c.pattern, "/installation") {
		if !bearer || g.key == nil {
			return refuse(http.StatusUnauthorized, "A JSON web token could not be decoded")
		}
		if problem := g.checkJWT(token); problem != "" {
			return refuse(http.StatusUnauthorized, problem)
		}
		grant = nil
	} else if !grant.valid() || (!bearer && !strings.EqualFold(scheme, "token")) {
		return refuse(http.StatusUnauthorized, "Bad credentials")
	}
	if c.PathValue("repo") == "" {
		return nil
	}
	c.project = g.project(c.PathValue("owner") + "/" + c.PathValue("repo"))
	switch {
	case c.project == nil || !c.findPull() || (grant != nil && !grant.covers(c.project)):
		return notFound()
	case (c.writes() && g.readOnly) || (grant != nil && !grant.may(permissionFor(c.pattern), c.writes())):
		return notForIntegrations()
	case c.writes() && g.app == nil && permissionFor(c.pattern) == "checks":
		return refuse(http.StatusForbidden, "You must authenticate via a GitHub App.")
	}
	return nil
}

func permissionFor(pattern string) string {
	switch {
	case strings.Contains(pattern, "/check-runs"):
		return "checks"
	case strings.Contains(pattern, "/status"):
		return "statuses"
	case strings.Contains(pattern, "/pulls"), strings.Contains(pattern, "/issues"):
		return "pull_requests"
	}
	return ""
}

func notForIntegrations() *reply {
	return refuse(http.StatusForbidden, "Resource not accessible by integration")
}

// checkJWT returns what is wrong with an App's token, or "".
func (g *FakeGitHub) checkJWT(token string) string {
	claims, now := jwt.MapClaims{}, time.Now()
	parser := jwt.NewParser(jwt.WithValidMethods([]string{"RS256"}), jwt.WithoutClaimsValidation())
	_, err := parser.ParseWithClaims(token, claims, func(*jwt.Token) (any, error) { return g.key, nil })
	switch {
	case err != nil:
		return "A JSON web token could not be decoded"
	case fmt.Sprint(claims["iss"]) != strconv.FormatInt(g.app.id, 10):
		return "'Issuer' claim ('iss') must name the App"
	case !claims.VerifyIssuedAt(now.Unix(), true):
		return "'Issued at' claim ('iat') must be an Integer representing a time in the past"
	case !claims.VerifyExpiresAt(now.Unix(), true):
		return "'Expiration time' claim ('exp') must be a numeric value representing the future time at which the assertion expires"
	case claims.VerifyExpiresAt(now.Add(10*time.Minute).Unix(), true):
		return "'Expiration time' claim ('exp') is too far in the future"
	}
	return ""
}

func (g *FakeGitHub) mayClone(p *project, user, password string) bool {
	grant := g.grants[password]
	if g.app != nil && user != "x-access-token" {
		return false
	}
	return grant.valid() && grant.may("contents", false) && (p == nil || grant.covers(p))
}

func (g *FakeGitHub) appJSON() any {
	if g.app == nil {
		return nil
	}
	return object{"id": g.app.id, "slug": g.app.slug, "name": strings.ReplaceAll(g.app.slug, "-", " ")}
}

func (g *FakeGitHub) getApp(*call) *reply { return ok(g.appJSON()) }

func (g *FakeGitHub) getInstallation(*call) *reply {
	return ok(object{"id": installation, "app_id": g.app.id, "app_slug": g.app.slug})
}

func (g *FakeGitHub) createToken(c *call) *reply {
	if c.id("id") != installation {
		return notFound()
	}
	asked := &grant{expires: time.Now().Add(time.Hour)}
	if len(c.body) > 0 && !c.decode(asked) {
		return badJSON()
	}
	for _, name := range asked.Repositories {
		if g.project(g.group+"/"+name) == nil {
			return invalid("There is at least one repository that does not exist or is not accessible to the parent installation.")
		}
	}
	installed := grant{Permissions: map[string]string{"metadata": "read", "contents": "read", "checks": "write", "pull_requests": "write", "statuses": "write"}}
	for permission, level := range asked.Permissions {
		if !installed.may(permission, level != "read") {
			return invalid("The permissions requested are not granted to this installation.")
		}
	}
	// These tokens are no longer 40 characters long.
	token := "ghs_" + strings.Repeat(rand.Text(), 20)
	g.grants[token] = asked
	return created(object{"token": token, "expires_at": stamp(asked.expires)})
}

func (g *FakeGitHub) userJSON(u user) object {
	kind := "User"
	if u == g.bot && g.app != nil {
		kind = "Bot"
	}
	return object{"id": u.id, "login": u.name, "type": kind}
}

func (g *FakeGitHub) getCurrentUser(*call) *reply {
	if g.app != nil {
		return notForIntegrations()
	}
	return ok(g.userJSON(g.bot))
}

func (g *FakeGitHub) getPermission(c *call) *reply {
	u, known := g.findUser(func(u user) bool { return strings.EqualFold(u.name, c.PathValue("user")) })
	if !known {
		return notFound()
	}
	level := "none"
	if u.mayWrite {
		level = "write"
	} else if u == reader() {
		level = "read"
	}
	who := g.userJSON(u)
	who["permissions"] = object{"admin": false, "maintain": false, "push": u.mayWrite, "pull": level != "none"}
	return ok(object{"permission": level, "role_name": level, "user": who})
}
