package server

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/driftlens/driftlens/internal/store"
	"github.com/driftlens/driftlens/internal/testenv"
	"github.com/driftlens/driftlens/report"
)

const (
	sitePassword = "password-of-the-home-site"
	siteToken    = "token-of-the-home-registry"
	siteManifest = "{apiVersion: v1, kind: ConfigMap, metadata: {name: shared}, data: {owner: git}}\n"
	siteChart    = "apiVersion: v2\nname: lib\nversion: 1.0.0\n"
	siteTemplate = "{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ (.Values.metadata).name | default `lib` }} }}\n"
)

// sites are three servers with the same Git repositories, charts and files below every folder. Only home has credentials.
type sites struct {
	home, friend, stranger string
	// places are the folders that an app may be pointed at.
	places  map[string]string
	repos   map[string]*testenv.Repo
	git     string
	archive []byte

	mu     sync.Mutex
	visits []siteVisit
}

type siteVisit struct {
	site, path  string
	credentials bool
}

func newSites(t *testing.T) *sites {
	s := &sites{repos: map[string]*testenv.Repo{}, git: testenv.Program(t, "git")}
	for _, url := range []*string{&s.home, &s.friend, &s.stranger} {
		server := httptest.NewServer(s)
		t.Cleanup(server.Close)
		*url = server.URL
	}
	s.places = map[string]string{"open": s.friend + "/open", "locked": s.friend + "/locked", "stranger": s.stranger + "/open", "unlisted": s.home + "/unlisted"}
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	packed, dir := tar.NewWriter(zipped), t.TempDir()
	testenv.Write(t, dir, testenv.Files{"lib/Chart.yaml": siteChart, "lib/templates/map.yaml": siteTemplate})
	if packed.AddFS(os.DirFS(dir)) != nil || packed.Close() != nil || zipped.Close() != nil {
		t.Fatal("the chart cannot be packed")
	}
	s.archive = archive.Bytes()
	s.repos["base"] = testenv.NewRepo(t, testenv.Files{"k/kustomization.yaml": "resources: [map.yaml]", "k/map.yaml": siteManifest})
	return s
}

