package check_test

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/driftlens/driftlens/internal/app"
	"github.com/driftlens/driftlens/internal/check"
	"github.com/driftlens/driftlens/internal/live"
	"github.com/driftlens/driftlens/internal/live/snapshot"
	"github.com/driftlens/driftlens/internal/source"
	"github.com/driftlens/driftlens/internal/testenv"
	"github.com/driftlens/driftlens/report"
)

type files = testenv.Files

const (
	// here starts a source in the repository under test, and published one in the chart repository.
	here      = "repoURL: " + testenv.Origin + ", "
	chartsURL = "https://charts.example.com/stable"
	published = "repoURL: " + chartsURL + ", "
	otherURL  = "https://git.example.com/platform/other.git"
	// deleted stands for the content of a file that a change removes.
	deleted = "(deleted)"

	// dump is a template that prints all of its values.
	dump = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: {{ .Release.Name }}}\ndata:\n  values: {{ toJson .Values | quote }}\n"
)

// argoApp writes an Application whose first source is on line 7, with one more on each line after it.
func argoApp(name string, sources ...string) string {
	text := "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: " + name + ", namespace: argocd}\nspec:\n" +
		"  destination: {server: 'https://kubernetes.default.svc', namespace: shop}\n"
	if len(sources) == 1 {
		return text + "  source:\n    {" + sources[0] + "}\n"
	}
	return text + "  sources:\n  - {" + strings.Join(sources, "}\n  - {") + "}\n"
}

func appSet(generator, name, folder string) string {
	return "apiVersion: argoproj.io/v1alpha1\nkind: ApplicationSet\nmetadata: {name: set, namespace: argocd}\nspec:\n  generators: [" + generator + "]\n" +
		"  template:\n    metadata: {name: '" + name + "'}\n    spec:\n      destination: {name: in-cluster, namespace: shop}\n      source: {" + here + "path: '" + folder + "'}\n"
}

// settings writes a ConfigMap whose one value is on line 5.
func settings(name, value string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: " + name + "}\ndata:\n  mode: " + value + "\n"
}

// deployment writes a Deployment with its replicas on line 5 and its image on line 12.
func deployment(name, image string) string {
	return strings.NewReplacer("NAME", name, "IMAGE", image).Replace(`apiVersion: apps/v1
kind: Deployment
metadata: {name: NAME}
spec:
  replicas: 1
  selector: {matchLabels: {app: NAME}}
  template:
    metadata: {labels: {app: NAME}}
    spec:
      containers:
      - name: main
        image: IMAGE
`)
}

func merged(all ...files) files {
	out := files{}
	for _, more := range all {
		maps.Copy(out, more)
	}
	return out
}

// scene is a repository, a change to it, and what a check or a render must say.
type scene struct {
	files files
	// change is made in the work tree, and checked against main. other is the repository at otherURL.
	change, other files
	// charts holds the template of each published chart, by NAME-VERSION.
	charts  files
	live    string
	prepare func(*testing.T, *testenv.Repo, *check.Options)
	// Each of want is part of the outcome, and none of not is. " … " stands for anything within a line.
	want, not []string
}

// stage is a scene's repository and servers.
type stage struct {
	check.Options
	mu      sync.Mutex
	fetched []string
}

func (s scene) stage(t *testing.T) *stage {
	t.Helper()
	repo := testenv.NewRepo(t, withCharts(s.files))
	st := &stage{Options: check.Options{Location: repo.Dir, Sources: source.Options{CacheDir: t.TempDir()}}}
	// An address that no mirror turns into one of the test's own is refused.
	var err error
	if st.Sources.Allow, err = source.NewAllowList([]string{"file:///*", "http://127.0.0.1:*/*"}); err != nil {
		t.Fatal(err)
	}
	st.mirror(t, chartsURL, st.serve(t, s.charts))
	if s.other != nil {
		st.mirror(t, otherURL, testenv.NewRepo(t, s.other).Dir)
	}
	if s.live != "" {
		reader, err := snapshot.Parse("live.yaml", []byte(s.live))
		if err != nil {
			t.Fatal(err)
		}
		st.Live = inCluster("snapshot", reader)
	}
	if s.prepare != nil {
		s.prepare(t, repo, &st.Options)
	}
	if s.change != nil {
		st.Base = "main"
		repo.Git("checkout", "-b", "change")
		testenv.Write(t, repo.Dir, s.change)
		for name, text := range s.change {
			if text == deleted {
				if err := os.Remove(filepath.Join(repo.Dir, name)); err != nil {
					t.Fatal(err)
				}
			}
		}
		repo.Commit(nil)
	}
	return st
}

func inCluster(kind string, reader live.Reader) *check.Live {
	return &check.Live{Kind: kind, For: func(destination app.Destination) (live.Reader, error) {
		if destination.Cluster() != app.InCluster {
			return nil, nil
		}
		return reader, nil
	}}
}

func (st *stage) mirror(t *testing.T, from, to string) {
	t.Helper()
	mirror, err := source.ParseMirror(from + "=" + to)
	if err != nil {
		t.Fatal(err)
	}
	st.Sources.Mirrors = append(st.Sources.Mirrors, mirror)
}

