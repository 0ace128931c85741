package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/testenv"
	"github.com/driftlens/driftlens/report"
)

// pluginApp is the Application orders, whose parameters start on line 12 of app.yaml, indented by six.
func pluginApp(dir, parameters string) testenv.Files {
	source := fmt.Sprintf("source:\n    repoURL: %s\n    path: %s\n    plugin:\n      name: driftlens\n      parameters:\n      %s", testenv.Origin, dir,
		strings.ReplaceAll(parameters, "\n", "\n      "))
	return testenv.Files{"app.yaml": strings.Replace(applicationYAML("orders", source), "namespace: orders", "namespace: shop", 1)}
}

func (p pluginParams) list() string {
	return strings.TrimPrefix(p.variable(), "ARGOCD_APP_PARAMETERS=")
}

func TestRenderAgreesWithThePlugin(t *testing.T) {
	t.Parallel()
	server := serveWebChart(t)
	files := mergeFiles(webChart("web"), testenv.Files{
		"web/templates/all.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: all}\ndata: {a: {{ list .Release.Namespace .Values | toJson | quote }}}\n",
		"web/own.yaml":           "replicas: 7\n", "env/own.yaml": soundValues, "env/$a.yaml": "a: file\nb: file\n", "top.yaml": "image: web:9\n",
		"plain/a.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n", "plain/.driftlens.yaml": "rules: {values/unread: info}\n",
		"overlay/kustomization.yaml": "configMapGenerator: [{name: a, literals: [a=b]}]\n",
	})
	for _, c := range []struct {
		dir    string
		params pluginParams
	}{
		{"web", nil}, {"plain", pluginParams{"failOn": "error"}}, {"overlay", nil},
		{"env", pluginParams{"chart": "../web", "valueFiles": []string{"own.yaml", "./$a.yaml", "/t*.yaml"}, "values": "b: inline\nc: inline\n",
			"set": map[string]string{"c": "$ARGOCD_APP_NAME,$$"}, "releaseName": "other"}},
		{"env", pluginParams{"repo": server.URL, "chart": "web", "version": "1.0.0", "valueFiles": []string{"own.yaml"}}},
	} {
		repo := testenv.NewRepo(t, mergeFiles(files, pluginApp(c.dir, "  "+c.params.list())))
		// Argo CD gives the objects their namespace after the plugin has run.
		var want string
		for _, o := range streamObjects(t, runPlugin(t, repo.Dir, c.dir, c.params).wantExit(0).stdout) {
			want += "---\n" + object.YAML(o.With("shop", "metadata", "namespace"))
		}
		wantSameObjects(t, driftlens(t, repo.Dir, "render"), want)
	}
}

func TestPluginSourceIsTracedAndFixed(t *testing.T) {
	t.Parallel()
	const chart = "- {name: chart, string: /web}\n"
	for name, c := range map[string]struct {
		parameters, file string
		line             int
	}{
		"a values file": {"- {name: valueFiles, array: [own.yaml]}", "env/own.yaml", 2},
		"values":        {"- name: values\n  string: |\n    replicas: 2\n    imgae: web:2", "app.yaml", 16},
		"set":           {"- name: set\n  map:\n    replicas: '2'\n    imgae: web:2", "app.yaml", 16},
		"set in a line": {"- {name: set, map: {imgae: 'web:2', replicas: '2'}}", "app.yaml", 13},
		"an override":   {"- {name: report, string: 'false'}", "env/.argocd-source.yaml", 6},
	} {
		t.Run(name, func(t *testing.T) {
			files := mergeFiles(webChart("web"), pluginApp("env", chart+c.parameters), testenv.Files{"env/own.yaml": warningValues})
			if files[c.file] == "" {
				files[c.file] = "plugin:\n  parameters:\n  " + chart + "  - name: set\n    map:\n      imgae: web:2\n"
			}
			repo := testenv.NewRepo(t, files)
			out := driftlens(t, repo.Dir, "check", "-o", "json")
			if causes := out.finding("orders", report.IgnoredValue).Causes; len(causes) == 0 || causes[0].File != c.file || causes[0].Line != c.line {
				t.Errorf("want %s:%d as the cause in %s", c.file, c.line, out)
			}
			driftlens(t, repo.Dir, "fix", "--write").wantExit(0)
			wantFile(t, repo.Dir, c.file, strings.Replace(files[c.file], "imgae", "image", 1))
		})
	}
}

func TestFixAddsAValueToAPluginSource(t *testing.T) {
	t.Parallel()
	chart := mergeFiles(webChart("web"), testenv.Files{
		"web/values.yaml":       "replicas: 1\nimage: web:1\nupgrade: {apply: latest}\n",
		"web/templates/db.yaml": "apiVersion: psmdb.percona.com/v1\nkind: PerconaServerMongoDB\nmetadata: {name: a}\nspec:\n  crVersion: 1.16.1\n  image: mongo:7\n  upgradeOptions: {apply: {{ .Values.upgrade.apply }}, schedule: 0 2 * * *}\n",
	})
	for _, parameters := range []string{"- {name: releaseName, string: a}", "- name: values\n  string: |\n    replicas: 2"} {
		repo := testenv.NewRepo(t, mergeFiles(chart, pluginApp("web", parameters)))
		out := driftlens(t, repo.Dir, "fix", "--write")
		wantText(t, out.stdout, "Wrote app.yaml")
		fixed, _ := os.ReadFile(filepath.Join(repo.Dir, "app.yaml"))
		wantText(t, string(fixed), "name: values", "apply: disabled")
	}
}

