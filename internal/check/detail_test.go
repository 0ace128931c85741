package check_test

import (
	"fmt"
	"io/fs"
	"strings"
	"testing"

	"github.com/driftlens/driftlens/examples"
	"github.com/driftlens/driftlens/internal/check"
	"github.com/driftlens/driftlens/internal/detail"
	"github.com/driftlens/driftlens/internal/testenv"
	"github.com/driftlens/driftlens/report"
)

// detailScenes expects of the outline of each scene's detail, which must be the same on a second run.
func detailScenes(t *testing.T, scenes map[string]scene) {
	for name, s := range scenes {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			st := s.stage(t)
			result := st.run(t)
			d := examine(t, st.Options, result)
			if one, two := toJSON(t, d), toJSON(t, examine(t, st.Options, result)); one != two {
				t.Errorf("two runs differ:\n%s\n%s", one, two)
			}
			s.expect(t, detailOutline(result, d))
		})
	}
}

func detailOutline(r *report.Report, d *detail.Detail) string {
	var out strings.Builder
	numbered := func(name, text string) {
		for i, line := range strings.Split(text, "\n") {
			fmt.Fprintf(&out, "%s:%d %s\n", name, i+1, line)
		}
	}
	for _, f := range d.Files {
		fmt.Fprintf(&out, "%s editable=%t changed=%v withheld=%s\n", f.Name, f.Editable, f.Changed, f.Withheld)
		numbered(f.Name, f.Text)
	}
	for i, a := range d.Apps {
		for j, res := range a.Resources {
			for side, text := range map[string]*detail.Text{"head": res.Head, "base": res.Base, "live": res.Live, "synced": res.Synced} {
				if text != nil {
					numbered(side+" "+r.Apps[i].Resources[j].Name, text.YAML)
				}
			}
		}
		for _, ignored := range a.Ignored {
			fmt.Fprintf(&out, "ignored %s:%d-%d %s\n", d.Files[ignored.File].Name, ignored.From, ignored.To, ignored.Why)
		}
		for _, link := range a.Links {
			for _, field := range link.Fields {
				at := ""
				if head := a.Resources[field.Resource].Head; head != nil {
					at = strings.TrimSpace(linesOf(head, field.Path))
				}
				fmt.Fprintf(&out, "link %s:%d %s %s = %q\n", d.Files[link.File].Name, link.Line, r.Apps[i].Resources[field.Resource].Kind, field.Path, at)
			}
		}
		for _, restart := range a.Restarts {
			fmt.Fprintf(&out, "restart loop=%t %v %s rolls %v may %v\n", restart.Loop, restart.Causes, restart.Field, restart.Rolls, restart.MayRoll)
		}
		fmt.Fprintf(&out, "%s unlinked=%t timelines %v\n", r.Apps[i].Name, a.Unlinked, a.Timelines)
	}
	return out.String()
}

func chartApp(name, chart, options string) string {
	return argoApp(name, here+"path: "+chart+", helm: {"+options+"}")
}

