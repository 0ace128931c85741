package main

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/driftlens/driftlens/internal/check"
	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/testenv"
	"github.com/driftlens/driftlens/report"
)

// ownPostgresValues turn on all that the service's chart has.
const ownPostgresValues = `
replicas: 3
postgresql: {existingSecret: database}
existingSecrets: [driftlens, forge]
files: {known_hosts: "# none\n"}
env:
  - {name: CHAT_URL, valueFrom: {secretKeyRef: {name: chat, key: url}}}
config:
  allowRepos: ["http://peer.example.com/platform/*"]
  credentials:
    - {url: "ssh://git@peer.example.com/", sshKeyFile: /etc/secrets/forge/key, knownHostsFile: known_hosts}
  queue: {limit: 2000000, workers: 2}
  oidc:
    issuer: https://peer.example.com
    clientID: driftlens
    clientSecretFile: /etc/secrets/driftlens/oidc
    allow: {domains: [example.com]}
  forges:
    - name: gitea
      kind: gitea
      url: http://peer.example.com
      tokenFile: /etc/secrets/forge/token
      webhookSecretFile: /etc/secrets/forge/webhook
      projects: [{name: platform/*}]
  watches:
    - {name: prod, repo: "http://peer.example.com/platform/gitops.git", cluster: in-cluster, every: 10m, notify: [{kind: slack, urlEnv: CHAT_URL}]}
ingress: {enabled: true, host: driftlens.example.com, className: nginx, tlsSecret: tls}
serviceMonitor: {enabled: true, existingSecret: metrics, labels: {release: prometheus}}
rbac:
  readSecretsIn: [default]
  extraRules: [{apiGroups: [example.com], resources: ["*"]}]
image: {repository: team/driftlens, tag: "1", pullSecrets: [pull]}
podLabels: {team: platform}
podAnnotations: {example.com/owner: platform}
nodeSelector: {kubernetes.io/os: linux}
tolerations: [{key: tools, operator: Exists}]
`

// ownChart is the objects of the service's chart, by kind.
type ownChart map[string]object.Object

func renderOwnChart(t *testing.T, values string) ownChart {
	t.Helper()
	text := testenv.Run(t, "", values, "helm", "template", "driftlens", projectPath(t, "deploy/chart"), "-n", "tools", "-f", "-")
	chart := ownChart{}
	for _, document := range object.Documents([]byte(text)) {
		var o object.Object
		if err := yaml.UnmarshalStrict(document.Text, &o); err != nil {
			t.Fatalf("%v in:\n%s", err, document.Text)
		}
		chart[o.Kind()] = o
	}
	return chart
}

func (c ownChart) pod() object.Object { return c["Deployment"].Map("spec", "template") }

func (c ownChart) container() object.Object { return c.pod().Maps("spec", "containers")[0] }

func TestOwnChartPassesTheCheck(t *testing.T) {
	t.Parallel()
	for name, values := range map[string]string{"sqlite": "", "postgresql": ownPostgresValues} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			testenv.Write(t, dir, testenv.Files{"values.yaml": values})
			run := driftlens(t, dir, "check", "--chart", projectPath(t, "deploy/chart"), "-f", "values.yaml", "--fail-on", "warning", "-o", "json")
			app := run.wantExit(0).report().Apps[0]
			if len(app.Resources) < 7 || slices.ContainsFunc(app.Findings, func(f report.Finding) bool { return f.Severity != report.Info }) {
				t.Errorf("want the whole chart and no warning from %s", run)
			}
			testenv.Run(t, dir, "", "helm", "lint", "--strict", projectPath(t, "deploy/chart"), "-f", "values.yaml")
		})
	}
}

