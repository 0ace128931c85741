//go:build unix

package bench

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/testenv"
	"github.com/driftlens/driftlens/report"
)

// world is a cluster in which the base of every generated repository is synced.
type world struct {
	program, charts, kubectlCache string
	cluster                       *testenv.Cluster
}

const chartVersion = "1.22.0"

func newWorld(b testing.TB, apps int) *world {
	w := &world{program: program(b), charts: charts(b), kubectlCache: b.TempDir(), cluster: testenv.StartCluster(b)}
	_, operator := run(b, w.charts, nil, "helm", "template", "psmdb-operator", "psmdb-operator", "--include-crds", "--namespace", "default")
	w.cluster.Kubectl(b, string(operator), "apply", "--server-side", "-f", "-")
	testenv.Eventually(func() bool {
		return strings.Contains(w.cluster.Kubectl(b, "", "api-resources"), "perconaservermongodbs ")
	})

	var objects strings.Builder
	for i := range apps {
		fmt.Fprintf(&objects, "{apiVersion: v1, kind: Namespace, metadata: {name: %s}}\n---\n", name(i))
	}
	_, rendered := run(b, w.repo(b, apps, 0).Dir, nil, w.program, "render")
	for _, doc := range object.Documents(rendered) {
		if o, _ := doc.Decode(); o != nil {
			key := o.Key()
			id := fmt.Sprintf("%s:%s/%s:%[1]s/%[4]s", key.Namespace, key.Group, key.Kind, key.Name)
			objects.WriteString(object.Text(o.With(id, "metadata", "annotations", object.TrackingID)) + "\n---\n")
		}
	}
	w.cluster.Kubectl(b, objects.String(), "apply", "--server-side", "--field-manager=argocd-controller", "--validate=false", "-f", "-")
	return w
}

// charts returns a folder with psmdb-db and psmdb-operator: Percona's where they are at hand, else the demo's.
func charts(b testing.TB) string {
	clone := os.Getenv("PERCONA_CHARTS")
	if clone == "" {
		b.Log("THE REAL PERCONA CHARTS ARE NOT MEASURED: PERCONA_CHARTS is not set, so the demo's much smaller ones stand in")
		dir, _ := filepath.Abs("../../examples/demo/charts")
		return dir
	}
	dir := b.TempDir()
	for _, chart := range []string{"psmdb-db", "psmdb-operator"} {
		archive := testenv.Run(b, clone, "", "git", "archive", "--prefix="+chart+"/", "refs/tags/"+chart+"-"+chartVersion+":charts/"+chart)
		testenv.Run(b, dir, archive, "tar", "-xf", "-")
	}
	return dir
}

func name(i int) string { return fmt.Sprintf("db-%04d", i) }

const application = `apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: %[1]s, namespace: argocd}
spec:
  project: default
  destination: {server: "https://kubernetes.default.svc", namespace: %[1]s}
  syncPolicy: {syncOptions: [ServerSideApply=true]}
  source:
    repoURL: ` + testenv.Origin + `
    targetRevision: HEAD
    path: charts/psmdb-db
    helm: {valueFiles: [../../values/%[1]s.yaml]}
`

// values returns 26 values, which no two apps share as a whole. The change restarts pods, and keeps more backups.
func values(i int, changed bool) string {
	memory, keep := 2048+i, 3
	if changed {
		memory, keep = memory+512, 7
	}
	return fmt.Sprintf(`nameOverride: %[1]s
secrets:
  users: %[1]s-users
replsets:
  rs0:
    size: 3
    labels: {team: team-%[2]d}
    resources:
      limits: {cpu: %[3]dm, memory: %[4]dMi}
      requests: {cpu: %[5]dm, memory: 1Gi}
    volumeSpec:
      pvc:
        storageClassName: fast
        resources: {requests: {storage: %[6]dGi}}
sharding:
  enabled: true
  mongos:
    size: %[7]d
    resources: {limits: {memory: %[8]dMi}}
backup:
  enabled: true
  storages:
    main:
      type: s3
      s3: {bucket: backups-%[1]s, region: eu-west-1, prefix: %[1]s, credentialsSecret: %[1]s-s3}
  tasks:
    - {name: daily, enabled: true, schedule: "%[9]d 2 * * *", keep: %[10]d, storageName: main, compressionType: gzip}
`, name(i), i%17, 1001+i, memory, 301+i%500, 10+i%90, 2+i%2, 1025+i%1000, i%60, keep)
}

// repo returns a repository of so many apps, on a branch that changes the first few of them.
func (w *world) repo(b testing.TB, apps, changed int) *testenv.Repo {
	base, head := testenv.Files{}, testenv.Files{}
	for i := range apps {
		file := "values/" + name(i) + ".yaml"
		base["apps/"+name(i)+".yaml"], base[file], head[file] = fmt.Sprintf(application, name(i)), values(i, false), values(i, i < changed)
	}
	repo := testenv.NewRepo(b, testenv.Files{"README.md": "Databases.\n"})
	if err := os.CopyFS(filepath.Join(repo.Dir, "charts/psmdb-db"), os.DirFS(filepath.Join(w.charts, "psmdb-db"))); err != nil {
		b.Fatal(err)
	}
	repo.Commit(base)
	if changed > 0 {
		repo.Git("checkout", "-b", "change")
		repo.Commit(head)
	}
	return repo
}

// check fails unless every changed app was compared with the cluster, and its change traced to a line.
func (w *world) check(b testing.TB, repo *testenv.Repo, changed int, cache string) usage {
	used, out := w.measure(b, repo.Dir, cache, "check", "--base", "main", "--live", "cluster", "--kubeconfig", w.cluster.Kubeconfig, "-o", "json")
	result, err := report.Read(bytes.NewReader(out))
	if err != nil || len(result.Apps) != changed {
		b.Fatalf("%v: %.2000s", err, out)
	}
	for _, a := range result.Apps {
		if len(a.Restarts) == 0 || !slices.ContainsFunc(a.Resources, func(r report.Resource) bool {
			return r.Live != nil && r.Change != nil && !slices.ContainsFunc(r.Change.Fields, func(f report.Field) bool { return len(f.Causes) == 0 || f.Causes[0].Line == 0 })
		}) {
			b.Fatalf("not fully checked: %+v", a)
		}
	}
	return used
}

// pipeline is what people do without driftlens, with one job for each core.
func (w *world) pipeline(b testing.TB, repo *testenv.Repo, apps int) usage {
	const script = `helm template $1 charts/psmdb-db -n $1 -f values/$1.yaml |
		kubectl diff --server-side --force-conflicts --field-manager=argocd-controller -n $1 -f -`
	var jobs errgroup.Group
	var differing atomic.Int32
	jobs.SetLimit(runtime.NumCPU())
	began := time.Now()
	for i := range apps {
		jobs.Go(func() error {
			_, out := run(b, repo.Dir, []string{"KUBECONFIG=" + w.cluster.Kubeconfig, "KUBECACHEDIR=" + w.kubectlCache}, "sh", "-c", script, "sh", name(i))
			if bytes.Contains(out, []byte("keep: 7")) {
				differing.Add(1)
			}
			return nil
		})
	}
	if _ = jobs.Wait(); int(differing.Load()) != apps {
		b.Fatalf("the pipeline saw the change in %d of %d apps", differing.Load(), apps)
	}
	return usage{wall: time.Since(began)}
}
