package policy

import (
	"encoding/json"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"

	"github.com/driftlens/driftlens/internal/app"
	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/report"
	"github.com/driftlens/driftlens/rules"
)

const schemaFile = "../../docs/driftlens.schema.json"

func parse(text string, more ...File) (*Policy, error) {
	builtIn := []rules.Rule{{ID: "values/unread"}, {ID: "psmdb/tls"}, {ID: "psmdb/size"}}
	return Parse(builtIn, append([]File{{Name: "p.yaml", Data: []byte(text)}}, more...)...)
}

// ownRule is a policy with one rule, whose last lines, from line 5, are given.
func ownRule(lines ...string) string {
	return "custom:\n- id: custom/a\n  effect: rollout\n  message: m\n  " + strings.Join(lines, "\n  ") + "\n"
}

const (
	anyPod = "match: {kind: Pod}"
	always = "expression: 'true'"
)

func schemaAccepts(t *testing.T, text string) bool {
	t.Helper()
	schema, err := jsonschema.NewCompiler().Compile(schemaFile)
	if err != nil {
		t.Fatal(err)
	}
	var value any
	if err := yaml.Unmarshal([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	return schema.Validate(value) == nil
}

func wantError(t *testing.T, text, want string) {
	t.Helper()
	if _, err := parse(text); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q, for:\n%.300s", err, want, text)
	}
}

func TestParserAndSchemaAccept(t *testing.T) {
	doc, err := os.ReadFile("../../docs/configuration.md")
	if err != nil {
		t.Fatal(err)
	}
	texts := []string{"", "# nothing\n", "rules:\n", "---\nrules: {psmdb/*: off}\n---\n", "ignoreComments: false",
		"rules: &r {psmdb/tls: info}\noverrides: [{apps: a, rules: *r}]",
		ownRule(`match: {kind: "*", group: "", removed: true}`, always, "advice: [a, b]", `field: a["b.c"][name=d].e[*]`)}
	examples := regexp.MustCompile("(?s)```yaml\n((?:rules|custom):.*?)```").FindAllStringSubmatch(string(doc), -1)
	if len(examples) == 0 {
		t.Error("the documentation has no example")
	}
	for _, m := range examples {
		texts = append(texts, m[1])
	}
	for _, text := range texts {
		if _, err := parse(text); err != nil || !schemaAccepts(t, text) {
			t.Errorf("refused (the parser says %v):\n%s", err, text)
		}
	}
}

func TestParserAndSchemaRefuse(t *testing.T) {
	for text, want := range map[string]string{
		"- a":                            "p.yaml:1: a policy must be a map",
		"\nrule: {}":                     `p.yaml:2: a policy has no key "rule"; did you mean rules?`,
		"rules:\n  psmdb/tls: warn":      `p.yaml:2: there is no severity "warn"; did you mean warning?`,
		"rules: {psmdb/tls: false}":      "use one of error, warning, info, off",
		"ignoreComments: maybe":          "must be true or false",
		"overrides: {apps: a}":           "overrides must be a list",
		"overrides: [{apps: a}]":         "an override needs rules",
		"overrides: [{rules: {}}]":       "needs apps or paths",
		"overrides: [{app: a}]":          "did you mean apps?",
		"custom: [~]":                    "needs id",
		ownRule(anyPod):                  "p.yaml:2: a custom rule needs expression",
		ownRule("match: {}", always):     "p.yaml:5: match needs kind",
		ownRule(anyPod, "expression: 1"): "p.yaml:6: expression must be text",

		"overrides: [{apps: [], rules: {}}]":                               "apps is an empty list",
		ownRule("match: {kind: Pod, group: apps/v1}", always):              "no version",
		ownRule(anyPod, always, "severity: off"):                           `no severity "off"`,
		strings.Replace(ownRule(anyPod, always), "custom/a", "mine", 1):    "id is custom/NAME",
		strings.Replace(ownRule(anyPod, always), "rollout", "dataloss", 1): "did you mean data-loss?",
	} {
		if wantError(t, text, want); schemaAccepts(t, text) {
			t.Errorf("the schema accepts:\n%s", text)
		}
	}
}

func TestSchemaHasTheParsersKeysAndWords(t *testing.T) {
	data, err := os.ReadFile(schemaFile)
	var schema object.Object
	if err != nil || json.Unmarshal(data, &schema) != nil {
		t.Fatal("the schema cannot be read", err)
	}
	defs := schema.Map("$defs")
	pairs := [][2][]string{
		{defs.Strings("rules", "additionalProperties", "enum"), levels},
		{defs.Strings("custom", "properties", "severity", "enum"), severities},
		{defs.Strings("custom", "properties", "effect", "enum"), effects},
		{{defs.Str("custom", "properties", "id", "pattern")}, {customID.String()}},
	}
	defs["policy"] = map[string]any(schema)
	for name, s := range map[string]shape{"policy": policyShape, "override": overrideShape, "custom": customShape, "match": matchShape} {
		pairs = append(pairs, [2][]string{defs.Strings(name, "required"), s.required},
			[2][]string{object.SortedKeys(defs.Map(name, "properties")), slices.Sorted(slices.Values(slices.Concat(s.required, s.optional)))})
	}
	for _, pair := range pairs {
		if !slices.Equal(pair[0], pair[1]) {
			t.Errorf("the schema has %v, and the parser %v", pair[0], pair[1])
		}
	}
}

func TestParserRefuses(t *testing.T) {
	aliases := "a: &a [x, x, x, x, x, x, x, x]\n"
	for c := 'b'; c <= 'z'; c++ {
		aliases += string(c) + ": &" + string(c) + " [" + strings.Repeat("*"+string(c-1)+", ", 8) + "]\n"
	}
	expression := func(text string) string { return ownRule(anyPod, "expression: |", "  "+text) }
	for text, want := range map[string]string{
		"rules: {values/unraed: off}":                  "did you mean values/unread?",
		"rules: {psmbd/*: off}":                        "did you mean psmdb/*?",
		"rules:\n  psmdb/tls: off\n  psmdb/tls: error": `p.yaml:3: "psmdb/tls" is already set on line 2`,
		"rules:\n  *: off":                             "needs quotes",
		"rules: {}\n---\nrules: {}":                    "p.yaml:3: a policy is one YAML document",
		"overrides: [{paths: 'a[', rules: {}}]":        "is no glob",
		aliases:                                        "aliases expand to too much",
		"rules: &a [*a]":                               "aliases expand to too much",
		strings.Repeat("#", maxBytes+1):                "larger than 256 KiB",
		strings.Repeat("[", 100_000):                   "p.yaml",

		ownRule(anyPod, always, "field: a..b"):                    "p.yaml:7: \"a..b\" is no field",
		ownRule(anyPod, always) + ownRule(anyPod, always)[8:]:     "p.yaml:7: there is already a rule custom/a",
		ownRule(anyPod, "expression: !has(object.a) && true"):     "needs quotes",
		expression("true &&\n    objct.a"):                        "p.yaml:8: the expression of custom/a: undeclared reference to 'objct'; did you mean object?",
		expression("object.a =="):                                 "Syntax error",
		expression("1 + 1"):                                       "gives int",
		expression(`object.a.matches("(")`):                       "invalid matches argument",
		expression(`object.a.replace("", object.a) == ""`):        "replace is not available",
		expression(strings.Repeat("true && ", 600) + "true"):      "exceeds limit",
		expression("[1]" + strings.Repeat(".map(x, {x: x})", 20)): "too many computed items",
	} {
		wantError(t, text, want)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const text = "rules:\r\n  psmdb/tls: off\r\n"
	little, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	big, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(text)
	for _, saved := range []string{text, "\ufeff" + text, little, big} {
		if p, err := parse(saved); err != nil || p.Severity(&app.Application{}, report.Finding{Rule: "psmdb/tls"}) != Off {
			t.Errorf("%q: %v", saved, err)
		}
	}
}

func TestSeverity(t *testing.T) {
	p, err := parse(`
rules: {psmdb/tls: error, psmdb/*: info}
overrides:
- {apps: ["*-dev", team/*], rules: {"*": off}}
- {paths: [legacy/, "**/old-*.yaml"], rules: {values/unread: info}}
- {apps: db-dev, paths: strict, rules: {psmdb/size: error}}
`, File{Dir: "eu", Data: []byte("overrides: [{paths: prod/*.yaml, rules: {psmdb/tls: warning}}]")})
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		rule, namespace, name, appFile, causeFile string
		want                                      report.Severity
	}{
		{"values/unread", "argocd", "db", "a.yaml", "", report.Warning},
		{"psmdb/tls", "argocd", "db", "", "", report.Error},
		{"psmdb/size", "argocd", "db", "", "", report.Info},
		{"psmdb/tls", "argocd", "db-dev", "", "", Off},
		{"psmdb/tls", "team", "db", "", "", Off},
		{"values/unread", "argocd", "db", "legacy/x/a.yaml", "", report.Info},
		{"values/unread", "argocd", "db", "a.yaml", "x/old-v.yaml", report.Info},
		{"values/unread", "argocd", "db", "legacy2/a.yaml", "", report.Warning},
		{"psmdb/size", "argocd", "db-dev", "", "strict/v.yaml", report.Error},
		{"psmdb/size", "argocd", "db", "", "strict/v.yaml", report.Info},
		{"psmdb/tls", "argocd", "db", "eu/prod/a.yaml", "", report.Warning},
		{"psmdb/tls", "argocd", "db", "prod/a.yaml", "", report.Error},
	} {
		a := &app.Application{Name: c.name, Namespace: c.namespace, Origin: app.Origin{File: c.appFile}}
		if got := p.Severity(a, report.Finding{Rule: c.rule, Severity: report.Warning, Causes: []report.Cause{{File: c.causeFile}}}); got != c.want {
			t.Errorf("%v: got %s", c, got)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(ownRule(anyPod, "expression: object.a.exists(x, x.?b[0].orValue(1) > 2)", "field: a[*].b"))
	f.Add("overrides: [{apps: a, paths: [b], rules: {psmdb/*: off}}]")
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := parse(text); err != nil && !strings.HasPrefix(err.Error(), "p.yaml") {
			t.Errorf("the error names no file: %v", err)
		}
	})
}
