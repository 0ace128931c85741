package check_test

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/driftlens/driftlens/internal/check"
	"github.com/driftlens/driftlens/internal/source"
	"github.com/driftlens/driftlens/internal/testenv"
	"github.com/driftlens/driftlens/report"
)

const (
	outOfTime   = "rendering was stopped after"
	outOfMemory = "limit of 256 MiB of memory"
	recursion   = "endless recursion|" + outOfMemory
)

// excess is an app that passes a limit or reaches outside its repository. Its folder has its name.
type excess struct {
	// files lie in the folder, which is a chart unless they hold a kustomization.
	files files
	// source replaces the Application's source, helm is its Helm settings, and spec is added to its spec.
	source, helm, spec string
	// want matches the app's error.
	want string
}

// surroundings is what lies outside the repository: nothing of it may be read, but what is below allowed.
type surroundings struct {
	allowed, forbidden string
	// secret is a file with outsideText.
	secret string
}

const outsideText = "text-from-outside"

func newSurroundings(t *testing.T) surroundings {
	allowed := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/silent.yaml":
			<-r.Context().Done()
		case "/endless.yaml":
			for block, err := bytes.Repeat([]byte("#"), 1<<20), error(nil); err == nil; {
				_, err = w.Write(block)
			}
		case "/index.yaml":
			_, _ = io.WriteString(w, "entries: ["+strings.Repeat("a,", 5_000_000)+"]")
		}
	}))
	forbidden := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s was asked for", r.URL) }))
	t.Cleanup(allowed.Close)
	t.Cleanup(forbidden.Close)
	dir := t.TempDir()
	testenv.Write(t, dir, files{"secret.json": `{"required": ["` + outsideText + `"]}`, "kustomization.yaml": "namePrefix: " + outsideText})
	return surroundings{allowed.URL, forbidden.URL, filepath.Join(dir, "secret.json")}
}

func printing(action string) files {
	return files{"templates/all.yaml": settings("{{ .Release.Name }}", action)}
}

func withValues(values, action string) excess {
	return excess{files: merged(printing(action), files{"own.yaml": values}), helm: "valueFiles: [own.yaml]"}
}

func (e excess) wanting(want string) excess {
	e.want = want
	return e
}

func costlyCharts(t *testing.T) map[string]excess {
	const cycle = `{{ $d := dict }}{{ $_ := set $d "d" $d }}`
	aliases := "a: &a " + strings.Repeat("x", 500_000) + "\nb: [" + strings.Repeat("*a,", 9000) + "]\n"
	deep := "a: " + strings.Repeat("{a: ", 9000) + "1" + strings.Repeat("}", 9000)
	var keys strings.Builder
	for i := range 1_000_000 {
		fmt.Fprintf(&keys, "key%07d: abcdef\n", i)
	}
	block, folder, subchart := strings.Repeat("x", 4<<20), files{}, files{"sub/Chart.yaml": "apiVersion: v2\nname: sub\nversion: 1.0.0\n"}
	for i := range 23 {
		subchart[fmt.Sprint("sub/file", i)] = block
	}
	archive, outer := string(packed(t, subchart)), files{"outer/Chart.yaml": "apiVersion: v2\nname: outer\nversion: 1.0.0\n"}
	for i := range 40 {
		folder[fmt.Sprint("file", i)], outer[fmt.Sprintf("outer/charts/sub%d.tgz", i)] = block, archive
	}
	return map[string]excess{
		"aliases":         withValues(aliases, "x").wanting(`own.yaml:2: YAML aliases expand to more than 4 MiB`),
		"default-aliases": {files: files{"values.yaml": aliases}, want: `values.yaml:2: YAML aliases expand`},
		"printed-aliases": {files: files{"templates/all.yaml": aliases}, want: `all.yaml: .*YAML aliases expand`},
		"tpl-in-tpl":      withValues(`x: "{{ tpl .Values.x . }}"`, "{{ tpl .Values.x . }}").wanting(recursion),
		"wide-indent":     withValues("width: 8000000000", `{{ indent (int .Values.width) "x" }}`).wanting(outOfMemory),
		"set-indexes":     {helm: `parameters: [{name: "a` + strings.Repeat("[65536]", 5000) + `", value: x}]`, want: "limit of 30 list indexes"},
		"million-keys":    {files: files{"../keys.yaml": keys.String()}, helm: "valueFiles: [/keys.yaml]", want: "keys.yaml is larger than the limit of 4 MiB"},
		"deep-maps":       withValues(deep, "{{ toYaml .Values | quote }}").wanting("own.yaml: .* limit of 200 levels"),
		"deep-defaults":   {files: files{"values.yaml": deep}, want: "values.yaml: .* limit of 200 levels"},
		"deep-output":     {files: printing("{" + deep + "}"), want: "all.yaml: .* limit of 200 levels"},
		"long-list":       {files: printing("{{ until 2000000000 | len }}"), want: outOfMemory},
		"long-range":      {files: printing("{{ range 9000000000000 }}{{ end }}"), want: outOfTime},
		"nested-loops":    {files: printing("{{ range 10000 }}{{ range 10000 }}{{ range 10000 }}{{ end }}{{ end }}{{ end }}"), want: outOfTime},
		"many-keys":       {files: printing(`{{ range 100000 }}{{ $_ := genPrivateKey "rsa" }}{{ end }}`), want: outOfTime},
		"cycle-printed":   {files: printing(cycle + "{{ $d }}"), want: recursion},
		"cycle-copied":    {files: printing(cycle + "{{ deepCopy $d }}"), want: outOfTime + "|" + recursion},
		"long-output":     {files: printing(`{{ repeat 30000000 "x" }}`), want: "prints more than the limit of 24 MiB"},
		"nested-archives": {files: files{"charts/outer.tgz": string(packed(t, outer))}, want: "outer.tgz: .* unpack to more than the limit of 100 MiB"},
		"large-folder":    {files: folder, want: "100 MiB"},
		"fifo":            withValues("", "x").wanting("own.yaml.* not a regular file"),
		"endless-jq":      {spec: `ignoreDifferences: [{kind: ConfigMap, jqPathExpressions: ["[range(1e9)]"]}]`, want: "jq expression .* does not end"},
		"multiplying-jq":  {spec: `ignoreDifferences: [{kind: ConfigMap, jqPathExpressions: ['"a" * 1e8']}]`, want: "jq expression .* makes too much data"},
	}
}

