//go:build unix

// Package bench times the driftlens program beside helm and kubectl. `make bench` runs it, and docs/benchmarks.md
// gives the method.
package bench

import (
	"fmt"
	"os"
	"testing"
)

const manyApps = 1000

func BenchmarkCheck(b *testing.B) {
	w := newWorld(b, manyApps)
	for _, apps := range []int{1, 60, 200} {
		b.Run(fmt.Sprintf("%d beside the pipeline", apps), func(b *testing.B) {
			repo := w.repo(b, apps, apps)
			w.compare(b, "pipeline", func() usage { return w.check(b, repo, apps, b.TempDir()) }, func() usage { return w.pipeline(b, repo, apps) })
		})
	}
	b.Run("1 of 1000 apps beside that app alone", func(b *testing.B) {
		among, alone, cache := w.repo(b, manyApps, 1), w.repo(b, 1, 1), b.TempDir()
		w.compare(b, "alone", func() usage { return w.check(b, among, 1, cache) }, func() usage { return w.check(b, alone, 1, cache) })
	})
	b.Run("1000 apps beside 100", func(b *testing.B) {
		many, few := w.repo(b, manyApps, manyApps), w.repo(b, 100, 100)
		w.compare(b, "100", func() usage { return w.check(b, many, manyApps, b.TempDir()) }, func() usage { return w.check(b, few, 100, b.TempDir()) })
	})
}

func BenchmarkLargeChart(b *testing.B) {
	chart := os.Getenv("LARGE_CHART")
	if chart == "" {
		b.Log("LARGE_CHART names no chart folder, so a generated chart stands in for a large one")
		chart = generatedChart(b)
	}
	w, repo := &world{program: program(b)}, largeRepo(b, chart)
	w.compare(b, "helm", func() usage { return w.checkLarge(b, repo) }, func() usage {
		used, _ := run(b, repo.Dir, nil, "helm", "template", "large", "chart", "--include-crds", "--kube-version", "1.34.0", "-f", "values.yaml")
		return used
	})
}
