package ignore

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/itchyny/gojq"

	"github.com/driftlens/driftlens/internal/app"
	"github.com/driftlens/driftlens/internal/object"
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
		agree(t, "del("+expression+")")
		agree(t, "[path("+expression+")]")
	}
}

// agree fails unless the expression gives what it gives in gojq alone, as Argo CD runs it.
func agree(t *testing.T, expression string) {
	t.Helper()
	plain, err := gojq.Parse(expression)
	if err != nil {
		t.Fatal(err)
	}
	metered, err := compile(expression)
	if err != nil {
		t.Fatalf("%s: %v", expression, err)
	}
	want, _ := plain.Run(jqInput()).Next()
	got, within := evaluate(metered, jqInput())
	_, failed := got.(error)
	if _, fails := want.(error); !within || failed != fails || !fails && !reflect.DeepEqual(got, want) {
		t.Errorf("%s gives %v, want %v", expression, got, want)
	}
}

func TestWhatUsersWriteSelectsTheRightItem(t *testing.T) {
	want := jqInput()
	want["items"] = want["items"].([]any)[:1]
	for _, condition := range []string{
		`.name | gsub("-"; "_") == "b_2"`, `.name | sub("(?<l>.)-"; "\(.l)\(.l)") == "bb2"`, `.name | gsub("B"; ""; "i") == "-2"`,
		`(.name[2:] | tonumber) * 2 > 3`, `.name * 2 == "b-2b-2"`, `(. * {env: 1}).name == "b-2"`, `[.name, .env[0]] | join("/") == "b-2/1"`,
		`[.name | scan("[a-z]")] == ["b"]`, `[.name | splits("-")][0] == "b"`, `.name | split("B"; "i") | length == 2`,
		`.name | capture("(?<l>B)"; "i").l == "b"`, `[.name | match("[b2]"; "g")] | length == 2`, `.name | test(["^B-[0-9]{1,3}$", "i"])`,
		`(.env = null) == {name: "b-2", env: null}`, `(.name |= ascii_upcase).name == "B-2"`, `(.name += "x").name == "b-2x"`,
		`setpath(["env"]; 0) == {name: "b-2", env: 0}`, `pick(.name) == {name: "b-2"}`, `fromstream(tostream).name == "b-2"`,
		`[[.name], .env] | transpose[0] == ["b-2", 1]`, `any([[.name], .env] | combinations; . == ["b-2", 2])`, `[.name] - ["a-1"] != []`,
	} {
		rule, err := Compile(app.IgnoreRule{JQPathExpressions: []string{".items[] | select(" + condition + ")"}})
		if err != nil {
			t.Errorf("%s: %v", condition, err)
		} else if got := rule.Remove(jqInput()); !object.Equal(got, withIntegers[int, int64](want)) {
			t.Errorf("%s leaves %v", condition, got)
		}
	}
}

func TestMeteredValuesAgreeWithPlainOnes(t *testing.T) {
	for _, expression := range []string{
		`(1, 2) * (3, 4)`, `(1, 2) - (3, 5)`, `7 % 4`, `.items[].env[0] += (1, 2)`, `.items[].env[1] *= 3`, `.items[0].env -= [1]`,
		`.items[0].env[1] /= 2`, `.items[0].env[1] %= 2`, `(.none, .kind) //= 5`, `.items[].env |= empty`, `.items[0].env[4] = 1`,
		`.items[0].env[1:] = [7, 8]`, `.items[-1].name = (1, 2)`, `.kind.a = 1`, `(.labels.b += "x") | .labels.b += (.kind += "y").kind`,
		`"a-b" | gsub("(?<l>[a-z])"; .l, "x")`, `"ab" | sub("a"; empty)`, `"ab" | gsub(""; "-")`, `"a" | gsub("("; "")`, `1 | test("a")`,
		`.items[]?.env[]?`, `.kind[]?`, `.kind.a[]?`, `.items[].env[.items | length - 1]`, `[1, 2, 1] | .[[1]], indices(1), index(2)`,
		`. as {("ki" + "nd"): $k} | $k`, `def join(a): 1; def sub: 2; join(","), sub`, `def select(f): 1; select(.)`, `@base64 "a\(.kind)b\("c")"`,
		`walk(if type == "number" then . * 2 end)`, `[paths]`, `[1, 2] | combinations(2)`, `1 | until(. > 99; . * 2)`, `0 | strftime("%Y")`,
		`4294967296 * 4294967296 * 4294967296`, `path(getpath(["a", "b"]))`, `.labels | map_values(. * 2), contains({b: "2"})`,
	} {
		agree(t, "["+expression+"]")
	}
}

