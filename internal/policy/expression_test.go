package policy

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/plan"
	"github.com/driftlens/driftlens/internal/rendered"
)

func compile(t *testing.T, text string) *expression {
	t.Helper()
	e, _, err := new(compiler).compile(text)
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func TestFieldsThatAnExpressionReads(t *testing.T) {
	o, _ := object.FromJSON([]byte(`{"n": 1, "labels": {"a/b": "x"}, "sets": [{"name": "a", "size": 3}, {"name": "b", "size": 1}], "args": ["-v", "-x"]}`))
	for text, want := range map[string]string{
		`object != null && object.n < 1.5`:                  "[n]",
		`has(object.labels) && object.labels["a/b"] == "x"`: "[labels.a/b]",
		`!("team" in object.labels)`:                        "[labels.team]",
		`"-x" in object.args`:                               "[args]",
		`object.?spec.?paused.orValue(true)`:                "[spec.paused]",
		`object.sets.exists(s, s.size < 3)`:                 "[sets[name=b].size]",
		`!object.?sets.orValue([]).all(s, s.size >= 3)`:     "[sets[name=b].size]",
		`object.sets.filter(s, s.size > 0).size() == 2`:     "[sets[name=a].size sets[name=b].size]",
		`object.sets[1].size == object.n`:                   "[sets[1].size n]",
		`object.labels.exists(k, k.startsWith("a"))`:        "[labels]",
		`[{"n": 2}].exists(object, object.n == 2)`:          "[]",
	} {
		c := &custom{expression: compile(t, text)}
		fires := func(o object.Object) bool {
			fires, _ := c.expression.holds(t.Context(), map[string]any{"object": orNull(o)})
			return fires
		}
		if got := fmt.Sprint(c.fields(&plan.Resource{Head: &rendered.Object{Object: o}}, fires)); !fires(o) || got != want {
			t.Errorf("%s: fires is %t, and the fields are %s, want %s", text, fires(o), got, want)
		}
	}
}

func TestRunTimeErrors(t *testing.T) {
	variables := map[string]any{"base": nil, "object": map[string]any{"password": "hunter2", "list": make([]any, 2000)}}
	for text, want := range map[string]string{
		`object.spec.size > 1`:                      "no such key: spec",
		`base.spec.size > 1`:                        "no such key: spec",
		`object[object.password.substring(1)]`:      "no such key",
		`timestamp(object.password) > timestamp(0)`: "type conversion error",
		`"a".matches(object.password + "(")`:        "refused its arguments",
		`object.password`:                           "neither true nor false",

		`object.list.exists(a, object.list.exists(b, a != b))`:                  "costs too much",
		`[object.password]` + strings.Repeat(".map(x, x+x+x+x)", 20) + " == []": "costs too much",
		`[object.list]` + strings.Repeat(".map(x, x+x+x+x)", 20) + " == []":     "costs too much",
	} {
		_, err := compile(t, text).holds(t.Context(), variables)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "unter2") {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestNoTimeLeft(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := compile(t, "true").holds(ctx, nil); !errors.Is(err, errTime) {
		t.Errorf("got %v", err)
	}
}
