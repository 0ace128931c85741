package main

import (
	"fmt"
	"maps"
	"path/filepath"
	"testing"

	"github.com/driftlens/driftlens/internal/testenv"
)

const webDeployment = `apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
        - name: web
          image: {{ .Values.image }}
`

// Values for the web chart, by the worst finding that they give.
const (
	soundValues   = "replicas: 2\n"
	warningValues = "replicas: 2\nimgae: web:2\n"
	errorValues   = "image: web:2\nreplicas: -1\n"
)

// webChart is a chart of one Deployment, in a folder.
func webChart(folder string) testenv.Files {
	return testenv.Files{
		folder + "/Chart.yaml":                "apiVersion: v2\nname: web\nversion: 1.0.0\n",
		folder + "/values.yaml":               "replicas: 1\nimage: web:1\n",
		folder + "/templates/deployment.yaml": webDeployment,
	}
}

// packWebChart returns the path of the web chart's archive, which is alone in its folder.
func packWebChart(t *testing.T) string {
	t.Helper()
	dir, out := t.TempDir(), t.TempDir()
	testenv.Write(t, dir, webChart("web"))
	testenv.Run(t, dir, "", "helm", "package", "web", "--destination", out)
	return filepath.Join(out, "web-1.0.0.tgz")
}

// applicationYAML is an Application whose "source" or "sources" starts on line 6.
func applicationYAML(name, sources string) string {
	return fmt.Sprintf(`apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: %[1]s, namespace: argocd}
spec:
  destination: {server: "https://kubernetes.default.svc", namespace: %[1]s}
  %[2]s
`, name, sources)
}

// webApp is an Application with its own copy of the web chart, and a values file.
func webApp(name, values string) testenv.Files {
	source := fmt.Sprintf("source: {repoURL: %q, path: charts/%s, helm: {valueFiles: [/values/%[2]s.yaml]}}", testenv.Origin, name)
	return mergeFiles(webChart("charts/"+name), testenv.Files{
		"apps/" + name + ".yaml":   applicationYAML(name, source),
		"values/" + name + ".yaml": values,
	})
}

// packagedWebApp is an Application that takes the web chart from one repository, and values/NAME.yaml from another.
func packagedWebApp(name, chartRepo, version, valuesRepo string) testenv.Files {
	return testenv.Files{"apps/" + name + ".yaml": applicationYAML(name, fmt.Sprintf(`sources:
    - {repoURL: %q, chart: web, targetRevision: %q, helm: {valueFiles: [$values/values/%s.yaml]}}
    - {repoURL: %q, targetRevision: main, ref: values}`, chartRepo, version, name, valuesRepo))}
}

// mergeFiles lets later files replace earlier ones.
func mergeFiles(sets ...testenv.Files) testenv.Files {
	all := testenv.Files{}
	for _, files := range sets {
		maps.Copy(all, files)
	}
	return all
}