// ServeHTTP sends a request for /open/HOW/PLACE/REST on to REST in that place: by a redirect, an index, a blob or a token realm.
func (s *sites) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	site, name := "http://"+r.Host, strings.TrimPrefix(r.URL.Path, "/v2")
	s.mu.Lock()
	s.visits = append(s.visits, siteVisit{site, name, r.Header.Get("Authorization") != ""})
	s.mu.Unlock()
	var how, onward string
	if parts := strings.SplitN(name, "/", 5); len(parts) == 5 && s.places[parts[3]] != "" {
		how, onward = parts[2], s.places[parts[3]]+"/"+parts[4]
	}
	_, password, _ := r.BasicAuth()
	switch hasToken := r.Header.Get("Authorization") == "Bearer "+siteToken; {
	case how == "realm" && !hasToken:
		w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer realm="%s/token"`, onward))
		w.WriteHeader(http.StatusUnauthorized)
	case site == s.home && password != sitePassword && !hasToken, strings.HasPrefix(name, "/locked/"):
		w.Header().Set("WWW-Authenticate", `Basic realm="site"`)
		w.WriteHeader(http.StatusUnauthorized)
	case how == "moved", how == "blob" && strings.Contains(name, "/blobs/"):
		http.Redirect(w, r, strings.TrimSuffix(onward+"?"+r.URL.RawQuery, "?"), http.StatusFound)
	case how == "index":
		_, _ = io.WriteString(w, siteIndex(strings.TrimSuffix(onward, "index.yaml")+"lib.tgz"))
	default:
		s.content(w, r, name)
	}
}

func siteIndex(url string) string {
	return fmt.Sprintf("{apiVersion: v1, entries: {lib: [{version: 1.0.0, urls: [%q]}]}}", url)
}

func (s *sites) content(w http.ResponseWriter, r *http.Request, name string) {
	text := siteManifest
	switch repo, _, isGit := strings.Cut(name, ".git/"); {
	case isGit:
		env := []string{"GIT_HTTP_EXPORT_ALL=1", "GIT_PROJECT_ROOT=" + filepath.Join(s.repos[path.Base(repo)].Dir, ".git")}
		(&cgi.Handler{Path: s.git, Args: []string{"http-backend"}, Root: repo + ".git", Env: env, Logger: log.New(io.Discard, "", 0)}).ServeHTTP(w, r)
		return
	case path.Base(name) == "token":
		text = fmt.Sprintf(`{"token": %q}`, siteToken)
	case path.Base(name) == "index.yaml":
		text = siteIndex("lib.tgz")
	case path.Base(name) == "lib.tgz", strings.Contains(name, "/blobs/"):
		text = string(s.archive)
	case strings.Contains(name, "/manifests/"):
		w.Header().Set("Content-Type", "application/vnd.oci.image.manifest.v1+json")
		text = fmt.Sprintf(`{"config": {"mediaType": "application/vnd.cncf.helm.config.v1+json"},
			"layers": [{"mediaType": "application/vnd.cncf.helm.chart.content.v1.tar+gzip", "digest": "sha256:%x", "size": %d}]}`, sha256.Sum256(s.archive), len(s.archive))
	}
	_, _ = io.WriteString(w, text)
}

func (s *sites) saw(match func(siteVisit) bool) []siteVisit {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.visits), func(v siteVisit) bool { return !match(v) })
}

// guardCase is an app. Its sources and the one file in its folder may use the placeholders that add replaces.
type guardCase struct{ name, sources, file, text string }

const (
	ownFolder         = "{repoURL: SELF, path: DIR}"
	chartAt           = "{chart: lib, targetRevision: 1.0.0, repoURL: '%s'}"
	withHelm          = "{repoURL: SELF, path: lib, helm: {%s}}"
	kustomizationFile = "kustomization.yaml"
)

// addressCases are the ways in which a repository can name an address.
func addressCases() []guardCase {
	const dependency, inflated = "{apiVersion: v2, name: top, version: 1.0.0, dependencies: [{name: lib, version: 1.0.0, repository: '%s'}]}", "helmCharts: [{name: lib, version: 1.0.0, repo: '%s'}]"
	return []guardCase{
		{"git", "{repoURL: 'URL/base.git', path: k}", "", ""},
		{"git-redirect", "{repoURL: 'http://HOME/moved/VIA/base.git', path: k}", "", ""},
		{"values-source", fmt.Sprintf(withHelm, "valueFiles: [$values/k/map.yaml]") + ", {repoURL: 'URL/base.git', ref: values}", "", ""},
		{"submodule", "{repoURL: SELF, path: DIR/k}", ".gitmodules", "URL/base.git"},
		{"helm-repo", fmt.Sprintf(chartAt, "URL"), "", ""},
		{"index-redirect", fmt.Sprintf(chartAt, "http://HOME/moved/VIA"), "", ""},
		{"index-entry", fmt.Sprintf(chartAt, "http://HOME/index/VIA"), "", ""},
		{"dependency", ownFolder, "Chart.yaml", fmt.Sprintf(dependency, "URL")},
		{"oci-dependency", ownFolder, "Chart.yaml", fmt.Sprintf(dependency, "oci://REGISTRY")},
		{"oci-chart", fmt.Sprintf(chartAt, "REGISTRY"), "", ""},
		{"oci-source", "{repoURL: 'oci://REGISTRY/lib', targetRevision: 1.0.0, path: .}", "", ""},
		{"registry-redirect", fmt.Sprintf(chartAt, "HOME/blob/VIA"), "", ""},
		{"registry-realm", fmt.Sprintf(chartAt, "HOME/realm/VIA"), "", ""},
		{"values-url", fmt.Sprintf(withHelm, "valueFiles: ['URL/map.yaml']"), "", ""},
		{"values-redirect", fmt.Sprintf(withHelm, "valueFiles: ['http://HOME/moved/VIA/map.yaml']"), "", ""},
		{"file-parameter", fmt.Sprintf(withHelm, "fileParameters: [{name: a, path: 'URL/map.yaml'}]"), "", ""},
		{"remote-base", ownFolder, kustomizationFile, "resources: ['URL/base.git//k?ref=main']"},
		{"remote-file", ownFolder, kustomizationFile, "resources: ['URL/map.yaml']"},
		{"generator-file", ownFolder, kustomizationFile, "configMapGenerator: [{name: a, files: ['URL/map.yaml']}]"},
		{"transformer-file", ownFolder, kustomizationFile, `{resources: [../../plain], transformers: ["{apiVersion: builtin, kind: PatchTransformer, metadata: {name: a}, path: 'URL/map.yaml'}"]}`},
		{"helm-charts", ownFolder, kustomizationFile, fmt.Sprintf(inflated, "URL")},
		{"helm-charts-oci", ownFolder, kustomizationFile, fmt.Sprintf(inflated, "oci://REGISTRY")},
		{"helm-charts-values", ownFolder, kustomizationFile, "helmCharts: [{name: lib, version: 1.0.0, repo: 'http://HOME', valuesFile: 'URL/map.yaml'}]"},
		{"appset", "", "", "URL/base.git"},
	}
}

// escapeCases point at OUTSIDE, a folder on the service's machine that is also a Git repository.
func escapeCases() []guardCase {
	const dependency = "{apiVersion: v2, name: top, version: 1.0.0, dependencies: [{name: lib, repository: 'file://%s/lib'}]}"
	cases := []guardCase{
		{"file-source", "{repoURL: 'file://OUTSIDE', path: k}", "", ""},
		{"folder-source", "{repoURL: 'OUTSIDE', path: k}", "", ""},
		{"file-submodule", "{repoURL: SELF, path: DIR/k}", ".gitmodules", "file://OUTSIDE"},
		{"file-base", ownFolder, kustomizationFile, "resources: ['file://OUTSIDE//k']"},
		{"file-values", fmt.Sprintf(withHelm, "valueFiles: ['file://OUTSIDE/k/map.yaml']"), "", ""},
		{"file-appset", "", "", "file://OUTSIDE"},
		{"link-folder", "{repoURL: 'http://HOME/links.git', path: absolute/k}", "", ""},
		{"link-values", "{repoURL: 'http://HOME/links.git', ref: values}, " + fmt.Sprintf(withHelm, "valueFiles: [$values/relative/k/map.yaml]"), "", ""},
		{"link-base", ownFolder, kustomizationFile, "resources: ['http://HOME/links.git//relative/k']"},
	}
	for how, dir := range map[string]string{"absolute": "OUTSIDE", "climbing": strings.Repeat("../", 20) + "OUTSIDE"} {
		cases = append(cases, []guardCase{
			{how + "-path", "{repoURL: SELF, path: '" + dir + "/k'}", "", ""},
			{how + "-values", fmt.Sprintf(withHelm, "valueFiles: ['"+dir+"/k/map.yaml']"), "", ""},
			{how + "-parameter", fmt.Sprintf(withHelm, "fileParameters: [{name: a, path: '"+dir+"/k/map.yaml'}]"), "", ""},
			{how + "-dependency", ownFolder, "Chart.yaml", fmt.Sprintf(dependency, dir)},
			{how + "-resource", ownFolder, kustomizationFile, "resources: ['" + dir + "/k/map.yaml']"},
			{how + "-generator", ownFolder, kustomizationFile, "configMapGenerator: [{name: a, files: ['" + dir + "/k/map.yaml']}]"},
			{how + "-chart-home", ownFolder, kustomizationFile, "{helmGlobals: {chartHome: '" + dir + "'}, helmCharts: [{name: lib}]}"},
			{how + "-jsonnet", ownFolder, "main.jsonnet", "std.parseYaml(importstr '" + dir + "/k/map.yaml')"},
		}...)
	}
	return cases
}

// guardRepo is the repository to check, as it is being written.
type guardRepo struct {
	*sites
	outside    string
	files      testenv.Files
	submodules []string
}

func (g *guardRepo) add(c guardCase, place, destination string) {
	name := strings.TrimSuffix(c.name+"-"+place, "-")
	dir, url := "cases/"+name, g.places[place]+"/"+name
	// The first pair keeps the end of that key from being taken for a placeholder.
	fill := strings.NewReplacer("repoURL", "repoURL", "SELF", "'"+g.home+"/open/gitops.git'", "DIR", dir, "URL", url, "REGISTRY", strings.TrimPrefix(url, "http://"),
		"HOME", strings.TrimPrefix(g.home, "http://")+"/open", "VIA", place+"/"+name, "OUTSIDE", g.outside).Replace
	const head, spec = "{apiVersion: argoproj.io/v1alpha1, kind: %s, metadata: {name: %s, namespace: argocd}, %s}", "spec: {project: default, destination: {namespace: %s, %s}, sources: [%s]}"
	app := fmt.Sprintf(head, "Application", name, fmt.Sprintf(spec, name, destination, c.sources))
	switch {
	case c.sources == "":
		template := fmt.Sprintf(spec, name, destination, "{repoURL: SELF, path: plain}")
		app = fmt.Sprintf(head, "ApplicationSet", name, fmt.Sprintf("spec: {generators: [{git: {repoURL: '%s', revision: HEAD, directories: [{path: k}]}}], template: {metadata: {name: %s}, %s}}", c.text, name, template))
	case c.file == ".gitmodules":
		g.files[c.file] += fill("[submodule \"DIR\"]\n\tpath = DIR\n\turl = " + c.text + "\n")
		g.submodules = append(g.submodules, dir)
	case c.file != "":
		g.files[dir+"/"+c.file] = fill(c.text)
	}
	g.files["apps/"+name+".yaml"] = fill(app)
}

func newGuardRepo(t *testing.T, s *sites) *guardRepo {
	// The outside folder has the commit that the submodules pin.
	outside := filepath.Join(t.TempDir(), "outside")
	s.repos["base"].Git("clone", "--quiet", ".", outside)
	testenv.Write(t, outside, testenv.Files{"lib/Chart.yaml": siteChart, "lib/templates/map.yaml": siteTemplate})
	s.repos["links"] = testenv.NewRepo(t, testenv.Files{"README": "links"})
	for name, to := range map[string]string{"absolute": outside, "relative": strings.Repeat("../", 20) + outside} {
		if err := os.Symlink(to, filepath.Join(s.repos["links"].Dir, name)); err != nil {
			t.Fatal(err)
		}
	}
	s.repos["links"].Commit(nil)
	return &guardRepo{sites: s, outside: outside, files: testenv.Files{
		"lib/Chart.yaml": siteChart, "lib/templates/map.yaml": siteTemplate, "plain/kustomization.yaml": "resources: [map.yaml]", "plain/map.yaml": siteManifest,
	}}
}

func (g *guardRepo) commit(t *testing.T) {
	repo, pinned := testenv.NewRepo(t, g.files), g.repos["base"].Git("rev-parse", "HEAD")
	for _, dir := range g.submodules {
		repo.Git("update-index", "--add", "--cacheinfo", "160000,"+pinned+","+dir)
	}
	repo.Git("commit", "--quiet", "--message", "Add submodules")
	g.repos["gitops"] = repo
}

// config binds the repository to the cluster "ours". Both clusters hold a drifted copy of what the apps deploy.
func (g *guardRepo) config(t *testing.T, apps map[string]string) string {
	files := testenv.Files{"password": sitePassword, "config.yaml": fmt.Sprintf(`
allowRepos: ['%[1]s/open', '%[1]s/open/*', '%[2]s/*']
credentials: [{url: '%[1]s', username: me, passwordFile: password}, {url: 'oci://%[3]s', username: me, passwordFile: password}]
clusters:
  - {name: ours, server: 'https://ours.invalid', snapshot: ours.yaml, repos: ['%[1]s/open/gitops.git']}
  - {name: theirs, server: 'https://theirs.invalid', snapshot: theirs.yaml, repos: ['%[1]s/open/base.git']}
`, g.home, g.friend, strings.TrimPrefix(g.home, "http://"))}
	for app := range apps {
		for _, cluster := range []string{"ours", "theirs"} {
			files[cluster+".yaml"] += fmt.Sprintf("---\n{apiVersion: v1, kind: ConfigMap, data: {owner: live-in-%[2]s},\n"+
				"  metadata: {name: shared, namespace: %[1]s, annotations: {argocd.argoproj.io/tracking-id: '%[1]s:/ConfigMap:%[1]s/shared'}}}\n", app, cluster)
		}
	}
	dir := t.TempDir()
	testenv.Write(t, dir, files)
	return filepath.Join(dir, "config.yaml")
}

func TestGuards(t *testing.T) {
	t.Parallel()
	s := newSites(t)
	g := newGuardRepo(t, s)
	const offline = "name: offline"
	for _, c := range addressCases() {
		for place := range s.places {
			// A registry may put its blobs and its token service anywhere on its own host.
			if place != "unlisted" || !strings.HasPrefix(c.name, "registry-") {
				g.add(c, place, offline)
			}
		}
	}
	for _, c := range escapeCases() {
		g.add(c, "", offline)
	}
	g.add(guardCase{"schema", ownFolder, "values.schema.json", `{"allOf": [{"$ref": "URL/schema.json"}, {"$ref": "file://OUTSIDE/k/map.yaml"}]}`}, "stranger", offline)
	g.files["cases/schema-stranger/Chart.yaml"] = siteChart
	destinations := map[string]string{"ours-by-name": "name: ours", "ours-in-cluster": "name: in-cluster", "theirs-by-name": "name: theirs", "theirs-by-server": "server: 'https://theirs.invalid'"}
	for name, destination := range destinations {
		g.add(guardCase{name: name, sources: "{repoURL: SELF, path: plain}"}, "", destination)
	}
	g.commit(t)

	service, request := start(t, Options{ConfigFile: g.config(t, destinations)}), store.Request{Repo: s.home + "/open/gitops.git", Path: "apps", Cluster: "ours"}
	got := service.check(request)
	if got.Report == nil {
		t.Fatalf("got %+v", got)
	}
	text, apps := service.call("GET", "/api/v1/checks/"+got.ID, "").body, map[string]report.App{}
	for _, app := range got.Report.Apps {
		apps[app.Name] = app
	}
	t.Run("addresses", func(t *testing.T) { s.wantAddressesGuarded(t, apps) })
	t.Run("credentials", func(t *testing.T) {
		// A registry's password is meant for the token service that the registry names.
		if leaked := s.saw(func(v siteVisit) bool { return v.site != s.home && v.credentials && path.Base(v.path) != "token" }); len(leaked) > 0 {
			t.Errorf("credentials went to %+v", leaked)
		}
		if strings.Contains(text, sitePassword) || strings.Contains(text, siteToken) {
			t.Error("the report holds a credential")
		}
	})
	t.Run("files", func(t *testing.T) {
		// An absolute values file is looked for below the repository's root, as in Argo CD.
		refused := regexp.MustCompile(`(leaves|outside|out of|not in) the repository|allow-list|a local one|through file://|no folder|file [^/]\S+ does not exist`)
		for _, c := range escapeCases() {
			if app := apps[c.name]; !refused.MatchString(app.Error+strings.Join(app.NotChecked, " ")) || len(app.Resources) > 0 {
				t.Errorf("%s: got %+v", c.name, app)
			}
		}
		if app := apps["schema-stranger"]; !strings.Contains(app.Error, "refers to a URL or another file") {
			t.Errorf("a schema with references: got %+v", app)
		}
	})
	t.Run("clusters", func(t *testing.T) {
		for name := range destinations {
			if app := apps[name]; len(app.Resources) != 1 || (app.Resources[0].Live != nil) != strings.HasPrefix(name, "ours") {
				t.Errorf("%s: got %+v", name, app)
			}
		}
		if !strings.Contains(text, "live-in-ours") || strings.Contains(text, "live-in-theirs") {
			t.Error("the report does not show the repository's own cluster alone")
		}
		request.Cluster = "theirs"
		if got := service.call("POST", "/api/v1/checks", body(request)); got.code != http.StatusForbidden {
			t.Errorf("asking for another cluster: got %+v", got)
		}
	})
}

func (s *sites) wantAddressesGuarded(t *testing.T, apps map[string]report.App) {
	if reached := s.saw(func(v siteVisit) bool { return v.site == s.stranger || strings.HasPrefix(v.path, "/unlisted/") }); len(reached) > 0 {
		t.Errorf("off the allow-list, the service asked for %+v", reached)
	}
	for _, c := range addressCases() {
		if app := apps[c.name+"-open"]; app.Error != "" || len(app.Resources) == 0 {
			t.Errorf("%s, where it is allowed: got %+v", c.name, app)
		}
		for _, place := range []string{"open", "locked"} {
			if len(s.saw(func(v siteVisit) bool {
				return v.site == s.friend && strings.Contains(v.path, "/"+c.name+"-"+place+"/")
			})) == 0 {
				t.Errorf("%s never reached the %s folder", c.name, place)
			}
		}
		for _, place := range []string{"stranger", "unlisted"} {
			if app, made := apps[c.name+"-"+place]; (made || place == "stranger") && !strings.Contains(app.Error, "not on the allow-list") {
				t.Errorf("%s, at the %s place: got %+v", c.name, place, app)
			}
		}
	}
}
