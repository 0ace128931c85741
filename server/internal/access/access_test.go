package access

import (
	"encoding/base64"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/gin-gonic/gin"
)

const token, publicURL = "0123456789abcdef", "https://driftlens.example.com"

func newRouter(t *testing.T, options Options) http.Handler {
	t.Helper()
	options.Refuse = func(c *gin.Context, status int, detail string) { c.AbortWithStatusJSON(status, detail) }
	if options.Log == nil {
		options.Log = slog.New(slog.DiscardHandler)
	}
	g, err := New(options)
	if err != nil {
		t.Fatal(err)
	}
	gin.SetMode(gin.ReleaseMode)
	router := gin.New()
	router.Use(g.Origin)
	g.Routes(router)
	greet := func(c *gin.Context) { c.String(http.StatusOK, "%s for %s", c.Request.URL.RequestURI(), User(c)) }
	router.Any("/api", g.API, greet)
	router.Any("/page", g.Page, greet)
	router.GET("/", g.Page, greet)
	return router
}

// send takes "METHOD URL", and headers as "Name: value".
func send(router http.Handler, line string, headers ...string) *httptest.ResponseRecorder {
	method, url, _ := strings.Cut(line, " ")
	request, reply := httptest.NewRequest(method, url, nil), httptest.NewRecorder()
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Add(name, value)
	}
	router.ServeHTTP(reply, request)
	return reply
}

func TestRequests(t *testing.T) {
	const local, bearer, ours, theirs = "http://127.0.0.1:8080", "Authorization: Bearer " + token, "Origin: " + publicURL, "Origin: https://other.example.com"
	basic := "Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte("me:"+token))
	open, webhooksOnly := newRouter(t, Options{Loopback: true}), newRouter(t, Options{Loopback: true, PublicURL: publicURL})
	proxied := newRouter(t, Options{Loopback: true, PublicURL: "https://Driftlens.example.com:443/", Tokens: []string{token}})
	public := newRouter(t, Options{PublicURL: publicURL, Tokens: []string{"another token, long enough", token}})
	for name, c := range map[string]struct {
		router  http.Handler
		line    string
		headers []string
		status  int
	}{
		"loopback needs no token":       {open, "POST " + local + "/api", nil, 200},
		"localhost":                     {open, "POST http://localhost:1/page", []string{"Origin: http://localhost:1"}, 200},
		"IPv6":                          {open, "GET http://[::1]:1/api", nil, 200},
		"a rebound name":                {open, "GET http://other.example.com/api", nil, 403},
		"another origin reads":          {open, "GET " + local + "/api", []string{theirs}, 403},
		"another port":                  {open, "POST " + local + "/api", []string{"Origin: http://127.0.0.1:9"}, 403},
		"an opaque origin":              {open, "POST " + local + "/api", []string{"Origin: null"}, 403},
		"another site without Origin":   {open, "POST " + local + "/api", []string{"Sec-Fetch-Site: cross-site"}, 403},
		"a link from another site":      {open, "GET " + local + "/page", []string{"Sec-Fetch-Site: cross-site"}, 200},
		"no sign-in routes":             {open, "GET " + local + "/auth/login", nil, 404},
		"no sign-in, locally":           {webhooksOnly, "POST " + local + "/api", nil, 200},
		"no sign-in, public host":       {webhooksOnly, "GET " + publicURL + "/api", nil, 403},
		"no sign-in, public origin":     {webhooksOnly, "POST " + local + "/api", []string{ours}, 403},
		"no sign-in, Host rewritten":    {webhooksOnly, "GET " + local + "/api", []string{"X-Forwarded-For: 192.0.2.1"}, 403},
		"a proxy keeps Host":            {proxied, "POST " + publicURL + "/api", []string{basic, ours}, 200},
		"a proxy rewrites Host":         {proxied, "POST " + local + "/page", []string{basic, ours, "X-Forwarded-For: 192.0.2.1"}, 200},
		"a proxy, no token":             {proxied, "GET " + publicURL + "/api", nil, 401},
		"a proxy, another host":         {proxied, "GET https://other.example.com/api", []string{bearer}, 403},
		"a proxy, the origin over http": {proxied, "POST " + publicURL + "/api", []string{basic, "Origin: http://driftlens.example.com"}, 403},
		"a token, by any name":          {public, "POST http://10.0.0.1/api", []string{bearer, theirs}, 200},
		"a token on a page":             {public, "GET /page", []string{bearer}, 200},
		"a wrong token":                 {public, "GET /api", []string{bearer + "0"}, 401},
		"an empty token":                {public, "GET /api", []string{"Authorization: Bearer "}, 401},
		"a password on a page":          {public, "GET /page", []string{basic}, 200},
		"a wrong password":              {public, "GET /page", []string{"Authorization: Basic bWU6bm8="}, 401},
		"a page calls the API":          {public, "POST /api", []string{basic, "Sec-Fetch-Site: same-origin"}, 200},
		"a password from nowhere":       {public, "POST /api", []string{basic}, 401},
		"a password from elsewhere":     {public, "POST /page", []string{basic, theirs}, 403},
		"a password from a sibling":     {public, "DELETE /api", []string{basic, "Sec-Fetch-Site: same-site"}, 403},
	} {
		if got := send(c.router, c.line, c.headers...); got.Code != c.status || (got.Code == 200) != strings.Contains(got.Body.String(), " for ") {
			t.Errorf("%s: got %d %s, want %d", name, got.Code, got.Body, c.status)
		}
	}
	for path, want := range map[string]string{"/page": basicChallenge, "/api": "Bearer"} {
		if got := send(public, "GET "+path).Header().Values("WWW-Authenticate"); len(got) != 2 || got[0] != want {
			t.Errorf("%s asks for %q", path, got)
		}
	}
}

func TestBadOptions(t *testing.T) {
	t.Setenv("TEST_SECRET", clientSecret)
	for want, spoil := range map[string]func(*Options){
		"needs sign-in":        func(o *Options) { o.OIDC = nil },
		"publicURL is needed":  func(o *Options) { o.PublicURL = "" },
		"http or https URL":    func(o *Options) { o.PublicURL = "https://me:" + clientSecret + "@example.com" },
		"issuer must be":       func(o *Options) { o.OIDC.Issuer = "http://id.example.com" },
		"clientID is needed":   func(o *Options) { o.OIDC.ClientID = "" },
		"clientSecretEnv and":  func(o *Options) { o.OIDC.ClientSecretEnv = "" },
		"holds no certificate": func(o *Options) { o.OIDC.CAFile = "access.go" },
		"allow needs":          func(o *Options) { o.OIDC.Allow = Allow{} },
		"an empty entry":       func(o *Options) { o.OIDC.Allow.Groups = []string{""} },
		"such as example.com":  func(o *Options) { o.OIDC.Allow.Domains = []string{"*.example.com"} },
		"one e-mail address":   func(o *Options) { o.OIDC.Allow.Emails = []string{"*@example.com"} },
	} {
		options := Options{PublicURL: publicURL, OIDC: &OIDCConfig{Issuer: "https://id.example.com", ClientID: clientID, ClientSecretEnv: "TEST_SECRET", Allow: Allow{Groups: []string{"dba"}}}}
		spoil(&options)
		if _, err := New(options); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), clientSecret) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
