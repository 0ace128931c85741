package access

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"
)

const clientID, clientSecret = "driftlens", "the-client-secret"

type claims = map[string]any

// behaviour says who the provider signs in, and what it does wrong.
type behaviour struct {
	id, userInfo     claims
	down, forged     bool
	denied, badGrant bool
}

// fakeProvider signs in without asking. It enforces the client's secret, its redirect URI, PKCE and single use of a code.
type fakeProvider struct {
	*httptest.Server
	key, otherKey *rsa.PrivateKey

	mu        sync.Mutex
	behaviour behaviour
	codes     map[string]url.Values
}

func newFakeProvider(t *testing.T) *fakeProvider {
	p := &fakeProvider{codes: map[string]url.Values{}}
	for _, key := range []**rsa.PrivateKey{&p.key, &p.otherKey} {
		var err error
		if *key, err = rsa.GenerateKey(rand.Reader, 2048); err != nil {
			t.Fatal(err)
		}
	}
	p.Server = httptest.NewTLSServer(p)
	t.Cleanup(p.Close)
	return p
}

func (p *fakeProvider) behave(b behaviour) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.behaviour = b
}

func (p *fakeProvider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	status, reply := http.StatusOK, claims{}
	switch {
	case p.behaviour.down:
		status = http.StatusServiceUnavailable
	case r.URL.Path == "/.well-known/openid-configuration":
		reply = claims{"issuer": p.URL, "authorization_endpoint": p.URL + "/authorize", "token_endpoint": p.URL + "/token", "jwks_uri": p.URL + "/keys", "userinfo_endpoint": p.URL + "/me"}
	case r.URL.Path == "/keys":
		reply["keys"] = []claims{{"kty": "RSA", "kid": "1", "e": "AQAB", "n": base64.RawURLEncoding.EncodeToString(p.key.N.Bytes())}}
	case r.URL.Path == "/authorize":
		p.authorize(w, r)
		return
	case r.URL.Path == "/token":
		status, reply = p.token(r)
	case r.URL.Path == "/me" && r.Header.Get("Authorization") == "Bearer access":
		reply["sub"] = "id-1"
		maps.Copy(reply, p.behaviour.userInfo)
	default:
		status = http.StatusNotFound
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(reply)
}

func (p *fakeProvider) authorize(w http.ResponseWriter, r *http.Request) {
	asked, code := r.URL.Query(), rand.Text()
	if asked.Get("client_id") != clientID || asked.Get("response_type") != "code" || asked.Get("code_challenge_method") != "S256" ||
		!strings.Contains(asked.Get("scope"), "openid") || asked.Get("state") == "" || asked.Get("nonce") == "" {
		http.Error(w, "invalid_request", http.StatusTeapot)
		return
	}
	p.codes[code] = asked
	back := url.Values{"state": {asked.Get("state")}, "code": {code}}
	if p.behaviour.denied {
		back = url.Values{"state": back["state"], "error": {"access_denied"}}
	}
	http.Redirect(w, r, asked.Get("redirect_uri")+"?"+back.Encode(), http.StatusFound)
}

func (p *fakeProvider) token(r *http.Request) (int, claims) {
	id, secret, _ := r.BasicAuth()
	asked, verifier := p.codes[r.PostFormValue("code")], sha256.Sum256([]byte(r.PostFormValue("code_verifier")))
	delete(p.codes, r.PostFormValue("code"))
	if id != clientID || secret != clientSecret || p.behaviour.badGrant || asked.Get("redirect_uri") != r.PostFormValue("redirect_uri") ||
		asked.Get("code_challenge") != base64.RawURLEncoding.EncodeToString(verifier[:]) {
		return http.StatusBadRequest, claims{"error": "invalid_grant", "error_description": "you sent " + clientSecret}
	}
	all, key := claims{"iss": p.URL, "aud": clientID, "sub": "id-1", "nonce": asked.Get("nonce"), "exp": time.Now().Add(time.Hour).Unix()}, p.key
	if maps.Copy(all, p.behaviour.id); p.behaviour.forged {
		key = p.otherKey
	}
	return http.StatusOK, claims{"access_token": "access", "token_type": "Bearer", "id_token": sign(key, all)}
}

func sign(key *rsa.PrivateKey, all claims) string {
	encode := base64.RawURLEncoding.EncodeToString
	payload, _ := json.Marshal(all)
	text := encode([]byte(`{"alg": "RS256", "kid": "1"}`)) + "." + encode(payload)
	sum := sha256.Sum256([]byte(text))
	signature, _ := rsa.SignPKCS1v15(nil, key, crypto.SHA256, sum[:])
	return text + "." + encode(signature)
}