func costlySources(t *testing.T, outside surroundings) map[string]excess {
	kustomizing := func(text, manifest, want string) excess {
		return excess{files: files{"kustomization.yaml": text, "a.yaml": settings("a", "a") + manifest}, want: want}
	}
	levels := "l0: &l0 [x]\n"
	for i := range 10 {
		levels += fmt.Sprintf("l%d: &l%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*l%d,", i), 9))
	}
	// A symlink that leaves a repository fails every app in it, as in Argo CD, so these have repositories of their own.
	linked := func(content files, link, target string) string {
		repo := testenv.NewRepo(t, content)
		if err := os.Symlink(target, filepath.Join(repo.Dir, link)); err != nil {
			t.Fatal(err)
		}
		repo.Commit(nil)
		return fmt.Sprintf("repoURL: 'file://%s', path: app", repo.Dir)
	}
	schema := func(ref string) excess {
		return excess{files: files{"values.schema.json": `{"$ref": "` + ref + `"}`}, want: "values.schema.json .* refers to a URL or another file"}
	}
	const notAllowed = "127.0.0.1.* allow"
	return map[string]excess{
		"kustomize-aliases": kustomizing("resources: [a.yaml]", levels, `a.yaml:\d+: YAML aliases expand`),
		"kustomize-cycle":   kustomizing("resources: [a.yaml]", "x: &x {y: *x}\n", `a.yaml:6: a YAML anchor holds an alias of itself`),
		"silent-url":        kustomizing("resources: ['"+outside.allowed+"/silent.yaml']", "", "silent.yaml did not answer within"),
		"endless-url":       kustomizing("resources: ['"+outside.allowed+"/endless.yaml']", "", "endless.yaml.* larger than 64 MiB"),
		"large-index":       {source: "repoURL: '" + outside.allowed + "', chart: a, targetRevision: 1.0.0", want: "index.yaml has more than the limit"},
		"million-files":     {source: "repoURL: 'file://" + millionFiles(t) + "', path: d0", want: "limit of 500000 files"},

		"linked-file": {want: "app/link is a symlink that leaves the repository",
			source: linked(withCharts(files{"app/templates/all.yaml": settings("x", `{{ .Files.Get "link" | quote }}`)}), "app/link", outside.secret)},
		"values-outside": {helm: "valueFiles: [../../x]", want: "outside the repository"},
		"values-url":     {helm: "valueFiles: ['" + outside.forbidden + "/values.yaml']", want: notAllowed},
		"schema-url":     schema(outside.forbidden + "/schema.json"),
		"schema-file":    schema("file://" + outside.secret),
		"resource-url":   kustomizing("resources: ['"+outside.forbidden+"/a.yaml']", "", notAllowed),
		"generator-url":  kustomizing("configMapGenerator: [{name: a, files: ['a="+outside.forbidden+"/a.txt']}]", "", notAllowed),
		"git-url":        kustomizing("resources: ['"+outside.forbidden+"/team/base.git//k?ref=main']", "", notAllowed),
		"base-outside":   kustomizing("resources: ['../../"+filepath.Base(filepath.Dir(outside.secret))+"']", "", "(outside|leaves) the repository"),
		"linked-base": {want: "app/base is a symlink that leaves the repository",
			source: linked(files{"app/kustomization.yaml": "resources: [base]"}, "app/base", filepath.Dir(outside.secret))},
	}
}

