package argocd

import (
	"cmp"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/driftlens/driftlens/internal/live"
	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/outage"
	"github.com/driftlens/driftlens/internal/testenv"
	"github.com/driftlens/driftlens/internal/testenv/faults"
)

const token = "eyJ.the-token.sig"

// settings follows Argo CD's settings.proto; it is not a recording.
const settings = `{"appLabelKey": "app.kubernetes.io/instance", "trackingMethod": "annotation", "controllerNamespace": "argocd",
	"kustomizeOptions": {"BuildOptions": "--enable-helm"}, "resourceOverrides": {
	"*/*": {"ignoreDifferences": "jsonPointers:\n- /status\n"}, "apps/Deployment": {"ignoreDifferences": "jsonPointers: null\n"}}}`

// recorded serves the replies in testdata, with the status codes that they came with.
func recorded(t *testing.T, replace map[string]string) http.HandlerFunc {
	files := map[string]string{
		"orders":                           "get-application",
		"orders/managed-resources":         "managed-resources",
		"orders/resource-tree":             "resource-tree",
		"orders/resource orders-885d98dc7": "resource-controllerrevision",
		"ledger/managed-resources":         "managed-resources-custom-resource",
		"ledger/resource-tree":             "resource-tree-custom-resource",
		"ledger/resource ledger-rs0":       "resource-statefulset-owned",
	}
	return func(w http.ResponseWriter, r *http.Request) {
		reply := func(status int, file string) {
			data, err := os.ReadFile(filepath.Join("testdata", file+".json"))
			if err != nil || r.Method != http.MethodGet {
				t.Errorf("%s %s: %v", r.Method, r.URL, err)
			}
			w.WriteHeader(status)
			_, _ = w.Write(data)
		}
		query := r.URL.Query()
		route := strings.TrimSpace(strings.TrimPrefix(r.URL.Path, "/api/v1/applications/") + " " + query.Get("resourceName"))
		switch file := cmp.Or(replace[route], files[route]); {
		case route == "/api/version":
			fmt.Fprint(w, `{"Version": "v3.4.7+0123abc"}`)
		case r.Header.Get("Authorization") != "Bearer "+token:
			reply(http.StatusUnauthorized, "get-application-401-bad-token")
		case route == "/api/v1/settings":
			fmt.Fprint(w, settings)
		case route == "/api/v1/clusters":
			fmt.Fprint(w, `{"items": null}`)
		case file != "" && query.Get("appNamespace") == "argocd" && cmp.Or(query.Get("project"), "default") == "default":
			reply(http.StatusOK, file)
		case query.Has("resourceName"):
			reply(http.StatusBadRequest, "resource-400-not-in-tree")
		case query.Has("project"):
			reply(http.StatusNotFound, "get-application-404-absent")
		default:
			reply(http.StatusForbidden, "get-application-403-absent")
		}
	}
}

func open(t *testing.T, handler http.HandlerFunc, token string) live.Reader {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	r, err := Open(server.URL, token, Options{})
	if err != nil {
		t.Fatal(err)
	}
	r.(*reader).pause = 0
	return r
}

