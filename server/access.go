package server

import (
	"crypto/sha256"
	"crypto/subtle"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/driftlens/driftlens/internal/source"
	"github.com/driftlens/driftlens/internal/store"
)

// checkOrigin keeps a web page from using a service on loopback, by a request from another site or by DNS rebinding.
func (s *service) checkOrigin(c *gin.Context) {
	if !s.loopback {
		return
	}
	host := (&url.URL{Host: c.Request.Host}).Hostname()
	if !strings.EqualFold(host, "localhost") && !net.ParseIP(host).IsLoopback() {
		refuse(http.StatusForbidden, "on loopback, the Host header must be localhost or a loopback address").send(c)
	} else if origin := c.GetHeader("Origin"); origin != "" && !strings.EqualFold(origin, "http://"+c.Request.Host) {
		refuse(http.StatusForbidden, "requests from another origin are refused").send(c)
	}
}

func (s *service) requireToken(c *gin.Context) {
	scheme, token, _ := strings.Cut(c.GetHeader("Authorization"), " ")
	if len(s.tokens) > 0 && (!strings.EqualFold(scheme, "Bearer") || !s.knows(strings.TrimSpace(token))) {
		c.Writer.Header().Add("WWW-Authenticate", "Bearer")
		refuse(http.StatusUnauthorized, "send a valid token as Authorization: Bearer TOKEN").send(c)
	}
}

// requireTokenOrPassword lets a browser ask for the token. It is for pages only, since a browser then sends the
// password with requests that other sites make.
func (s *service) requireTokenOrPassword(c *gin.Context) {
	if _, password, _ := c.Request.BasicAuth(); len(s.tokens) > 0 && !s.knows(password) {
		c.Header("WWW-Authenticate", `Basic realm="driftlens"`)
		s.requireToken(c)
	}
}

func (s *service) knows(token string) bool {
	sum := sha256.Sum256([]byte(token))
	return slices.ContainsFunc(s.tokens, func(known [sha256.Size]byte) bool { return subtle.ConstantTimeCompare(known[:], sum[:]) == 1 })
}

// admit says why a request may not run, or returns nil.
func (s *settings) admit(r store.Request) *problem {
	switch cluster := s.clusters.named(r.Cluster); {
	case r.Repo == "":
		return refuse(http.StatusBadRequest, `"repo" is needed`)
	case !s.sources.Allow.AllowsRepo(r.Repo):
		return refuse(http.StatusForbidden, "%s is not on the allow-list; add it with --allow-repo", source.Redact(r.Repo))
	case holdsCredentials(r.Repo):
		return refuse(http.StatusBadRequest, `"repo" is stored, so it may hold no credentials or query; put credentials in the configuration`)
	case r.Cluster != "" && cluster == nil:
		return refuse(http.StatusBadRequest, "the configuration has no cluster %q", r.Cluster)
	case r.Cluster != "" && !cluster.repos.AllowsRepo(r.Repo):
		return refuse(http.StatusForbidden, "%s may not see the cluster %q", source.Redact(r.Repo), r.Cluster)
	}
	return nil
}

func holdsCredentials(repo string) bool {
	u, err := url.Parse(strings.TrimSpace(repo))
	if err != nil {
		return false // As git@host:path is, which has no place for a password.
	}
	_, password := u.User.Password()
	return password || u.RawQuery != "" || u.User != nil && !strings.HasSuffix(u.Scheme, "ssh")
}