func TestOwnChartFollowsItsValues(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, values, strategy string
		has, lacks             []string
		token                  bool
	}{
		{"sqlite", "", "Recreate", []string{"PersistentVolumeClaim", "ClusterRole"}, []string{"PodDisruptionBudget", "Ingress", "ServiceMonitor", "Role", "Secret"}, true},
		{"postgresql", ownPostgresValues, "RollingUpdate", []string{"PodDisruptionBudget", "Ingress", "ServiceMonitor", "Role"}, []string{"PersistentVolumeClaim", "Secret"}, true},
		{"own claim and account", "{persistence: {existingClaim: old}, serviceAccount: {create: false, name: old}}", "Recreate", []string{"ClusterRoleBinding"}, []string{"PersistentVolumeClaim", "ServiceAccount"}, true},
		{"no cluster", "config: {clusters: []}", "Recreate", nil, []string{"ClusterRole", "ClusterRoleBinding"}, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			chart := renderOwnChart(t, c.values)
			for _, kind := range slices.Concat(c.has, c.lacks) {
				if want := slices.Contains(c.has, kind); (chart[kind] != nil) != want {
					t.Errorf("%s rendered: %t, want %t", kind, !want, want)
				}
			}
			if got := chart["Deployment"].Str("spec", "strategy", "type"); got != c.strategy {
				t.Errorf("the strategy is %s, want %s", got, c.strategy)
			}
			if got := chart.pod().Bool("spec", "automountServiceAccountToken"); got != c.token {
				t.Errorf("the account's token is mounted: %t, want %t", got, c.token)
			}
			if !chart.container().Bool("securityContext", "readOnlyRootFilesystem") {
				t.Error("the root file system can be written")
			}
			wantText(t, chart["ConfigMap"].Str("data", "config.yaml"), "keepReports: 2160h")
		})
	}
}

func TestOwnChartRestartsForItsConfigurationAlone(t *testing.T) {
	t.Parallel()
	before := renderOwnChart(t, "").pod()
	for values, restarts := range map[string]bool{"config: {keepReports: 24h}": true, "files: {ca.pem: text}": true, "service: {port: 8080}": false} {
		if got := !object.Equal(before, renderOwnChart(t, values).pod()); got != restarts {
			t.Errorf("%s restarts the pod: %t, want %t", values, got, restarts)
		}
	}
}

func TestOwnChartHasMemoryForItsRenders(t *testing.T) {
	t.Parallel()
	for values, want := range map[string]string{
		"":                                   fmt.Sprintf("%dMi", 1024+2*check.DefaultRenderMemory>>20),
		"renderProcesses: 4":                 fmt.Sprintf("%dMi", 1024+4*check.DefaultRenderMemory>>20),
		"resources: {limits: {memory: 8Gi}}": "8Gi",
	} {
		if got := renderOwnChart(t, values).container().Str("resources", "limits", "memory"); got != want {
			t.Errorf("with %q the limit is %s, want %s", values, got, want)
		}
	}
}

func TestOwnChartRefusesWhatCannotWork(t *testing.T) {
	t.Parallel()
	for values, want := range map[string]string{
		"config: {tokens: []}":               "set config.tokens or config.oidc",
		"replicas: 2":                        "SQLite serves one replica",
		"ingress: {enabled: true}":           "needs ingress.host",
		"config: {oidc: {clientID: a}}":      "set config.publicURL",
		"serviceMonitor: {enabled: true}":    "/metrics needs a token",
		"serviceAccount: {create: false}":    "serviceAccount.name must name",
		"files: {config.yaml: text}":         "files cannot hold config.yaml",
		"existingSecrets: [other]":           "add driftlens to existingSecrets",
		"config: {forges: [{tokenEnv: GH}]}": "$GH: add it to env",
		"replicaCount: 2":                    "replicaCount",
		"terminationGracePeriodSeconds: 10":  "terminationGracePeriodSeconds",
		"config: {tokens: [{value: text}]}":  "tokens",

		"config: {forges: [{app: {privateKeyEnv: KEY}}]}":                             "$KEY: add it to env",
		"{config: {tokens: [{env: T}]}, env: [{name: T, value: text}]}":               "$T: add it to env, with valueFrom",
		`rbac: {extraRules: [{apiGroups: ["*"], resources: ["*"]}]}`:                  "covers Secrets",
		`rbac: {extraRules: [{apiGroups: [apps], resources: ["*"], verbs: [patch]}]}`: "verbs",
	} {
		cmd := exec.CommandContext(t.Context(), testenv.Program(t, "helm"), "template", projectPath(t, "deploy/chart"), "-f", "-")
		cmd.Stdin = strings.NewReader(values)
		if out, err := cmd.CombinedOutput(); err == nil || !strings.Contains(string(out), want) {
			t.Errorf("%s: want an error with %q, got %v:\n%s", values, want, err, out)
		}
	}
}
