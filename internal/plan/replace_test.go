package plan

import (
	"reflect"
	"testing"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/rendered"
)

func TestReplacingAgreesWithNewWorld(t *testing.T) {
	keys := []object.Key{{Kind: "Secret", Namespace: "n", Name: "a"}, {Kind: "Secret", Namespace: "n", Name: "b"}, {Kind: "Service", Namespace: "n", Name: "a"}}
	// The bits of head and base say which of the keys they render.
	release := func(id, head, base int) *Release {
		r := &Release{ID: id, Head: &rendered.Result{}, Base: &rendered.Result{}}
		for i, key := range keys {
			for result, bits := range map[*rendered.Result]int{r.Head: head, r.Base: base} {
				if bits>>i&1 == 1 {
					result.Objects = append(result.Objects, rendered.Object{Key: key})
				}
			}
		}
		return r
	}
	same := func(got, want *World) {
		t.Helper()
		for _, key := range keys {
			for _, pair := range [][2][]*Placed{{got.Get(key), want.Get(key)}, {got.Kind("", key.Kind), want.Kind("", key.Kind)}} {
				if len(pair[0])+len(pair[1]) > 0 && !reflect.DeepEqual(pair[0], pair[1]) {
					t.Fatalf("%s: got %v, want %v", key, pair[0], pair[1])
				}
			}
		}
	}
	all := []*Release{release(0, 1, 3), release(2, 5, 1), release(3, 3, 0)}
	world := NewWorld(all, nil)
	for bits := range 64 {
		releases := []*Release{all[0], release(2, bits&7, bits>>3), release(3, bits>>3, 2)}
		same(world.Replacing(releases, nil), NewWorld(releases, nil))
		same(world, NewWorld(all, nil))
	}
}
