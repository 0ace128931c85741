package check_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	yamlnode "go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"

	"github.com/driftlens/driftlens/internal/check"
	"github.com/driftlens/driftlens/internal/live/snapshot"
	"github.com/driftlens/driftlens/internal/yamlpos"
)

// savedFiles holds one clean file for each reader, and each leaves a mark on the report.
func savedFiles() files {
	const plugin = "plugin: {name: driftlens, parameters: [{name: valueFiles, array: [/plugin-values.yaml]}]}"
	return files{
		"db-values.yaml":     "name: café\nimage:\n  tag: v2\n  tga: v2\n",
		"plugin-values.yaml": "name: café\nnmae: café\n", //nolint:misspell // The slip is meant.
		"db.yaml":            argoApp("db", here+"path: c, helm: {valueFiles: [/db-values.yaml], valuesObject: {size: 5, sise: café}}"),
		"plugin.yaml":        argoApp("plugin", here+"path: c, "+plugin) + "  project: café\n",
		"set.yaml":           appSet("{clusters: {}}, {git: {"+here+"files: [{path: env.yaml}]}}", "x-{{name}}", "c") + "      project: café\n",
		"env.yaml":           "name: dev\nowner: café\n",
		".driftlens.yaml":    "rules:\n  values/unread: error # café\n",
		"in/clusters.yaml":   "- name: prod\n  server: https://prod.example.com\n  labels: {owner: café}\n",
		"in/argocd-cm.yaml":  settings("argocd-cm", "café") + "  resource.customizations.ignoreDifferences.all: |\n    jsonPointers: [/data/size]\n",
		"in/live.yaml":       settings("db, namespace: shop, annotations: {argocd.argoproj.io/tracking-id: 'db:/ConfigMap:shop/db'}", "café") + "  size: '9'\n  tag: v1\n",
	}
}

var savedChart = files{
	"c/values.yaml":      "size: 1\nname: x\nimage: {tag: v0}\n",
	"c/templates/a.yaml": settings("{{ .Release.Name }}", "{{ .Values.name }}") + "  size: '{{ .Values.size }}'\n  tag: {{ .Values.image.tag }}\n",
}

// checkSaved returns the outline of a check of the files, or the error that stops it.
func checkSaved(t *testing.T, saved files) string {
	t.Helper()
	options := scene{files: merged(savedChart, saved)}.stage(t).Options
	options.ArgoCM, options.ArgoCMName = []byte(saved["in/argocd-cm.yaml"]), "in/argocd-cm.yaml"
	reader, err := snapshot.Parse("in/live.yaml", []byte(saved["in/live.yaml"]))
	if err != nil {
		return err.Error()
	}
	options.Live = inCluster("snapshot", reader)
	if options.Clusters, err = check.ReadClusters(filepath.Join(options.Location, "in/clusters.yaml")); err != nil {
		return err.Error()
	}
	result, err := checker.Run(t.Context(), options)
	if err != nil {
		return err.Error()
	}
	return outline(result)
}

var (
	causeLine  = regexp.MustCompile(`@([\w.-]+):(\d+)`)
	originLine = regexp.MustCompile(`(?m) in ([\w.-]+):\d+$`)
	markedKey  = regexp.MustCompile(`\b(tga|tag|nmae|sise)\b`) //nolint:misspell // The slip is meant.
)

// withoutLines returns an outline's facts, sorted, having made sure that the line of each finding's cause has its key.
func withoutLines(t *testing.T, outcome string, saved files) string {
	t.Helper()
	facts := strings.Split(originLine.ReplaceAllString(outcome, " in $1"), "\n")
	for i, fact := range facts {
		if at, key := causeLine.FindStringSubmatch(fact), markedKey.FindString(fact); at != nil && key != "" {
			n, _ := strconv.Atoi(at[2])
			if lines := strings.Split(string(yamlpos.Text([]byte(saved[at[1]]))), "\n"); n < 1 || n > len(lines) || !strings.Contains(lines[n-1], key) {
				t.Errorf("%s is not on that line: %s", key, fact)
			}
		}
		facts[i] = causeLine.ReplaceAllString(fact, "@$1")
	}
	slices.Sort(facts)
	// This one is about the form itself, which Helm 4 reads in its own way.
	return strings.Join(slices.DeleteFunc(facts, func(fact string) bool { return strings.Contains(fact, "values/helm4") }), "\n")
}

func encodedAs(t *testing.T, e encoding.Encoding) func(string) string {
	return func(text string) string {
		text, err := e.NewEncoder().String(text)
		must(t, err)
		return text
	}
}