func read(t *testing.T, handler http.HandlerFunc, apps ...live.AppWant) *live.State {
	t.Helper()
	s, err := open(t, handler, token).Read(t.Context(), live.Want{Apps: apps})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func app(name, project string) live.AppWant {
	return live.AppWant{Name: name, Namespace: "argocd", Project: project, Destination: "shop"}
}

func key(group, kind, name string) object.Key {
	return object.Key{Group: group, Kind: kind, Namespace: "shop", Name: name}
}

func TestReadsManagedObjectsAndTheirChildren(t *testing.T) {
	s := read(t, recorded(t, nil), app("orders", "default"), app("ledger", "default"))
	for owner, want := range map[object.Key]string{key("apps", "StatefulSet", "orders"): "orders-885d98dc7", key("example.com", "Widget", "ledger"): "ledger-rs0"} {
		if children := s.Descendants(owner); s.Get(owner) == nil || len(children) != 1 || children[0].Name() != want {
			t.Errorf("%s has the children %v", owner, children)
		}
	}
	if s.SecretsKnown() || s.Get(key("", "Secret", "orders-users")).Str("data", "password") == "" || s.Get(app("orders", "").Key()) == nil {
		t.Error("a Secret's keys and the Application are held, and Secret data is unknown")
	}
	if s.Covers(key("apps", "StatefulSet", "other")) {
		t.Error("covers an object that Argo CD said nothing about")
	}
	want := map[string]any{
		"application.instanceLabelKey": "app.kubernetes.io/instance", "application.resourceTrackingMethod": "annotation",
		"kustomize.buildOptions": "--enable-helm", "resource.customizations.ignoreDifferences.all": "jsonPointers:\n- /status\n",
	}
	if s.ArgoVersion != "v3.4.7" || s.ArgoNamespace != "argocd" || !object.Equal(s.ArgoConfig().Map("data"), want) {
		t.Errorf("Argo CD is %q in %q with %v", s.ArgoVersion, s.ArgoNamespace, s.ArgoConfig())
	}
}

func TestDeletedObjectIsCoveredAndAbsent(t *testing.T) {
	s := read(t, recorded(t, map[string]string{"orders/managed-resources": "managed-resources-drifted"}), app("orders", "default"))
	if users := key("", "Secret", "orders-users"); s.Get(users) != nil || !s.Covers(users) {
		t.Error("the deleted Secret is not known to be gone")
	}
}

func TestAppsThatArgoCDDoesNotShow(t *testing.T) {
	absent, denied, moved := app("absent", "default"), app("denied", ""), app("orders", "new-project")
	absent.Objects = []live.Ref{{Key: key("", "Service", "new"), Version: "v1"}}
	s := read(t, recorded(t, nil), absent, denied, moved)
	if s.Err(absent) != nil || s.Covers(absent.Objects[0].Key) || !strings.Contains(fmt.Sprint(s.NotRead), "no application absent yet") {
		t.Errorf("a new app gives %v and %v", s.Err(absent), s.NotRead)
	}
	if err := s.Err(denied); err == nil || !strings.Contains(err.Error(), "applications, get") {
		t.Errorf("a forbidden app gives %v", err)
	}
	if s.Err(moved) != nil || s.Get(key("apps", "StatefulSet", "orders")) == nil {
		t.Errorf("an app that changes its project gives %v", s.Err(moved))
	}
}

func TestFailures(t *testing.T) {
	var calls atomic.Int32
	orders, genuine := app("orders", "default"), recorded(t, nil)
	for name, c := range map[string]struct {
		path    string
		handler http.HandlerFunc
		want    string
	}{
		"passing 503": {"managed-resources", func(w http.ResponseWriter, r *http.Request) {
			if calls.Add(1) == 1 {
				w.WriteHeader(http.StatusServiceUnavailable)
				return
			}
			genuine(w, r)
		}, "<nil>"},
		"echoed token": {"managed-resources", func(w http.ResponseWriter, r *http.Request) {
			w.WriteHeader(http.StatusInternalServerError)
			fmt.Fprintf(w, `{"code": 2, "message": %q}`, r.Header.Get("Authorization"))
		}, "Bearer <masked> (500)"},
		"a proxy's 404": {"managed-resources", http.NotFound, "404 Not Found"},
		"sign-in page":  {"managed-resources", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>") }, "does not come from Argo CD"},
		"dropped tree":  {"resource-tree", func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, "was dropped"},
	} {
		t.Run(name, func(t *testing.T) {
			s := read(t, func(w http.ResponseWriter, r *http.Request) {
				if strings.HasSuffix(r.URL.Path, c.path) {
					c.handler(w, r)
				} else {
					genuine(w, r)
				}
			}, orders)
			err := s.Err(orders)
			if !strings.Contains(fmt.Sprint(err), c.want) || s.Covers(key("apps", "StatefulSet", "orders")) != (err == nil) {
				t.Errorf("got %v, want %q", err, c.want)
			}
		})
	}
}

func TestFaultsOnTheWire(t *testing.T) {
	orders := app("orders", "default")
	parts := []string{"settings", "clusters", "managed-resources", "resource-tree", "resourceName"}
	faults.Each(t, parts, func(t *testing.T, fault faults.Fault, part string, lasting bool) {
		if fault == faults.Gone && part == "clusters" {
			return // That is a refusal, and the list of clusters may be refused.
		}
		proxy := faults.NewProxy(t, recorded(t, nil))
		r, err := Open(proxy.URL, token, Options{})
		if err != nil {
			t.Fatal(err)
		}
		var s *live.State
		err = proxy.Meet(t, fault, part, lasting, func(wait time.Duration) (err error) {
			if r.(*reader).pause = 0; fault.Hangs() {
				r.(*reader).client.Timeout = wait
			}
			s, err = r.Read(t.Context(), live.Want{Apps: []live.AppWant{orders}})
			return err
		})
		if err == nil && len(s.NotRead) > 0 {
			err = errors.New(s.NotRead[0].Reason)
		}
		if lasting && (err == nil || outage.In(err.Error()) == (fault == faults.Gone)) {
			t.Errorf("got %v", err)
		}
		if !lasting && (err != nil || s.ArgoConfig() == nil || len(s.Descendants(key("apps", "StatefulSet", "orders"))) != 1) {
			t.Errorf("it was not tried again: %v", err)
		}
	})
}

func TestBadToken(t *testing.T) {
	_, err := open(t, recorded(t, nil), "expired-token").Info(t.Context())
	if err == nil || !strings.Contains(err.Error(), "not accepted (401)") || strings.Contains(err.Error(), "expired-token") {
		t.Errorf("got %v", err)
	}
}

func TestTokenFollowsNoRedirectToAnotherServer(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") }))
	defer other.Close()
	_, err := open(t, func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, other.URL, http.StatusFound) }, token).Info(t.Context())
	if err == nil || !strings.Contains(err.Error(), "redirects to "+other.URL) {
		t.Errorf("got %v", err)
	}
}

func TestTrust(t *testing.T) {
	server := httptest.NewUnstartedServer(http.StripPrefix("/cd", recorded(t, nil)))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	dir := t.TempDir()
	testenv.Write(t, dir, testenv.Files{"ca.pem": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))})
	for opts, trusted := range map[Options]bool{{}: false, {Insecure: true}: true, {CAFile: filepath.Join(dir, "ca.pem")}: true} {
		r, err := Open(strings.TrimPrefix(server.URL, "https://")+"/cd/", token+"\n", opts)
		if err != nil {
			t.Fatal(err)
		}
		if s, err := r.Info(t.Context()); (err == nil) != trusted || trusted && s.ArgoConfig() == nil {
			t.Errorf("%+v gives %v", opts, err)
		}
	}
}

func TestOpenRefusesBadSettings(t *testing.T) {
	for _, c := range [][2]string{{"", token}, {"cd.example.com", ""}, {"https://u:hunter2@cd.example.com", token}, {"ftp://cd.example.com", token}, {"cd.example.com", "hunter2\nx"}} {
		if _, err := Open(c[0], c[1], Options{}); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q gives %v", c, err)
		}
	}
}
