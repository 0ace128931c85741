package cluster

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"time"

	"github.com/driftlens/driftlens/internal/live"
	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/outage"
	"github.com/driftlens/driftlens/internal/testenv"
	"github.com/driftlens/driftlens/internal/testenv/faults"
)

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

func intercept(r *Reader, handle func(*http.Request, http.RoundTripper) (*http.Response, error)) {
	next := r.client.Transport
	r.client.Transport = roundTripper(func(req *http.Request) (*http.Response, error) { return handle(req, next) })
}

// testFaults spoils the later pages of a real list, first once and then for good.
func testFaults(t *testing.T, c *testenv.Cluster) {
	role := object.Key{Group: rbac, Kind: "ClusterRole", Name: "view"}
	app := live.AppWant{Name: "roles", Objects: []live.Ref{{Key: role, Version: "v1"}}}
	all := len(read(t, open(t, c, ""), app).List(role.GroupKind(), ""))
	for name, fault := range map[string]struct {
		status int
		body   io.Reader
		want   string
	}{
		"429":     {429, http.NoBody, "429 Too Many Requests"},
		"503":     {503, http.NoBody, "503 Service Unavailable"},
		"410":     {410, http.NoBody, "kept expiring"},
		"dropped": {200, iotest.ErrReader(io.ErrUnexpectedEOF), "connection was dropped"},
		"empty":   {200, http.NoBody, "cut off"},
	} {
		for _, lasting := range []bool{false, true} {
			r := open(t, c, "")
			r.pageSize = 30
			var spoiled atomic.Bool
			intercept(r, func(req *http.Request, next http.RoundTripper) (*http.Response, error) {
				if strings.HasSuffix(req.URL.Path, "/clusterroles") &&
					(req.URL.Query().Has("continue") && !spoiled.Swap(true) || lasting && spoiled.Load()) {
					return &http.Response{StatusCode: fault.status, Body: io.NopCloser(fault.body)}, nil
				}
				return next.RoundTrip(req)
			})
			s := read(t, r, app)
			got := len(s.List(role.GroupKind(), ""))
			if !lasting && (got != all || s.Err(app) != nil || !spoiled.Load()) {
				t.Errorf("one %s: read %d of %d, %v", name, got, all, s.Err(app))
			}
			if lasting && (got > 0 || s.Covers(role) || !strings.Contains(fmt.Sprint(s.Err(app)), fault.want)) {
				t.Errorf("lasting %s: kept %d, %v", name, got, s.Err(app))
			}
		}
	}
}

// testFaultsOnTheWire spoils each stage of a read. It must give the whole state, or an error for the app.
func testFaultsOnTheWire(t *testing.T, c *testenv.Cluster) {
	direct, app := open(t, c, ""), shop()
	next := httputil.NewSingleHostReverseProxy(direct.server)
	next.Transport, next.ErrorLog = direct.client.Transport, log.New(io.Discard, "", 0)
	whole := read(t, direct, app)
	parts := []string{"/version", "/apis ", "name%3Dargocd-cm&", "/namespaces/argocd/deployments", "/shop/statefulsets"}
	faults.Each(t, parts, func(t *testing.T, fault faults.Fault, part string, lasting bool) {
		if fault == faults.Gone && strings.Contains(part, "argocd") {
			return // That is a refusal, and the settings may be refused.
		}
		proxy := faults.NewProxy(t, next)
		r, err := Open(kubeconfig(t, proxy.URL, "{}"), "")
		if err != nil {
			t.Fatal(err)
		}
		var s *live.State
		err = proxy.Meet(t, fault, part, lasting, func(wait time.Duration) (err error) {
			if r.pause = 0; fault.Hangs() {
				r.firstTimeout, r.requestTimeout = 3*wait, 3*wait
			}
			s, err = r.Read(t.Context(), live.Want{Apps: []live.AppWant{app}})
			return err
		})
		if err == nil {
			err = s.Err(app)
		}
		if lasting && (err == nil || outage.In(err.Error()) == (fault == faults.Gone)) {
			t.Errorf("got %v", err)
		}
		if !lasting && (err != nil || s.Get(app.Objects[0].Key) == nil || s.ArgoVersion != whole.ArgoVersion || len(s.NotRead) != len(whole.NotRead)) {
			t.Errorf("it was not tried again: %v", err)
		}
	})
}