func TestShownFilesHoldNoSecret(t *testing.T) {
	const switched = "{{ if .Values.backup.on1 }}{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {a: {{ .Values.backup.id }}}}{{ end }}"
	// web prints the value that only db, which no scene changes, puts into a Secret.
	shared := files{"v.yaml": "word: walrus\nmode: a\n", "c/templates/a.yaml": secretTemplate, "other/db.yaml": chartApp("db", "c", "valueFiles: [/v.yaml]"),
		"w/templates/a.yaml": settings("w", "{{ .Values.word }}"), "apps/web.yaml": chartApp("web", "w", "valueFiles: [/v.yaml]")}
	block := strings.Replace(argoApp("db", "X"), "{X}", strings.TrimSuffix(here, ", ")+"\n    path: c\n    helm:\n      values: |\n        word: WORD\n        size: 3", 1)
	inline := func(word string) files {
		return files{"apps/db.yaml": strings.Replace(block, "WORD", word, 1), "c/templates/a.yaml": secretTemplate}
	}
	scenes := map[string]scene{
		"a switched-off feature": {files: files{"app.yaml": chartApp("db", "c", "valueFiles: [v.yaml]"), "c/templates/s.yaml": switched, "c/templates/m.yaml": settings("m", "{{ .Values.mode }}"),
			"c/v.yaml": "mode: fast\nbackup:\n  on1: false\n  id: walrus\n"}, want: []string{"c/v.yaml:1 mode: fast", "c/v.yaml:4   id: stand-in-001", "c/v.yaml editable=true"}},
		"an overridden value and a comment": {files: files{"app.yaml": chartApp("db", "c", "valueFiles: [a.yaml, b.yaml]"), "c/templates/a.yaml": secretTemplate,
			"c/a.yaml": "word: walrus\n", "c/b.yaml": "word: ferret # it was walrus\n# password: walrus7\n"}, want: []string{"ignored c/a.yaml:1-1", "c/b.yaml:1 word: stand-in"}},
		"a Secret among unread values": {files: files{"app.yaml": chartApp("db", "c", "valueFiles: [v.yaml]"), "c/templates/m.yaml": settings("m", "x"),
			"c/v.yaml": "extra:\n- kind: Secret\n  data: {a: walrus}\n"}, want: []string{"c/v.yaml:3   data: {a: stand-in", "ignored c/v.yaml:1-3"}},
		"an app that the change leaves alone": {files: shared, change: files{"w/templates/b.yaml": settings("b", "x")}, want: []string{"v.yaml:2 mode: a", "head w: … mode: <masked>"}},
		"an app outside the folder":           {files: shared, prepare: func(_ *testing.T, _ *testenv.Repo, o *check.Options) { o.Path = "apps" }, want: []string{"v.yaml:2 mode: a"}},
		"an app that only the base has":       {files: shared, change: files{"other/db.yaml": deleted, "w/templates/b.yaml": settings("b", "x")}, prepare: only("web"), want: []string{"v.yaml:2 mode: a"}},
		"a reader that does not render": {files: merged(shared, files{"w/templates/a.yaml": settings("w", "x"), "c/templates/b.yaml": "{{ fail `no` }}"}), prepare: only("web"),
			want: []string{"v.yaml editable=false … app db may read it"}},
		"another repository": {files: files{"c/templates/a.yaml": secretTemplate, "app.yaml": argoApp("db", here+"path: c, helm: {valueFiles: [$v/v.yaml]}", "repoURL: "+otherURL+", ref: v")},
			other: files{"v.yaml": "word: walrus\n"}, want: []string{"v.yaml editable=false", "v.yaml:1 word: stand-in"}},
		"inline values":        {files: inline("walrus"), want: []string{"apps/db.yaml editable=true", "word: stand-in", "size: 3"}},
		"a short inline value": {files: inline("wal"), want: []string{"apps/db.yaml editable=false … too short"}, not: []string{"word: wal"}},
		"an untouched child": {files: merged(inline("walrus"), files{"root.yaml": argoApp("root", here+"path: apps")}), change: files{"apps/m.yaml": settings("m", "x")},
			want: []string{"head db: … values: <masked>"}},
		"a Secret among manifests": {files: files{"app.yaml": argoApp("db", here+"path: k"), "k/all.yaml": settings("m", "a")},
			change: files{"k/all.yaml": settings("m", "b") + "  copy: walrus\n---\napiVersion: v1\nkind: Secret\nmetadata: {name: s}\nstringData: {a: walrus}\ndata: {b: ZmVycmV0}\n"},
			want:   []string{"k/all.yaml:5   mode: b", "k/all.yaml editable=false changed=[5 6 7"}, not: []string{"ZmVycmV0"}},
		"a file that is a Secret's data": {files: files{"app.yaml": argoApp("db", here+"path: k"), "k/kustomization.yaml": "secretGenerator: [{name: s, files: [a.yaml]}]", "k/a.yaml": "a: ferret\n"},
			change: files{"k/a.yaml": "a: walrus\n"}},
		"a large file": {files: files{"app.yaml": chartApp("db", "c", "valueFiles: [v.yaml]"), "c/templates/m.yaml": settings("m", "x"), "c/v.yaml": strings.Repeat("# walrus\n", 60000)},
			want: []string{"larger than 512 KiB"}},
	}
	for name, s := range scenes {
		s.not = append(s.not, "walrus", "ferret")
		scenes[name] = s
	}
	detailScenes(t, scenes)
}