func TestBaseSelectsAPluginSource(t *testing.T) {
	t.Parallel()
	pulled := fmt.Sprintf("- {name: repo, string: %q}\n- {name: chart, string: web}\n- {name: version, string: 1.0.0}\n", serveWebChart(t).URL)
	const folder, values = "- {name: chart, string: /web}\n", "- {name: valueFiles, array: [/top.yaml]}\n"
	for name, c := range map[string]struct {
		parameters string
		change     testenv.Files
		want       string
	}{
		"a pulled chart's values": {pulled + values, testenv.Files{"top.yaml": "replicas: 3\n"}, "top.yaml:1"},
		"a template":              {folder, testenv.Files{"web/templates/deployment.yaml": webDeployment + "          tty: true\n"}, "web/templates/deployment.yaml:16"},
		"a parameter":             {folder, pluginApp("env", folder+"- {name: set, map: {replicas: '3'}}"), "app.yaml:13"},
		"the release's name":      {folder + "- {name: releaseName, string: a}", pluginApp("env", folder+"- {name: releaseName, string: b}"), "app.yaml:13"},
		"a file it does not read": {pulled + values, testenv.Files{"env/notes.txt": "b"}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			repo := testenv.NewRepo(t, mergeFiles(webChart("web"), pluginApp("env", c.parameters), testenv.Files{"top.yaml": soundValues, "env/notes.txt": "a"}))
			repo.Git("checkout", "-b", "change")
			repo.Commit(c.change)
			out, places := driftlens(t, repo.Dir, "check", "--base", "main", "-o", "json"), ""
			for _, app := range out.report().Apps {
				for _, resource := range app.Resources {
					if resource.Change == nil {
						continue
					}
					causes := resource.Change.Causes
					for _, field := range resource.Change.Fields {
						causes = append(causes, field.Causes...)
					}
					for _, cause := range causes {
						places += fmt.Sprintf("%s:%d ", cause.File, cause.Line)
					}
				}
			}
			if !strings.Contains(places, c.want) || c.want == "" && len(out.report().Apps) > 0 {
				t.Errorf("want the cause %q in %s", c.want, out)
			}
		})
	}
}

func TestWhatFailsThePluginIsTheAppsError(t *testing.T) {
	t.Parallel()
	files := mergeFiles(webChart("web"), testenv.Files{"empty/README.md": "a", "web/sops.yaml": "image: ENC[x]\nsops:\n  mac: x\n"})
	for _, c := range []struct{ dir, parameters, want string }{
		{"web", "- {name: report, string: 'true'}\n- {name: failon, string: error}", `app.yaml:13: there is no parameter "failon"`},
		{"web", "- {name: releaseName, string: 1.10}", "app.yaml:12: parameter releaseName must be given as `string:`"},
		{"web", "- name: valueFiles\n  array:\n  - values.yaml\n  - absent.yaml", "app.yaml:15: values file web/absent.yaml does not exist"},
		{"web", "- {name: valueFiles, array: [sops.yaml]}", "SOPS"},
		{"empty", "- {name: failOn, string: never}", "no object"},
	} {
		repo := testenv.NewRepo(t, mergeFiles(files, pluginApp(c.dir, c.parameters)))
		wantText(t, driftlens(t, repo.Dir, "check", "-o", "json").wantExit(2).app("orders").Error, c.want)
	}
}

func TestThePluginsReportIsNoDrift(t *testing.T) {
	t.Parallel()
	files := mergeFiles(webChart("web"), testenv.Files{"web/templates/secret.yaml": "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\n"})
	p := asSidecar(t, pluginCopy(t, files), "web", pluginParams{"report": "true"})
	p.env = append(p.env, "ARGOCD_APP_NAME=orders")
	var live string
	for _, o := range streamObjects(t, p.run("cmp", "generate").wantExit(0).stdout) {
		if id := "orders:/ConfigMap:shop/" + o.Name(); o.Kind() == "ConfigMap" {
			live += "---\n" + object.YAML(o.With(id, "metadata", "annotations", object.TrackingID))
		}
	}
	state := t.TempDir()
	testenv.Write(t, state, testenv.Files{"live.yaml": live})
	for setting, listed := range map[string]bool{"true": false, "false": true} {
		repo := testenv.NewRepo(t, mergeFiles(files, pluginApp("web", "- {name: report, string: '"+setting+"'}")))
		if out := driftlens(t, repo.Dir, "check", "--live", filepath.Join(state, "live.yaml"), "-o", "json"); out.app("orders").Error != "" || strings.Contains(out.stdout, "orders-driftlens") != listed {
			t.Errorf("with report: %s, got %s", setting, out)
		}
	}
}

func TestAPluginSourcesSecretsAreMasked(t *testing.T) {
	t.Parallel()
	root := testenv.Files{
		"root/root.yaml":            applicationYAML("root", fmt.Sprintf("source: {repoURL: %q, path: .}", testenv.Origin)),
		"web/templates/secret.yaml": "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\nstringData: {a: {{ .Values.word | quote }}}\n",
	}
	for _, parameters := range []string{"- {name: set, map: {word: SECRET, imgae: a}}", "- name: values\n  string: |\n    word: SECRET\n    imgae: a"} {
		repo := testenv.NewRepo(t, mergeFiles(webChart("web"), root, pluginApp("web", strings.Replace(parameters, "SECRET", "old$hunter", 1))))
		repo.Git("checkout", "-b", "change")
		repo.Commit(pluginApp("web", strings.Replace(parameters, "SECRET", "new$hunter", 1)))
		out := driftlens(t, repo.Dir, "check", "--base", "main", "-o", "json")
		if out.app("root").Error+out.app("orders").Error != "" || strings.Contains(out.stdout, "hunter") {
			t.Errorf("want no error or secret in %s", out)
		}
	}
}
