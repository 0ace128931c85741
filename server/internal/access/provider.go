package access

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/driftlens/driftlens/internal/trust"
	"github.com/driftlens/driftlens/server/internal/configfile"
)

const providerTimeout = 10 * time.Second

// OIDCConfig is the configuration's oidc key.
type OIDCConfig struct {
	Issuer           string   `yaml:"issuer"`
	ClientID         string   `yaml:"clientID"`
	ClientSecretEnv  string   `yaml:"clientSecretEnv"`
	ClientSecretFile string   `yaml:"clientSecretFile"`
	CAFile           string   `yaml:"caFile"`
	Scopes           []string `yaml:"scopes"`
	GroupsClaim      string   `yaml:"groupsClaim"`
	Allow            Allow    `yaml:"allow"`
}

// provider is the client of an OIDC provider.
type provider struct {
	OIDCConfig
	secret, callback string
	client           *http.Client
	discovered       atomic.Pointer[oidc.Provider]
}

func newProvider(config OIDCConfig, file *configfile.File, public *url.URL) (*provider, error) {
	issuer, err := url.Parse(config.Issuer)
	switch {
	case err != nil || issuer.Host == "" || issuer.User != nil || issuer.Scheme != "https" && (issuer.Scheme != "http" || !isLoopback(issuer.Hostname())):
		return nil, errors.New("issuer must be an https URL")
	case config.ClientID == "":
		return nil, errors.New("clientID is needed")
	case public == nil:
		return nil, errors.New("publicURL is needed, for the provider to send people back to")
	}
	if err := config.Allow.validate(); err != nil {
		return nil, err
	}
	if len(config.Scopes) == 0 {
		config.Scopes = []string{"email", "profile"}
	}
	if !slices.Contains(config.Scopes, oidc.ScopeOpenID) {
		config.Scopes = append([]string{oidc.ScopeOpenID}, config.Scopes...)
	}
	config.GroupsClaim = cmp.Or(config.GroupsClaim, "groups")
	p := &provider{OIDCConfig: config, callback: public.String() + callbackPath}
	if p.secret, err = file.Secret(config.ClientSecretEnv, config.ClientSecretFile, "clientSecretEnv and clientSecretFile"); err != nil {
		return nil, err
	}
	if p.client, err = newClient(file.Path(config.CAFile)); err != nil {
		return nil, err
	}
	return p, nil
}

func newClient(caFile string) (*http.Client, error) {
	roots, err := trust.Roots(caFile)
	if err != nil {
		return nil, fmt.Errorf("caFile: %w", err)
	}
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, IdleConnTimeout: time.Minute, ForceAttemptHTTP2: true, TLSClientConfig: &tls.Config{RootCAs: roots}}
	return &http.Client{Transport: transport, Timeout: providerTimeout, CheckRedirect: stayOnOrigin}, nil
}

// stayOnOrigin keeps the client secret, which may be in a request's body, from following a redirect.
func stayOnOrigin(next *http.Request, via []*http.Request) error {
	if len(via) > 5 || originOf(next.URL) != originOf(via[0].URL) {
		return errors.New("refusing the redirect")
	}
	return nil
}

// discover asks for the provider's endpoints until it has once been told them.
func (p *provider) discover(ctx context.Context) (*oidc.Provider, *oauth2.Config, error) {
	found := p.discovered.Load()
	if found == nil {
		var err error
		if found, err = oidc.NewProvider(oidc.ClientContext(ctx, p.client), p.Issuer); err != nil {
			return nil, nil, fmt.Errorf("discovery: %w", err)
		}
		p.discovered.Store(found)
	}
	return found, &oauth2.Config{ClientID: p.ClientID, ClientSecret: p.secret, Endpoint: found.Endpoint(), RedirectURL: p.callback, Scopes: p.Scopes}, nil
}

// identify trades a code for the person who signed in.
func (p *provider) identify(ctx context.Context, code string, a attempt) (person, error) {
	found, config, err := p.discover(ctx)
	if err != nil {
		return person{}, err
	}
	ctx = oidc.ClientContext(ctx, p.client)
	token, err := config.Exchange(ctx, code, oauth2.VerifierOption(a.Verifier))
	if reply, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		// The rest of the reply may echo the request.
		return person{}, fmt.Errorf("the token endpoint answered HTTP %d %s", reply.Response.StatusCode, errorCode(reply.ErrorCode))
	} else if err != nil {
		return person{}, err
	}
	raw, _ := token.Extra("id_token").(string)
	id, err := found.Verifier(&oidc.Config{ClientID: p.ClientID}).Verify(ctx, raw)
	if err != nil {
		return person{}, err
	}
	if id.Nonce != a.Nonce || id.Subject == "" {
		return person{}, errors.New("the ID token has the wrong nonce, or no subject")
	}
	who := person{Issuer: p.Issuer, Subject: id.Subject}
	if err := who.learn(id, p.GroupsClaim, p.Allow); err != nil || p.Allow.admits(who) || found.UserInfoEndpoint() == "" {
		return who, err
	}
	// In the code flow a provider may keep addresses and groups out of the ID token.
	info, err := found.UserInfo(ctx, oauth2.StaticTokenSource(token))
	if err != nil || info.Subject != id.Subject {
		return person{}, errors.New("the UserInfo endpoint did not describe the ID token's subject")
	}
	err = who.learn(info, p.GroupsClaim, p.Allow)
	return who, err
}

// errorCode passes an OAuth error code such as access_denied, and no other text.
func errorCode(text string) string {
	if text == "" || len(text) > 40 || strings.Trim(text, "abcdefghijklmnopqrstuvwxyz_") != "" {
		return "an unknown error"
	}
	return text
}