func TestDetail(t *testing.T) {
	web := strings.NewReplacer("replicas: 1", "replicas: {{ .Values.size }}", "metadata: {labels: {app: web}}", "metadata: {labels: {app: web}, annotations: {sum: {{ sha1sum .Values.mode }}}}").
		Replace(deployment("web", "web:{{ .Values.tag }}"))
	chart := files{"app.yaml": chartApp("web", "c", "valueFiles: [v.yaml]"), "c/templates/web.yaml": web, "c/templates/m.yaml": "{{ if .Values.extra }}" + settings("m", "{{ .Values.mode }}") + "{{ end }}",
		"c/v.yaml": "size: 2\ntag: a\nmode: slow\nextra: true\nunknown:\n  list:\n  - 1\n"}
	pod := func(containers string) files {
		return files{"app.yaml": argoApp("web", here+"path: k"), "k/web.yaml": strings.Replace(deployment("web", "x"), "- name: main\n        image: x", strings.ReplaceAll(containers, "\n", "\n      "), 1)}
	}
	many := files{"c/templates/m.yaml": settings("{{ .Release.Name }}", "{{ .Values.mode }}"), "v.yaml": "mode: a\n", "typo.yaml": "mood: b\n", "apps/z.yaml": chartApp("z", "c", "valueFiles: [/v.yaml, /typo.yaml]")}
	for i := range 30 {
		many[fmt.Sprintf("apps/a%02d.yaml", i)] = chartApp(fmt.Sprintf("a%02d", i), "c", "valueFiles: [/v.yaml]")
	}
	detailScenes(t, map[string]scene{
		"links and restarts": {files: chart, change: files{"c/v.yaml": strings.Replace(chart["c/v.yaml"], "tag: a", "tag: b", 1)}, want: []string{
			"c/v.yaml editable=true changed=[2]", "ignored c/v.yaml:5-7", `link c/v.yaml:1 Deployment spec.replicas = "replicas: 2"`, `link c/v.yaml:2 … [name=main].image = "- image: web:b"`,
			"link c/v.yaml:3 ConfigMap data.mode", "link c/v.yaml:3 Deployment spec.template.metadata.annotations.sum", "link c/v.yaml:4 ConfigMap  =",
			"restart loop=false [{tag value c/v.yaml  2 tag: b}] … .image rolls [{Deployment web shop 2 }]"}, not: []string{"link c/v.yaml:2 … sum", "link c/v.yaml:5"}},
		"the budget goes to findings first": {files: many, want: []string{"z unlinked=false", "a00 unlinked=false", "a29 unlinked=true"}},
		"a changed secret": {files: files{"app.yaml": chartApp("db", "c", "valueFiles: [v.yaml]"), "c/templates/a.yaml": secretTemplate, "c/v.yaml": "word: walrus"},
			change: files{"c/v.yaml": "word: ferret"}, want: []string{"base db: … a: <masked>$", "head db: … a: <masked, changed>$"}},
		"items that come, go and move": {
			files:  pod("- {name: a, image: a, args: [u, v, w], resources: {limits: {cpu: 1000m}}}\n- {name: b, image: b, env: [{name: X, value: x}]}\n- {name: c, image: c}"),
			change: pod("- {name: d, image: d}\n- {name: b, image: b, args: [z], env: []}\n- {name: a, image: a, args: [u, s, t, v, w], resources: {limits: {cpu: 1}}}"),
			want:   []string{"base web: … name: c", "head web: … name: d"}, not: []string{"1000m", "head web: … name: c"}},
		"another app's object": {files: files{"app.yaml": argoApp("db", here+"path: k"), "k/a.yaml": settings("a", "x")},
			live: liveSettings("other", "a", `{"mode":"z"}`, `{"mode":"z"}`), want: []string{"head a:"}, not: []string{"live a:", "synced a:"}},
	})
}

func TestDetailOfAnOperator(t *testing.T) {
	all := files{}
	if err := fs.WalkDir(examples.Files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := examples.Files.ReadFile(name)
		all[strings.TrimPrefix(name, examples.Repo+"/")] = string(data)
		return err
	}); err != nil {
		t.Fatal(err)
	}
	snapshot := all[examples.Snapshot]
	delete(all, examples.Snapshot)
	const values = "values/psmdb-db.yaml"
	detailScenes(t, map[string]scene{
		"a loop": {files: all, live: snapshot, want: []string{"ignored " + values + ":10-12", "live psmdb-operator: … value: DEBUG", "synced psmdb-operator: … value: ERROR",
			"restart loop=true … spec.tls.issuerConf rolls … psmdb-db-cfg … psmdb-db-mongos … psmdb-db-rs0", "timelines … psmdb-db-rs0 … ssl-hash … [<hash 1> <hash 2> <hash 3>"}},
		"a field of one replica set": {files: all, change: files{values: strings.Replace(all[values], "resouces", "resources", 1)},
			want: []string{"restart loop=false … memory: 4Gi … resources.limits.memory rolls [{StatefulSet psmdb-db-rs0 mongodb 3 the primary steps down}] may []"}},
	})
}
