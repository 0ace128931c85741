package diff_test

import (
	"path/filepath"
	"testing"

	"github.com/driftlens/driftlens/diff"
	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/testenv"
)

// percona renders a released Percona chart with the real Helm.
func percona(t testing.TB, chart, version string) []object.Object {
	dir := t.TempDir()
	archive := filepath.Join(dir, "chart.tar")
	testenv.Run(t, testenv.PerconaCharts(t), "", "git", "archive", "-o", archive, chart+"-"+version, "charts/"+chart)
	testenv.Run(t, dir, "", "tar", "-xf", archive)
	// With none of these set, psmdb-db renders nulls that server-side apply refuses.
	const values = `backup: {storages: {s3: {type: s3, s3: {bucket: b}}}, tasks: [{name: daily, enabled: true, schedule: "0 0 * * *", storageName: s3}]}`
	objects := parseAll(testenv.Run(t, dir, values, "helm", "template", "shop", "charts/"+chart, "--include-crds", "--namespace", "default", "-f", "-"))
	for i, o := range objects {
		if !o.Key().GroupKind().ClusterScoped() {
			objects[i] = o.With("default", "metadata", "namespace")
		}
	}
	return objects
}

// settle does for each object what a check does: it syncs, compares, and does both again.
func settle(t testing.TB, a *diff.App, objects []object.Object, lives map[object.Key]object.Object) map[object.Key]object.Object {
	stored := map[object.Key]object.Object{}
	for _, o := range objects {
		target, live := a.Track(o), lives[o.Key()]
		if live != nil {
			equal(t, "error", a.Compare(target, live).Err, nil)
		}
		for range 2 {
			live = mustSync(t, a, target, live)
			if c := a.Compare(target, live); status(c) != "Synced" {
				t.Errorf("%s does not settle: %s, %v", o.Key(), paths(c.Changes), c.Err)
			}
		}
		stored[o.Key()] = live
	}
	return stored
}

func TestPerconaChartsSettle(t *testing.T) {
	older, operator, database := percona(t, "psmdb-operator", "1.15.4"), percona(t, "psmdb-operator", "1.16.1"), percona(t, "psmdb-db", "1.16.1")
	a := newAppWith(t, diff.Settings{}, cache.Schemas(operator), modes[1].application)
	settle(t, a, operator, settle(t, a, older, nil))
	settle(t, a, database, nil)
}

func BenchmarkOperatorAndDatabase(b *testing.B) {
	operator, database := percona(b, "psmdb-operator", "1.16.1"), percona(b, "psmdb-db", "1.16.1")
	for b.Loop() {
		a := newAppWith(b, diff.Settings{}, diff.NewCache().Schemas(operator), modes[1].application)
		settle(b, a, operator, nil)
		settle(b, a, database, nil)
	}
}

func BenchmarkOperatorUpgrade(b *testing.B) {
	older, operator := percona(b, "psmdb-operator", "1.15.4"), percona(b, "psmdb-operator", "1.16.1")
	for b.Loop() {
		a := newAppWith(b, diff.Settings{}, diff.NewCache().Schemas(operator), modes[1].application)
		settle(b, a, operator, settle(b, a, older, nil))
	}
}

func BenchmarkFurtherDatabase(b *testing.B) {
	operator, database := percona(b, "psmdb-operator", "1.16.1"), percona(b, "psmdb-db", "1.16.1")
	for _, mode := range modes {
		b.Run(mode.name, func(b *testing.B) {
			check := func() {
				settle(b, newAppWith(b, diff.Settings{}, cache.Schemas(operator), mode.application), database, nil)
			}
			check()
			for b.Loop() {
				check()
			}
		})
	}
}
