package check_test

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/driftlens/driftlens/internal/app"
	"github.com/driftlens/driftlens/internal/check"
	"github.com/driftlens/driftlens/internal/live"
	"github.com/driftlens/driftlens/internal/live/snapshot"
	"github.com/driftlens/driftlens/internal/source"
	"github.com/driftlens/driftlens/internal/testenv"
)

const perconaRepo = "https://percona.github.io/percona-helm-charts/"

// ruleCase is a repository and what a check must say of it. rules/testdata/README.md gives the format.
type ruleCase struct {
	// directives holds the arguments of each line, by its first word.
	directives map[string][][]string
	head, base testenv.Files
	live, cm   []byte
}

var (
	word      = regexp.MustCompile(`(?:\w+=)?(?:"[^"]*"|'[^']*')|\S+`)
	quoted    = regexp.MustCompile(`^(\w+=)?(?:"([^"]*)"|'([^']*)')$`)
	knownVerb = regexp.MustCompile(`^(want|silenced|near|restarts|mayRestart|notChecked|absent|argocd-version|needs|app|base-app)$`)
)

func parseCase(t *testing.T, archive *txtar.Archive) *ruleCase {
	t.Helper()
	c := &ruleCase{directives: map[string][][]string{}, head: testenv.Files{}, base: testenv.Files{}}
	for line := range strings.Lines(string(archive.Comment)) {
		words := word.FindAllString(line, -1)
		switch {
		case len(words) == 0 || strings.HasPrefix(words[0], "#"):
		case knownVerb.MatchString(words[0]) && len(words) > 1:
			for i := range words {
				words[i] = quoted.ReplaceAllString(words[i], "$1$2$3")
			}
			c.directives[words[0]] = append(c.directives[words[0]], words[1:])
		case len(c.directives) > 0:
			t.Fatalf("not a directive: %s", line)
		}
	}
	for _, args := range c.directives["app"] {
		c.head["apps/"+args[0]+".yaml"] = application(t, args)
	}
	for _, args := range c.directives["base-app"] {
		c.base["apps/"+args[0]+".yaml"] = application(t, args)
	}
	for _, file := range archive.Files {
		switch name, onBase := strings.CutPrefix(file.Name, "base/"); {
		case onBase:
			c.base[name] = string(file.Data)
		case name == "live.yaml":
			c.live = file.Data
		case name == "argocd-cm.yaml":
			c.cm = file.Data
		default:
			c.head[name] = string(file.Data)
		}
	}
	return c
}

// options splits KEY=VALUE arguments, and refuses keys that are not known.
func options(t *testing.T, args []string, known ...string) map[string][]string {
	t.Helper()
	out := map[string][]string{}
	for _, arg := range args {
		key, value, _ := strings.Cut(arg, "=")
		if !slices.Contains(known, key) {
			t.Fatalf("%q is not one of %s", key, known)
		}
		out[key] = append(out[key], value)
	}
	return out
}

func application(t *testing.T, args []string) string {
	t.Helper()
	o := options(t, args[1:], "path", "chart", "values", "ns", "options", "selfHeal", "prune")
	get := func(key string) string { return strings.Join(o[key], ",") }
	var text strings.Builder
	fmt.Fprintf(&text, "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata:\n  name: %s\n  namespace: argocd\nspec:\n  project: default\n", args[0])
	fmt.Fprintf(&text, "  destination:\n    server: https://kubernetes.default.svc\n    namespace: %s\n", cmp.Or(get("ns"), "default"))
	root := "/"
	if chart, version, ok := strings.Cut(get("chart"), "@"); ok {
		root = "$values/"
		fmt.Fprintf(&text, "  sources:\n  - repoURL: %s\n    ref: values\n  - repoURL: %s\n    chart: %s\n    targetRevision: %q\n", testenv.Origin, perconaRepo, chart, version)
	} else {
		fmt.Fprintf(&text, "  source:\n    repoURL: %s\n    path: %s\n", testenv.Origin, get("path"))
	}
	if o["values"] != nil {
		fmt.Fprintf(&text, "    helm:\n      valueFiles:\n      - %s%s\n", root, strings.ReplaceAll(get("values"), ",", "\n      - "+root))
	}
	automated := o["selfHeal"] != nil || o["prune"] != nil
	if automated || o["options"] != nil {
		text.WriteString("  syncPolicy:\n")
	}
	if automated {
		fmt.Fprintf(&text, "    automated:\n      selfHeal: %t\n      prune: %t\n", o["selfHeal"] != nil, o["prune"] != nil)
	}
	if o["options"] != nil {
		fmt.Fprintf(&text, "    syncOptions:\n    - %s\n", strings.ReplaceAll(get("options"), ",", "\n    - "))
	}
	return text.String()
}