// serve starts a Helm repository, which also has the values file remote.yaml.
func (st *stage) serve(t *testing.T, charts files) string {
	t.Helper()
	served, entries := map[string][]byte{"remote.yaml": []byte("from: web\n")}, map[string][]string{}
	for release, template := range charts {
		name, version, _ := strings.Cut(release, "-")
		entries[name] = append(entries[name], fmt.Sprintf("{name: %s, version: %q, urls: [%s.tgz]}", name, version, release))
		served[release+".tgz"] = packed(t, files{
			name + "/Chart.yaml":         "apiVersion: v2\nname: " + name + "\nversion: " + version + "\n",
			name + "/values.yaml":        "{}",
			name + "/templates/all.yaml": template,
		})
	}
	index := "apiVersion: v1\nentries:\n"
	for name, list := range entries {
		index += "  " + name + ": [" + strings.Join(list, ", ") + "]\n"
	}
	served["index.yaml"] = []byte(index)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		st.mu.Lock()
		defer st.mu.Unlock()
		st.fetched = append(st.fetched, "fetched "+path.Base(r.URL.Path))
		if served[path.Base(r.URL.Path)] == nil {
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = w.Write(served[path.Base(r.URL.Path)])
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func packed(t *testing.T, content files) []byte {
	t.Helper()
	dir := t.TempDir()
	testenv.Write(t, dir, content)
	var out bytes.Buffer
	zipped := gzip.NewWriter(&out)
	archive := tar.NewWriter(zipped)
	if err := cmp.Or(archive.AddFS(os.DirFS(dir)), archive.Close(), zipped.Close()); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func (s scene) expect(t *testing.T, outcome string) {
	t.Helper()
	has := func(pattern string) bool {
		return slices.ContainsFunc(strings.Split(outcome, "\n"), func(line string) (found bool) {
			line = "^" + line + "$"
			for part := range strings.SplitSeq(pattern, " … ") {
				if _, line, found = strings.Cut(line, part); !found {
					break
				}
			}
			return found
		})
	}
	missing, extra := slices.DeleteFunc(slices.Clone(s.want), has), slices.DeleteFunc(slices.Clone(s.not), func(p string) bool { return !has(p) })
	if len(missing)+len(extra) > 0 {
		t.Errorf("missing %q, unwanted %q, in:\n%s", missing, extra, outcome)
	}
}

// renderScenes expects of each scene's YAML stream, notes and error.
func renderScenes(t *testing.T, scenes map[string]scene) {
	for name, s := range scenes {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var out strings.Builder
			notChecked, err := checker.Render(t.Context(), s.stage(t).Options, &out)
			s.expect(t, fmt.Sprintf("%snot checked: %s\nerror: %v", out.String(), notChecked, err))
		})
	}
}

// checkScenes expects of the outline of each scene's report, which must be the same on a second run.
func checkScenes(t *testing.T, scenes map[string]scene) {
	for name, s := range scenes {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			st := s.stage(t)
			first := st.run(t)
			if one, two := toJSON(t, first), toJSON(t, st.run(t)); one != two {
				t.Errorf("two runs differ:\n%s\n%s", one, two)
			}
			s.expect(t, outline(first)+strings.Join(st.fetched, "\n"))
		})
	}
}

func (st *stage) run(t *testing.T) *report.Report {
	t.Helper()
	result, err := checker.Run(t.Context(), st.Options)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// outline writes a report with one line for each fact.
func outline(r *report.Report) string {
	var out strings.Builder
	var names []string
	line := func(words ...any) { out.WriteString(strings.Join(strings.Fields(fmt.Sprintln(words...)), " ") + "\n") }
	flag := func(set bool, word string) string { return map[bool]string{true: word}[set] }
	at := func(causes []report.Cause) (text string) {
		for _, c := range causes {
			text += fmt.Sprintf(" @%s:%d", c.File, c.Line)
		}
		return text
	}
	for _, a := range r.Apps {
		names = append(names, a.Name+flag(a.Action != "", ":"+string(a.Action))+flag(a.Error != "", ":error"))
		line(a.Name, "in", fmt.Sprintf("%s:%d", a.File, a.Line), a.Error)
		for _, reason := range a.NotChecked {
			line(a.Name, "not checked:", reason)
		}
		for _, w := range a.Restarts {
			line(a.Name, "restarts", w.Name)
		}
		for _, f := range a.Findings {
			line(a.Name, flag(!f.Introduced, "old"), f.Severity, f.Effect, f.Rule, f.Field, at(f.Causes), f.Message, f.Evidence)
		}
		for _, res := range a.Resources {
			line(a.Name, "has", res.Kind, res.Name, res.Sync)
			for side, d := range map[string]*report.Diff{"change": res.Change, "live": res.Live} {
				if d == nil {
					continue
				}
				line(a.Name, side, res.Name, d.Action, at(d.Causes), strings.Join(d.Summary, "; "))
				for _, f := range d.Fields {
					line(a.Name, side, res.Name, f.Path, f.Before, "→", f.After, f.Lines, flag(f.Hidden, "hidden"), flag(f.Drift, "drift"), f.Manager, at(f.Causes))
				}
			}
		}
	}
	line("verdict", r.Verdict)
	line("checked", names)
	line("unaffected", r.Unaffected)
	for _, reason := range r.NotChecked {
		line("not checked:", reason)
	}
	return out.String()
}
