package ignore

import (
	"reflect"
	"strings"
	"testing"

	"github.com/itchyny/gojq"
)

func jqInput() map[string]any {
	item := func(name string) any { return map[string]any{"name": name, "env": []any{1, 2}} }
	return map[string]any{"kind": "A", "items": []any{item("a-1"), item("b-2")}, "labels": map[string]any{"x/a": "1", "b": "2"}}
}

func TestMeteredExpressionsAgreeWithPlainOnes(t *testing.T) {
	for _, expression := range []string{
		`.items[]?.env`, `.items[] | select(.name == "a-1") | .env[0]`, `.. | .name?`, `.items[0:1]`, `.items[1 - 2].name`,
		`.items[] | select(.name | test("^b") and (startswith("c") | not))`, `.labels | with_entries(select(.key == "b"))`,
		`.items[] | select(.name | IN("a-1", "c")).env`, `.items[] | select([.name] | inside(["b-2"]))`, `.labels["x" + "/a"]`,
		`.kind as $k | .items[] | select("\($k)-1" == (.name | ascii_upcase))`, `.labels[.labels | keys[0]]`,
		`if .kind == "A" then .labels else empty end`, `def n: .name; .items[] | n`, `.items | last | .name`, `.items | map(.name)`,
		`getpath(["labels", "b"])`, `.items[] | select(.name | split("-")[1] == "2")`, `.items[] | select({name} == {name: "a-1"})`,
		`.. | strings`, `limit(1; .items[])`, `.labels | to_entries[] | select(.key | match("x"))`,
	} {
		for _, text := range []string{"del(" + expression + ")", "[path(" + expression + ")]"} {
			plain, err := gojq.Parse(text)
			if err != nil {
				t.Fatal(err)
			}
			metered, err := compile(text)
			if err != nil {
				t.Fatalf("%s: %v", text, err)
			}
			want, _ := plain.Run(jqInput()).Next()
			got, within := evaluate(metered, jqInput())
			_, failed := got.(error)
			if _, fails := want.(error); !within || failed != fails || !fails && !reflect.DeepEqual(got, want) {
				t.Errorf("%s gives %v, want %v", text, got, want)
			}
		}
	}
}

func TestCostlyExpressionsAreStopped(t *testing.T) {
	for _, text := range []string{
		`[range(1e9)]`, `def f: 1 + f; f`, `last(repeat(.))`, `.kind` + strings.Repeat(" | . + .", 60),
		`.kind` + strings.Repeat(` | "\(.)\(.)"`, 60), strings.Repeat("[., .] | ", 60) + ". == .", strings.Repeat("tojson | ", 60) + ".",
		`reduce range(60) as $i (.; try {a: ., b: .} catch .)`, `1 as $__budget | ` + strings.Repeat("[., .] | ", 60) + "length",
		`.kind * 1e9`, `null | .[500000000] = 1`, `null | setpath([500000000]; 1)`, `def _charge(a): .; [.]`,
	} {
		if code, err := compile(text); err == nil {
			result, within := evaluate(code, jqInput())
			if _, failed := result.(error); within && !failed {
				t.Errorf("%.60s ran to its end", text)
			}
		}
	}
}
