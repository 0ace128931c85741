package plan

import (
	"testing"

	"github.com/driftlens/driftlens/internal/app"
	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/rendered"
)

func TestMaskerLeavesKeysReadable(t *testing.T) {
	o := object.Object{"apiVersion": "v1", "kind": "Secret", "stringData": map[string]any{"admin-user": "admin", "admin-password": "hunter22"}}
	a := &App{Resources: []*Resource{{Key: o.Key(), Head: &rendered.Object{Object: o}}}}
	a.Application, a.Head = &app.Application{}, &rendered.Result{}
	if got, want := NewMasker(a).Text("data.admin-password is hunter22"), "data.admin-password is <masked>"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
