package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/driftlens/driftlens/internal/check"
	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/testenv"
)

const (
	parityRelease     = "parity"
	parityNamespace   = "databases"
	parityKubeVersion = "1.34.0"
)

var perconaRelease = regexp.MustCompile(`^((?:psmdb|pg|pxc)-(?:db|operator))-\d[\d.]*$`)

// perconaTags returns the releases to test: all under DRIFTLENS_ALL_CHARTS=1, else a few old ones and each chart's newest.
func perconaTags(t *testing.T, clone string) []string {
	t.Helper()
	var all []string
	newest := map[string]string{}
	for tag := range strings.FieldsSeq(testenv.Run(t, clone, "", "git", "tag", "--sort=version:refname")) {
		if match := perconaRelease.FindStringSubmatch(tag); match != nil {
			all, newest[match[1]] = append(all, tag), tag
		}
	}
	if len(all) == 0 {
		t.Fatalf("%s has no release tags; run git fetch --tags there", clone)
	}
	if os.Getenv("DRIFTLENS_ALL_CHARTS") == "1" {
		return all
	}
	chosen := []string{"psmdb-db-1.16.1", "psmdb-operator-1.16.1", "pg-operator-1.4.0", "pg-db-1.4.0"}
	return slices.DeleteFunc(all, func(tag string) bool {
		return !slices.Contains(chosen, tag) && newest[perconaRelease.FindStringSubmatch(tag)[1]] != tag
	})
}

// packPercona writes a release's archive into dir, and returns its path.
func packPercona(t *testing.T, clone, tag, dir string) string {
	t.Helper()
	name, archive := perconaRelease.FindStringSubmatch(tag)[1], filepath.Join(dir, tag+".tgz")
	testenv.Run(t, clone, "", "git", "archive", "--format=tgz", "--prefix="+name+"/", "--output", archive, "refs/tags/"+tag+":charts/"+name)
	return archive
}

func TestPerconaChartsRenderAsInHelm(t *testing.T) {
	t.Parallel()
	clone, helm := testenv.PerconaCharts(t), testenv.Program(t, "helm")
	tags := perconaTags(t, clone)
	checker := check.New(0, 0)
	var same, refused, objects atomic.Int64
	t.Cleanup(func() {
		checker.Close()
		t.Logf("of %d charts, %d render as in Helm (%d objects) and %d fail in both", len(tags), same.Load(), objects.Load(), refused.Load())
		if same.Load() == 0 && refused.Load() == int64(len(tags)) {
			t.Error("no chart rendered at all")
		}
	})
	for _, tag := range tags {
		t.Run(tag, func(t *testing.T) {
			t.Parallel()
			archive := packPercona(t, clone, tag, t.TempDir())
			template := func() ([]byte, error) {
				return exec.CommandContext(t.Context(), helm, "template", parityRelease, archive,
					"--namespace", parityNamespace, "--include-crds", "--kube-version", parityKubeVersion).Output()
			}
			var ours bytes.Buffer
			_, err := checker.Render(t.Context(), check.Options{
				KubeVersion: parityKubeVersion, Chart: &check.Chart{Name: archive, Release: parityRelease, Namespace: parityNamespace},
			}, &ours)
			theirs, helmErr := template()
			if (err == nil) != (helmErr == nil) {
				t.Fatalf("driftlens: %v\nhelm: %v", err, helmErr)
			} else if err != nil {
				t.Logf("%s fails in both: %v", tag, err)
				refused.Add(1)
				return
			}
			got, want := renderedObjects(t, ours.Bytes()), renderedObjects(t, theirs)
			if !reflect.DeepEqual(got, want) {
				again, err := template()
				if err != nil {
					t.Fatal(err)
				}
				wantSameButRandom(t, got, want, renderedObjects(t, again))
			}
			if !t.Failed() {
				same.Add(1)
				objects.Add(int64(len(want)))
			}
		})
	}
}

// renderedObjects reads a stream. The last of repeated objects wins, and a namespace that Argo CD fills in or drops is left out.
func renderedObjects(t *testing.T, stream []byte) map[string]object.Object {
	t.Helper()
	objects := map[string]object.Object{}
	for _, document := range object.Documents(stream) {
		decoded, err := document.Decode()
		if err != nil {
			t.Fatal(err)
		} else if decoded == nil {
			continue
		}
		for _, o := range decoded.Flatten() {
			if o.Namespace() == parityNamespace || o.Namespace() == "" || o.Key().GroupKind().ClusterScoped() {
				delete(o.Map("metadata"), "namespace")
			}
			objects[o.Key().Group+" "+o.Key().String()] = o
		}
	}
	return objects
}

// wantSameButRandom compares with one run of Helm, apart from the fields in which a second run differs from it.
func wantSameButRandom(t *testing.T, got, want, again map[string]object.Object) {
	t.Helper()
	if gotKeys, wantKeys := object.SortedKeys(got), object.SortedKeys(want); !slices.Equal(gotKeys, wantKeys) {
		t.Fatalf("driftlens renders %q\nhelm renders %q", gotKeys, wantKeys)
	}
	for key := range want {
		var ours, theirs any = map[string]any(got[key]), map[string]any(want[key])
		for _, random := range object.StrictChanges(theirs, map[string]any(again[key])) {
			if _, present := object.At(ours, random.Path); !present {
				t.Errorf("%s lacks %s", key, random.Path)
			}
			ours, theirs = object.With(ours, random.Path, "random"), object.With(theirs, random.Path, "random")
		}
		if object.YAML(ours) != object.YAML(theirs) {
			t.Errorf("%s differs from Helm's: %+v", key, object.StrictChanges(theirs, ours))
		}
	}
}
