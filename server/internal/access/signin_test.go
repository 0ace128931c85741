package access

import (
	"bytes"
	"encoding/pem"
	"log/slog"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"github.com/driftlens/driftlens/internal/store"
	"github.com/driftlens/driftlens/internal/testenv"
)

// site is two replicas of a service behind publicURL, which take requests in turn, and its provider.
type site struct {
	*testing.T
	provider *fakeProvider
	options  Options
	replicas [2]http.Handler
	turn     int
	log      bytes.Buffer
}

func newSite(t *testing.T) *site {
	s, dir := &site{T: t, provider: newFakeProvider(t)}, t.TempDir()
	testenv.Write(t, dir, testenv.Files{"secret": clientSecret, "ca": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.provider.Certificate().Raw}))})
	db, err := store.Open(t.Context(), store.Options{Dir: dir, Log: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	s.options = Options{Tokens: []string{token}, PublicURL: publicURL, Store: db, Log: slog.New(slog.NewTextHandler(&s.log, nil)), OIDC: &OIDCConfig{
		Issuer: s.provider.URL, ClientID: clientID, ClientSecretFile: filepath.Join(dir, "secret"), CAFile: filepath.Join(dir, "ca"), GroupsClaim: "teams",
		Allow: Allow{Emails: []string{"kim@guest.example"}, Domains: []string{"example.com"}, Groups: []string{"dba"}},
	}}
	s.provider.behave(behaviour{id: verified("ann@example.com")})
	s.restart()
	return s
}

func verified(email string) claims { return claims{"email": email, "email_verified": true} }

func (s *site) restart() {
	s.replicas = [2]http.Handler{newRouter(s.T, s.options), newRouter(s.T, s.options)}
}

// RoundTrip stands in for the network: nothing but the service and the provider can be reached.
func (s *site) RoundTrip(r *http.Request) (*http.Response, error) {
	reply, handler := httptest.NewRecorder(), http.Handler(s.provider)
	if origin := originOf(r.URL); origin == publicURL {
		s.turn++
		handler = s.replicas[s.turn%2]
	} else if origin != s.provider.URL {
		s.Fatalf("the browser was sent to %s", r.URL)
	}
	r = r.Clone(r.Context())
	r.Host = r.URL.Host
	handler.ServeHTTP(reply, r)
	return reply.Result(), nil
}

type browser struct {
	*site
	client *http.Client
}

func (s *site) browser() browser {
	jar, _ := cookiejar.New(nil)
	return browser{s, &http.Client{Jar: jar, Transport: s}}
}

// want follows redirects; headers are names and values in turn. It returns the last reply's header.
func (b browser) want(method, path string, status int, text string, headers ...string) http.Header {
	b.Helper()
	request, err := http.NewRequest(method, publicURL+path, nil)
	if err != nil {
		b.Fatal(err)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	reply, err := b.client.Do(request)
	if err != nil {
		b.Fatal(err)
	}
	defer reply.Body.Close()
	var body bytes.Buffer
	if _, err := body.ReadFrom(reply.Body); err != nil || reply.StatusCode != status || !strings.Contains(body.String(), text) {
		b.Errorf("%s %s: got %d %s, want %d %q", method, path, reply.StatusCode, &body, status, text)
	}
	return reply.Header
}

// begin starts a sign-in, and returns the path that the provider sends the browser back to.
func (b browser) begin() string {
	b.Helper()
	b.client.CheckRedirect = func(next *http.Request, _ []*http.Request) error {
		if next.URL.Path == callbackPath {
			return http.ErrUseLastResponse
		}
		return nil
	}
	return strings.TrimPrefix(b.want("GET", "/page", http.StatusFound, "").Get("Location"), publicURL)
}

func TestSession(t *testing.T) {
	s := newSite(t)
	b := s.browser()
	b.want("GET", "/api", 401, "valid token")
	b.want("POST", "/page", 401, "sign in again")
	b.want("GET", "/page", 401, "sign in again", "Sec-Fetch-Mode", "cors")
	b.want("GET", "/page", 200, "/page for ", "Authorization", "Bearer "+token)
	b.want("GET", "/page?tab=a%20b", 200, "/page?tab=a%20b for ann@example.com")
	b.want("POST", "/api", 200, "for ann@example.com", "Origin", publicURL)
	b.want("POST", "/api", 403, "another origin", "Origin", "https://other.example.com", "Authorization", "Bearer wrong")
	b.want("POST", logoutPath, 403, "another origin", "Sec-Fetch-Site", "same-site")
	b.want("GET", logoutPath, 404, "")

	home, _ := url.Parse(publicURL)
	cookies := b.client.Jar.Cookies(home)
	if len(cookies) != 1 || cookies[0].Name != "__Host-"+sessionCookie {
		t.Fatalf("the browser holds %v", cookies)
	}
	if key := sessionKey(cookies[0].Value); strings.Contains(key+s.log.String(), cookies[0].Value) {
		t.Errorf("the cookie is in the log, or in the key %s", key)
	}
	s.browser().want("GET", "/api", 200, "for ann@example.com", "Cookie", cookies[0].String())
	b.want("POST", logoutPath, 200, "You are signed out", "Sec-Fetch-Site", "same-origin")
	s.browser().want("GET", "/api", 401, "", "Cookie", cookies[0].String())

	b.want("GET", "/page", 200, "for ann@example.com")
	s.options.OIDC.Allow.Domains = nil
	s.restart()
	b.want("GET", "/api", 401, "")
}

func TestWhoMaySignIn(t *testing.T) {
	s := newSite(t)
	member := func(name string, value any) claims { return claims{"teams": []string{"dba"}, name: value} }
	for name, c := range map[string]struct {
		behaviour
		status int
		text   string
	}{
		"an address":            {behaviour{id: verified("Kim@Guest.example")}, 200, "for Kim@Guest.example"},
		"verified as text":      {behaviour{id: claims{"email": "a@example.com", "email_verified": "true"}}, 200, "for a@example.com"},
		"a group":               {behaviour{id: member("email", "unverified@example.com")}, 200, "for id-1"},
		"a lone group":          {behaviour{id: claims{"teams": "dba"}}, 200, "for id-1"},
		"only in UserInfo":      {behaviour{userInfo: verified("b@example.com")}, 200, "for b@example.com"},
		"not verified":          {behaviour{id: claims{"email": "a@example.com", "email_verified": false}}, 403, "oidc.allow"},
		"not said":              {behaviour{id: claims{"email": "a@example.com"}, userInfo: claims{"email_verified": true}}, 403, "oidc.allow"},
		"a longer domain":       {behaviour{id: verified("a@notexample.com")}, 403, "oidc.allow"},
		"two at signs":          {behaviour{id: verified("a@example.com@other.example")}, 403, "oidc.allow"},
		"a look-alike":          {behaviour{id: verified("\u212aim@guest.example")}, 403, "oidc.allow"},
		"other groups":          {behaviour{id: claims{"teams": []string{"DBA"}, "groups": []string{"dba"}}}, 403, "oidc.allow"},
		"denied":                {behaviour{denied: true}, 403, "access_denied"},
		"another's UserInfo":    {behaviour{userInfo: member("sub", "id-2")}, 502, "log"},
		"a wrong nonce":         {behaviour{id: member("nonce", "other")}, 502, "log"},
		"another client's":      {behaviour{id: member("aud", "other")}, 502, "log"},
		"another issuer's":      {behaviour{id: member("iss", publicURL)}, 502, "log"},
		"expired":               {behaviour{id: member("exp", 1)}, 502, "log"},
		"signed by another key": {behaviour{id: member("sub", "id-1"), forged: true}, 502, "log"},
		"the code is refused":   {behaviour{badGrant: true}, 502, "log"},
	} {
		t.Run(name, func(t *testing.T) {
			s.T = t
			s.provider.behave(c.behaviour)
			b := s.browser()
			if b.want("GET", "/page", c.status, c.text); c.status != 200 {
				b.want("GET", "/api", 401, "")
			}
		})
	}
	if log := s.log.String(); strings.Contains(log, clientSecret) || !strings.Contains(log, "invalid_grant") {
		t.Errorf("the log is:\n%s", log)
	}
}

func TestASignInBelongsToItsBrowser(t *testing.T) {
	s := newSite(t)
	first, second := s.browser(), s.browser()
	back, otherTab, theirs := first.begin(), first.begin(), second.begin()
	second.want("GET", back, 400, "another browser")
	first.want("GET", back, 200, "for ann@example.com")
	first.want("GET", back, 400, "expired")
	first.want("GET", otherTab, 200, "for ann@example.com")

	// A code under another sign-in's state fails PKCE.
	code, _, _ := strings.Cut(s.browser().begin(), "&")
	_, state, _ := strings.Cut(theirs, "&")
	second.want("GET", code+"&"+state, 502, "log")
}

func TestSignInLeadsOnlyHere(t *testing.T) {
	s := newSite(t)
	for _, next := range []string{"", "https://other.example.com", "//other.example.com", `/\other.example.com`, "@other.example.com", ".other.example.com", "/\t/other.example.com", "/%2e%2e/other"} {
		s.browser().want("GET", loginPath+"?next="+url.QueryEscape(next), 200, "/ for ann@example.com")
	}
}

func TestProviderOutage(t *testing.T) {
	s := newSite(t)
	signedIn := s.browser()
	signedIn.want("GET", "/page", 200, "for ann@example.com")
	s.provider.behave(behaviour{down: true})
	s.restart()
	signedIn.want("GET", "/page", 200, "for ann@example.com")
	s.browser().want("GET", "/api", 200, "", "Authorization", "Bearer "+token)
	s.browser().want("GET", "/page", 502, "cannot be reached")
	s.provider.behave(behaviour{id: verified("bo@example.com")})
	s.browser().want("GET", "/page", 200, "for bo@example.com")
}

func TestCookieAttributes(t *testing.T) {
	s := newSite(t)
	for public, secure := range map[string]bool{publicURL: true, "http://localhost:8080": false} {
		s.options.PublicURL = public
		cookie, err := http.ParseSetCookie(send(newRouter(t, s.options), "GET "+public+loginPath).Header().Get("Set-Cookie"))
		if err != nil || !cookie.HttpOnly || cookie.SameSite != http.SameSiteLaxMode || cookie.Secure != secure || cookie.MaxAge <= 0 {
			t.Errorf("%s: got %v (%v)", public, cookie, err)
		}
	}
}