// millionFiles returns a repository of six folders, each of which holds the next one ten times.
func millionFiles(t *testing.T) string {
	repo := testenv.NewRepo(t, files{"a": "a"})
	kind, id := "100644 blob", repo.Git("rev-parse", "HEAD:a")
	for range 6 {
		var entries strings.Builder
		for i := range 10 {
			fmt.Fprintf(&entries, "%s %s\td%d\n", kind, id, i)
		}
		kind, id = "040000 tree", strings.TrimSpace(testenv.Run(t, repo.Dir, entries.String(), "git", "mktree"))
	}
	repo.Git("update-ref", "HEAD", repo.Git("commit-tree", "-m", "Grow", id))
	return repo.Dir
}

func (e excess) write(name string) files {
	out := files{}
	if e.source == "" && e.files["kustomization.yaml"] == "" {
		out[name+"/Chart.yaml"], out[name+"/templates/all.yaml"] = "apiVersion: v2\nname: app\nversion: 1.0.0\n", settings(name, "x")
	}
	for file, text := range e.files {
		out[name+"/"+file] = text
	}
	from := cmp.Or(e.source, here+"path: "+name)
	if e.helm != "" {
		from += ", helm: {" + e.helm + "}"
	}
	out["apps/"+name+".yaml"] = argoApp(name, from) + "  " + e.spec + "\n"
	return out
}

// oneChild returns a checker that renders one app at a time, in little memory.
func oneChild(t *testing.T, limit time.Duration) *check.Checker {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	c := check.New(limit, 256<<20)
	t.Cleanup(c.Close)
	return c
}

func TestEachExcessFailsOnlyItsOwnApp(t *testing.T) {
	outside := newSurroundings(t)
	rows := costlyCharts(t)
	maps.Copy(rows, costlySources(t, outside))
	looping := strings.Replace(appSet("{list: {elements: [{a: b}]}}", "{{ range 9000000000000 }}{{ end }}a", "healthy"), "spec:\n", "spec:\n  goTemplate: true\n", 1)
	all := merged(withValues("a: b\nunread: c\n", "{{ .Values.a }}").write("healthy"), files{"apps/looping-set.yaml": looping})
	for name, row := range rows {
		maps.Copy(all, row.write(name))
	}
	rows["looping-set"] = excess{want: "looping-set.yaml: " + outOfTime}

	// The work tree is read as it is, so only the file that turns into a FIFO has to be known to Git.
	repo := testenv.NewRepo(t, files{"fifo/own.yaml": ""})
	testenv.Write(t, repo.Dir, all)
	if err := os.Remove(filepath.Join(repo.Dir, "fifo/own.yaml")); err != nil {
		t.Fatal(err)
	}
	testenv.Run(t, repo.Dir, "", "mkfifo", "fifo/own.yaml")
	allow, err := source.NewAllowList([]string{"file:///*", outside.allowed, outside.allowed + "/*"})
	if err != nil {
		t.Fatal(err)
	}
	options := check.Options{Location: repo.Dir, Sources: source.Options{CacheDir: t.TempDir(), Allow: allow}}
	checked := appsByName(t, oneChild(t, time.Second), options)

	// On a busy machine any render may miss so short a limit. Those that should not have get a longer one.
	for name, app := range checked {
		late := strings.Contains(app.Error, outOfTime) || strings.Contains(app.Error, "did not answer")
		if late && !regexp.MustCompile(cmp.Or(rows[name].want, "^$")).MatchString(app.Error) {
			t.Logf("%s is checked again", name)
			options.Path, options.Apps = "apps/"+name+".yaml", []string{name}
			checked[name] = appsByName(t, oneChild(t, time.Minute), options)[name]
		}
	}
	for name, row := range rows {
		if got := checked[name].Error; !regexp.MustCompile(row.want).MatchString(got) || len(got) > 300 || strings.Contains(got, "\n") {
			t.Errorf("%s: want one short line with %q, got %q", name, row.want, got)
		}
	}
	if healthy := checked["healthy"]; healthy.Error != "" || len(healthy.Findings) != 1 || healthy.Findings[0].Effect != report.IgnoredValue {
		t.Errorf("the healthy app was not checked: %+v", healthy)
	}
	if len(checked) != len(rows)+1 || strings.Contains(fmt.Sprint(checked), outsideText) {
		t.Errorf("the report has too much: %+v", checked)
	}
}

func appsByName(t *testing.T, c *check.Checker, options check.Options) map[string]report.App {
	t.Helper()
	result, err := c.Run(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	apps := map[string]report.App{}
	for _, app := range result.Apps {
		apps[app.Name] = app
	}
	return apps
}