func kubeconfig(t *testing.T, server, user string) string {
	dir := t.TempDir()
	testenv.Write(t, dir, testenv.Files{"config": fmt.Sprintf(`{"current-context": "a", "users": [{"name": "u", "user": %s}],
		"clusters": [{"name": "c", "cluster": {"server": %q, "insecure-skip-tls-verify": true}}],
		"contexts": [{"name": "a", "context": {"cluster": "c", "user": "u"}}]}`, user, server)})
	return filepath.Join(dir, "config")
}

func infoError(t *testing.T, config string) error {
	r, err := Open(config, "")
	if err != nil {
		t.Fatal(err)
	}
	r.pause = 0
	_, err = r.Info(t.Context())
	return err
}

func TestUnusableServerGivesOneLine(t *testing.T) {
	echo := func(status int) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/version" && status != http.StatusUnauthorized {
				fmt.Fprint(w, `{"gitVersion": "v1.34.3"}`)
				return
			}
			http.Error(w, "<html>\n"+r.Header.Get("Authorization"), status)
		}
	}
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a redirect was followed") }))
	defer other.Close()
	for want, handler := range map[string]http.Handler{
		"not accepted (401)":     echo(http.StatusUnauthorized),
		"forbidden":              echo(http.StatusForbidden),
		"502 Bad Gateway":        echo(http.StatusBadGateway),
		"404 Not Found":          echo(http.StatusNotFound),
		"302 Found":              http.RedirectHandler(other.URL, http.StatusFound),
		"does not come from a K": http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>") }),
		"does not list its APIs": http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "{}") }),
		"refused":                nil,
	} {
		server := httptest.NewTLSServer(handler)
		if handler == nil {
			server.Close()
		}
		got := fmt.Sprint(infoError(t, kubeconfig(t, server.URL, `{"token": "hunter2"}`)))
		server.Close()
		if !strings.Contains(got, want) || !strings.Contains(got, server.URL) || strings.Contains(got, "hunter2") || strings.Contains(got, "\n") {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestExecPluginSuppliesTheToken(t *testing.T) {
	var seen atomic.Value
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		seen.Store(r.Header.Get("Authorization"))
		w.WriteHeader(http.StatusForbidden)
	}))
	defer server.Close()
	const api = "client.authentication.k8s.io/v1"
	user := fmt.Sprintf(`{"exec": {"apiVersion": %q, "interactiveMode": "Never", "command": %q, "args": [%q]}}`,
		api, testenv.Program(t, "echo"), `{"apiVersion": "`+api+`", "kind": "ExecCredential", "status": {"token": "minted"}}`)
	if err := infoError(t, kubeconfig(t, server.URL, user)); seen.Load() != "Bearer minted" {
		t.Errorf("the server saw %q: %v", seen.Load(), err)
	}
}

func TestKubeconfig(t *testing.T) {
	config := kubeconfig(t, "https://cluster.example.com", "{}")
	if servers, err := Contexts(config); err != nil || len(servers) != 1 || servers["a"] != "https://cluster.example.com" {
		t.Errorf("got %v, %v", servers, err)
	}
	dir := t.TempDir()
	testenv.Write(t, dir, testenv.Files{"broken": "users: *hunter2\n"})
	for want, args := range map[string][2]string{
		"absent":                    {config, "absent"},
		"cannot read":               {filepath.Join(dir, "none"), ""},
		"not a readable kubeconfig": {filepath.Join(dir, "broken"), ""},
	} {
		_, err := Open(args[0], args[1])
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