// withAnchors writes each map as a merge of an anchored one, and each repeated value as an alias.
func withAnchors(t *testing.T, text string) string {
	var root yamlnode.Node
	must(t, yamlnode.Unmarshal([]byte(text), &root))
	seen, count := map[string]*yamlnode.Node{}, 0
	var walk func(*yamlnode.Node)
	walk = func(node *yamlnode.Node) {
		count++
		anchor := fmt.Sprint("a", count)
		for i, child := range node.Content {
			if node.Kind != yamlnode.MappingNode || i%2 == 1 {
				walk(child)
			}
		}
		switch first := seen[node.Value]; {
		case node.Kind == yamlnode.MappingNode && len(node.Content) > 0:
			node.Style, node.Content = 0, []*yamlnode.Node{{Kind: yamlnode.ScalarNode, Value: "<<"}, {Kind: yamlnode.MappingNode, Anchor: anchor, Content: node.Content}}
		case node.Kind == yamlnode.ScalarNode && first != nil:
			first.Anchor = "s" + strconv.Itoa(first.Line*1000+first.Column)
			*node = yamlnode.Node{Kind: yamlnode.AliasNode, Value: first.Anchor, Alias: first}
		case node.Kind == yamlnode.ScalarNode:
			seen[node.Value] = node
		}
	}
	walk(&root)
	out, err := yamlnode.Marshal(&root)
	must(t, err)
	return string(out)
}

func asIndentedJSON(t *testing.T, text string) string {
	var out bytes.Buffer
	data, err := yaml.YAMLToJSON([]byte(text))
	must(t, err)
	must(t, json.Indent(&out, data, "", "\t"))
	return out.String() + "\n"
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	clean := checkSaved(t, savedFiles())
	scene{want: []string{"checked [db plugin x-dev x-in-cluster x-prod]", "db error … @db-values.yaml:4 image.tga", "@db.yaml:7 sise", "@plugin-values.yaml:2 nmae", //nolint:misspell // The slip is meant.
		"db live db data.size … hidden", "db live db data.tag v1 → v2 … @db-values.yaml:3"}, not: []string{"data.mode"}}.expect(t, clean)
	crlf := strings.NewReplacer("\n", "\r\n").Replace
	little := encodedAs(t, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM))
	for name, save := range map[string]func(string) string{
		"CRLF":               crlf,
		"a BOM":              func(text string) string { return "\ufeff---\n" + text },
		"UTF-16LE with CRLF": func(text string) string { return little(crlf(text)) },
		"UTF-16BE":           encodedAs(t, unicode.UTF16(unicode.BigEndian, unicode.UseBOM)),
		"no last newline":    func(text string) string { return strings.TrimSuffix(text, "\n") },
		"empty documents":    func(text string) string { return "# About\n---\n" + text + "...\n---\n# The end\n" },
		"anchors":            func(text string) string { return withAnchors(t, text) },
		"JSON":               func(text string) string { return asIndentedJSON(t, text) },
		"JSON with a BOM":    func(text string) string { return "\ufeff" + crlf(asIndentedJSON(t, text)) },
	} {
		saved := savedFiles()
		for file, text := range saved {
			saved[file] = save(text)
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if got, want := withoutLines(t, checkSaved(t, saved), saved), withoutLines(t, clean, savedFiles()); got != want {
				t.Errorf("got\n%s\nwant\n%s", got, want)
			}
		})
	}
}

func TestSeveralDocumentsInAFile(t *testing.T) {
	saved := savedFiles()
	saved["in/clusters.yaml"] += "---\n- &test {name: test, server: 'https://test.example.com'}\n- {<<: *test, name: far, server: 'https://far.example.com'}\n"
	for _, file := range []string{"db.yaml", "set.yaml", "in/argocd-cm.yaml", "in/live.yaml"} {
		saved[file] = settings("first", "x") + "--- # next\r\n" + saved[file]
	}
	scene{want: []string{"checked [db plugin x-dev x-far x-in-cluster x-prod x-test]", "@db.yaml:13 sise", "db live db data.size … hidden"}}.expect(t, checkSaved(t, saved))
}