// withCharts adds a Chart.yaml to each folder that has templates and none.
func withCharts(files testenv.Files) testenv.Files {
	out := maps.Clone(files)
	for name := range files {
		if dir, _, ok := strings.Cut(name, "/templates/"); ok && out[dir+"/Chart.yaml"] == "" {
			out[dir+"/Chart.yaml"] = fmt.Sprintf("apiVersion: v2\nname: %s\nversion: 1.0.0\n", path.Base(dir))
		}
	}
	return out
}

// setUp makes the repository, and returns the options that check it.
func (c *ruleCase) setUp(t *testing.T) check.Options {
	t.Helper()
	o := check.Options{ArgoCM: c.cm, ArgoCMName: "argocd-cm.yaml", Sources: source.Options{CacheDir: t.TempDir()}}
	for _, args := range c.directives["argocd-version"] {
		o.ArgoVersion = args[0]
	}
	base := maps.Clone(c.head)
	maps.Copy(base, c.base)
	maps.DeleteFunc(base, func(name, text string) bool {
		_, named := c.base[name]
		return named && strings.TrimSpace(text) == ""
	})
	if c.directives["needs"] != nil || strings.Contains(fmt.Sprint(base, c.head), strings.TrimSuffix(perconaRepo, "/")) {
		o.Sources.Mirrors = []source.Mirror{servePercona(t)}
	}
	repo := testenv.NewRepo(t, withCharts(base))
	if o.Location = repo.Dir; len(c.base) > 0 {
		o.Base = "main"
		repo.Git("checkout", "-b", "change")
		repo.Git("rm", "-r", "--ignore-unmatch", ".")
		repo.Commit(withCharts(c.head))
	}
	if c.live != nil {
		reader, err := snapshot.Parse("live.yaml", c.live)
		if err != nil {
			t.Fatal(err)
		}
		o.Live = &check.Live{Kind: "snapshot", For: func(app.Destination) (live.Reader, error) { return reader, nil }}
	}
	return o
}

var releaseTag = regexp.MustCompile(`^([a-z0-9-]+)-(\d+\.\d+\.\d+)$`)

// servePercona serves the tags of Percona's charts as a Helm repository.
func servePercona(t *testing.T) source.Mirror {
	t.Helper()
	clone := testenv.PerconaCharts(t)
	releases := map[string][]string{}
	for tag := range strings.FieldsSeq(testenv.Run(t, clone, "", "git", "tag")) {
		if m := releaseTag.FindStringSubmatch(tag); m != nil {
			releases[m[1]] = append(releases[m[1]], fmt.Sprintf("{version: %q, urls: [%s.tgz]}", m[2], tag))
		}
	}
	index := "apiVersion: v1\nentries:\n"
	for chart, list := range releases {
		index += fmt.Sprintf("  %s: [%s]\n", chart, strings.Join(list, ", "))
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		data, err := []byte(index), error(nil)
		if m := releaseTag.FindStringSubmatch(strings.TrimSuffix(path.Base(r.URL.Path), ".tgz")); m != nil {
			data, err = exec.CommandContext(r.Context(), "git", "-C", clone, "archive", "--format=tgz", "-1", "--prefix="+m[1]+"/", m[0]+":charts/"+m[1]).Output()
		}
		if err != nil {
			http.NotFound(w, r)
			return
		}
		_, _ = w.Write(data)
	}))
	t.Cleanup(server.Close)
	mirror, err := source.ParseMirror(perconaRepo + "=" + server.URL + "/")
	if err != nil {
		t.Fatal(err)
	}
	return mirror
}

// caseFiles returns the cases' files by folder: "general" for rules/testdata, and else the operator's name.
func caseFiles(t *testing.T) map[string][]string {
	t.Helper()
	out := map[string][]string{}
	err := filepath.WalkDir("../../rules", func(name string, _ os.DirEntry, err error) error {
		if dir, _, ok := strings.Cut(filepath.ToSlash(name), "/testdata/"); ok && strings.HasSuffix(name, ".txtar") {
			folder := cmp.Or(strings.TrimPrefix(strings.TrimPrefix(dir, "../../rules"), "/"), "general")
			out[folder] = append(out[folder], name)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return out
}

func readCase(t *testing.T, file string) *ruleCase {
	t.Helper()
	archive, err := txtar.ParseFile(file)
	if err != nil {
		t.Fatal(err)
	}
	return parseCase(t, archive)
}