func TestLargeObjectsAreWithinTheLimits(t *testing.T) {
	var items []any
	for i := range 5000 {
		items = append(items, map[string]any{"name": fmt.Sprintf("item-number-%d", i), "port": i})
	}
	for _, expression := range []string{
		`.items[] | select(.name | gsub("-"; "_") == "item_number_7")`, `.. | select(.port? * 2 == 14)?`,
		`.items[] | select([.name, .port] | join("/") | test("-7/[0-9]{1,5}$"))`, `(.items[].port += 1).items[6].port as $i | .items[$i]`,
	} {
		rule, err := Compile(app.IgnoreRule{JQPathExpressions: []string{expression}})
		if err != nil {
			t.Fatal(err)
		}
		if got := rule.Fields(object.Object{"items": items}); len(got) != 1 || got[0].String() != "items[7]" {
			t.Errorf("%s names %v", expression, got)
		}
	}
}

func TestCostlyExpressionsAreStopped(t *testing.T) {
	const long, wide = `("a" * 1e6)`, `("a" * 1e5 | explode)`
	for _, expression := range []string{
		`[range(1e9)]`, `def f: 1 + f; f`, `last(repeat(.))`, `.kind` + strings.Repeat(" | . + .", 60),
		`.kind` + strings.Repeat(` | "\(.)\(.)"`, 60), strings.Repeat("[., .] | ", 60) + ". == .", strings.Repeat("tojson | ", 60) + ".",
		`reduce range(60) as $i (.; try {a: ., b: .} catch .)`, long + ` | "` + strings.Repeat(`\(.)`, 900) + `"`,
		`.kind * 1e9`, `1e9 * .kind`, `try (.kind * 1e9) catch 1`, `.kind *= 1e9`, `3` + strings.Repeat(" | . * .", 60), `"1" * 1e7 | tonumber`,
		`null | .[500000000] = 1`, `.a[500000000] |= 1`, `.a[500000000] //= 1`, `null | setpath([500000000]; 1)`, `pick(.a[500000000])`,
		`fromstream([[500000000], 1])`, wide + ` | join(` + long + `)`, `[range(999) | [0]] + [` + wide + `] | transpose`,
		wide + ` | combinations(1000)`, long + ` | gsub(""; "b")`, long + ` | [match(["", "g"])]`, long + ` | [scan("a")]`,
		long + ` | [splits("")]`, long + ` | sub("$"; range(999) | "b")`, `"a" * 999 | gsub("a"; ` + long + `)`, long + ` | test("(a?){999}b")`,
		`"" | test("a{999}" * 600)`, wide + ` | . - .`, wide + ` | contains(.)`, wide + ` | indices(.)`, wide + ` | .[.]`, wide + ` | getpath([.])`,
		wide + ` as $w | def f: $w[] | f; f`, wide + ` as $w | def f: $w | map(f); f`, `0 | strftime("%1000d" * 1e6)`, `yn(1e15; 1e15)`,
	} {
		code, err := compile(expression)
		if err != nil {
			t.Fatalf("%.60s: %v", expression, err)
		}
		if _, within := evaluate(code, jqInput()); within {
			t.Errorf("%.60s ran to its end", expression)
		}
	}
}

func TestTheMetersNamesAreReserved(t *testing.T) {
	for _, expression := range []string{`$__budget | type`, `1 as $__budget | .`, `{$__budget}`, `def _pay(a; b): .; [.]`, `_multiply("a"; 1e9)`} {
		if _, err := compile(expression); err == nil || !strings.Contains(err.Error(), "is reserved") {
			t.Errorf("%s: %v", expression, err)
		}
	}
}