func TestUnreadableFilesNameTheCause(t *testing.T) {
	for cause, save := range map[string]func(string) string{
		"UTF-16 without a byte order mark": encodedAs(t, unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)),
		"not UTF-8":                        encodedAs(t, charmap.ISO8859_1),
		"* … quote":                        func(text string) string { return strings.Replace(text, "café", "*hunter2", 1) },
	} {
		// Files of different apps can be broken together, while any of the others stops the check.
		for _, group := range [][]string{{"db-values.yaml", "plugin.yaml", "env.yaml"}, {"in/clusters.yaml"}, {"in/argocd-cm.yaml"}, {"in/live.yaml"}, {".driftlens.yaml"}} {
			saved, want := savedFiles(), scene{not: []string{"hunter2"}}
			saved[".driftlens.yaml"] = "overrides: [{apps: [café], rules: {values/unread: info}}]\n"
			for _, file := range group {
				saved[file], want.want = save(saved[file]), append(want.want, file+" … "+cause)
			}
			t.Run(cause+" in "+group[0], func(t *testing.T) {
				t.Parallel()
				want.expect(t, checkSaved(t, saved))
			})
		}
	}
}

// Each of these is accepted by Helm, and read otherwise than its author meant.
func TestWhatHelmMisreadsIsAFinding(t *testing.T) {
	const template = "  size: '{{ (.Values.db).size }}'\n  tag: 'v{{ .Values.tag }}'\n  lit: '{{ if .Values.flag }}y{{ end }}'\n  all: {{ toJson .Values.all | quote }}\n  list: '{{ toJson .Values.list }} {{ toJson .Values.limits }}'\n"
	repo := files{"c/values.yaml": "db: {size: 1, disk: 2}\ntag: x\nflag: false\nall: {}\nlist: []\nlimits: {cpu: 1}\n", "c/templates/a.yaml": settings("{{ .Release.Name }}", "x") + template}
	// Where the misreading breaks the render, the error names it.
	repo = merged(repo, valuesIn("broken", "c", "db:\n  size:3\n", false))
	want := scene{want: []string{"can't evaluate field size … broken-values.yaml:2: db … no plain space after the colon"}, not: []string{"hunter2"}}
	for name, c := range map[string]struct {
		values, rule string
		line         int
	}{
		"duplicate":        {"db: {size: 3}\ndb: {disk: 3}\n", "misread", 1},
		"documents":        {"tag: a\n---\nflag: true\n", "misread", 3},
		"last-line":        {"flag: true\ntag: " + strings.Repeat("a", 4091), "helm4", 2},
		"nbsp-indent":      {"db:\n\u00a0\u00a0size: 3\n", "misread", 2},
		"empty-parent":     {"db:\n", "misread", 1},
		"no-space":         {"limits:\n  cpu:3\n", "misread", 2},
		"nbsp-after-colon": {"limits:\n  cpu:\u00a03\n", "misread", 2},
		"unquoted-bang":    {"password: !hunter2\n", "misread", 1},
		"nbsp-after-false": {"flag: false\u00a0\n", "misread", 1},
		"curly-quotes":     {"tag: “a”\n", "misread", 1},
		"en-dashes":        {"list:\n  – a\n  – b\n", "misread", 1},
		"zero-width":       {"tag\u200b: a\n", "misread", 1},
		"inner-bom":        {"flag: true\nt\ufeffag: a\n", "misread", 2},
		"joined-bom":       {"flag: true\n\ufefftag: a\n", "misread", 2},
		"version":          {"tag: 1.10\n", "misread", 1},
		"octal":            {"tag: 010\n", "misread", 1},
		"hex":              {"tag: 0x1F\n", "misread", 1},
		"underscore":       {"tag: 1_000\n", "misread", 1},
		"exponent":         {"tag: 1e3\n", "misread", 1},
		"no":               {"tag: no\n", "misread", 1},
		"on-as-key":        {"all:\n  on: a\n", "misread", 2},
		"n-as-key":         {"all:\n  n: a\n", "misread", 2},
		"million":          {"db: {size: 1000000}\n", "misread", 1},
		"gibibyte":         {"db: {size: 1073741824}\n", "misread", 1},
		"rounded":          {"db: {size: 9007199254740993}\n", "misread", 1},
		"rounded-in-json":  {"all: {count: 9007199254740993}\n", "misread", 1},
		"late-merge":       {"all: &base {size: 2}\ndb:\n  size: 3\n  <<: *base\n", "misread", 3},
		"unknown-tag":      {"tag: !vault abc\n", "misread", 1},
	} {
		repo = merged(repo, valuesIn("t-"+name, "c", c.values, false))
		want.want = append(want.want, fmt.Sprintf("values/%s @t-%s-values.yaml:%d", c.rule, name, c.line))
	}
	want.expect(t, outline(scene{files: repo}.stage(t).run(t)))
}
