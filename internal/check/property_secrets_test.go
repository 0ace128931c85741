package check_test

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/driftlens/driftlens/internal/check"
	"github.com/driftlens/driftlens/internal/live/snapshot"
	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/testenv"
	"github.com/driftlens/driftlens/report"
	"github.com/driftlens/driftlens/web"
)

// secretShapes are secrets in which each % stands for a random word. The empty one is a long number.
var secretShapes = []string{
	"%", "", `%"%'\%`, "%: % #%", " % ", "*%", "%@%/%?&=", "é%<%>€", "{%,%}", "%\t%", "%\n%\n", "- %\n\n  %", strings.Repeat("% ", 12) + "%",
}

// secretFlows take the secret V into text.
var secretFlows = []string{
	`V`, `b64enc V`, `printf "admin:%s" V | b64enc`, `printf "mongodb://db.example.com/?auth=%s" (urlquery V)`, `toJson (dict "a" V)`,
	`toYaml (list V)`, `printf "one\n%s\nthree\n" V`, `quote V`, `squote V`, `upper V`, `sha256sum V`,
}

// vaulted is a repository with secrets, before and after a change of them all.
type vaulted struct {
	random     *rand.Rand
	base, head files
	// telltales are the texts that show that a secret got out.
	telltales []string
}

func (v *vaulted) secret(shape string) any {
	if shape == "" {
		number := 1_000_000_001 + 10*v.random.Int64N(100_000_000)
		v.telltales = append(v.telltales, fmt.Sprint(number)[1:])
		return number
	}
	for strings.Contains(shape, "%") {
		word := fmt.Sprintf("w%011x", v.random.Int64N(1<<44))
		shape, v.telltales = strings.Replace(shape, "%", word, 1), append(v.telltales, word, strings.ToUpper(word))
		// Base64 spells a word in one of three ways, by what stands before it.
		for skip := range 3 {
			v.telltales = append(v.telltales, base64.StdEncoding.EncodeToString([]byte(word[skip:skip+9])))
		}
	}
	v.telltales = append(v.telltales, fmt.Sprintf("%x", sha256.Sum256([]byte(shape))))
	return shape
}

// newVaulted makes the app db, which puts secrets in all sorts of places, and the app bad, which fails and quotes one.
func newVaulted(random *rand.Rand) *vaulted {
	v := &vaulted{random: random, base: files{}, head: files{}}
	var base, head, data, stored, env, labels, failure string
	for i := range 5 {
		// A word is a secret only because it flows into a Secret.
		key, shape, style := pick(random, "password", "apiToken", "word", "word"), pick(random, secretShapes...), random.IntN(4)
		value := fmt.Sprintf("(toString .Values.s%d.%s)", i, key)
		flow := func() string { return strings.ReplaceAll(pick(random, secretFlows...), "V", value) }
		base, head = base+secretBlock(i, key, v.secret(shape), style, "1"), head+secretBlock(i, key, v.secret(shape), style, "1.10")
		if key == "word" {
			stored += fmt.Sprintf("  k%d: {{ %s | b64enc }}\n", i, flow())
		}
		data += fmt.Sprintf("  a%d: {{ %s | quote }}\n  b%[1]d: {{ toYaml .Values.s%[1]d | quote }}\n  c%[1]d: v{{ .Values.s%[1]d.version }}\n", i, flow())
		env += fmt.Sprintf("        - {name: E%d, value: {{ %s | quote }}}\n", i, flow())
		// The API server refuses most of these, and says what it was given.
		labels += fmt.Sprintf("l%d: {{ %s | quote }}, ", i, flow())
		failure += " (" + flow() + ")"
	}
	secret := "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\ndata:\n  fixed: eA==\n" + stored
	shared := files{
		"c/templates/secret.yaml": secret, "c/templates/data.yaml": settings("data", "x") + data,
		"c/templates/web.yaml":    deployment("web", "web:1") + "        env:\n" + env,
		"c/templates/labels.yaml": settings("labels, labels: {"+labels+"}", "x"),
		"f/templates/secret.yaml": secret, "f/templates/fail.yaml": `{{ fail (cat "refused:"` + failure + `) }}`,
	}
	inline := random.IntN(3) == 0
	for side, values := range map[*files]string{&v.base: base, &v.head: head} {
		*side = merged(shared, valuesIn("db", "c", values, inline), valuesIn("bad", "f", values, inline))
	}
	return v
}

// secretBlock writes a secret in one of YAML's styles, between a version and a misspelt key that findings point at.
func secretBlock(i int, key string, secret any, style int, version string) string {
	quoted := object.Text([]any{secret})
	quoted = quoted[1 : len(quoted)-1]
	switch style {
	case 0:
		return fmt.Sprintf("s%d: {version: %s, %s: %s, verison: 2}\n", i, version, key, quoted) //nolint:misspell // The slip is meant.
	case 1:
		return fmt.Sprintf("s%d:\n  version: %s\n  %s: &a%[1]d %[4]s # ours\n  copy: *a%[1]d\n", i, version, key, quoted)
	case 2:
		return fmt.Sprintf("s%d:\n  %s:\n    %s\n  version: %s\n", i, key, quoted, version)
	}
	return fmt.Sprintf("s%d:\n  version: %s\n%s  verison: 2\n", i, version, indented(object.YAML(map[string]any{key: secret}), 2)) //nolint:misspell // The slip is meant.
}

func indented(text string, by int) (out string) {
	for line := range strings.Lines(text) {
		out += strings.Repeat(" ", by) + line
	}
	return out
}

// valuesIn writes an Application whose values are inline, or in NAME-values.yaml.
func valuesIn(name, chart, values string, inline bool) files {
	head, _, _ := strings.Cut(argoApp(name, ""), "    {")
	head += "    repoURL: " + testenv.Origin + "\n    path: " + chart + "\n    helm:\n"
	if inline {
		return files{name + ".yaml": head + "      values: |\n" + indented(values, 8)}
	}
	return files{name + ".yaml": head + "      valueFiles: [/" + name + "-values.yaml]\n", name + "-values.yaml": values}
}

// applied returns the objects of the app db as a sync leaves them.
func applied(t *testing.T, options check.Options) *check.Live {
	t.Helper()
	var stream, state strings.Builder
	options.Apps = []string{"db"}
	_, err := checker.Render(t.Context(), options, &stream)
	must(t, err)
	for _, doc := range object.Documents([]byte(stream.String())) {
		o, err := doc.Decode()
		if must(t, err); o != nil {
			o = o.With(fmt.Sprintf("db:%s/%s:shop/%s", o.Key().Group, o.Kind(), o.Name()), "metadata", "annotations", "argocd.argoproj.io/tracking-id")
			state.WriteString(object.Text(o.With(object.Text(o), "metadata", "annotations", object.LastApplied)) + "\n")
		}
	}
	reader, err := snapshot.Parse("live.json", []byte(state.String()))
	must(t, err)
	return inCluster("snapshot", reader)
}

// views returns every form in which a check is shown or stored.
func views(t *testing.T, options check.Options) map[string]string {
	t.Helper()
	result, detail, err := checker.Examine(t.Context(), options)
	must(t, err)
	scene{want: []string{"checked [bad:error db]", "fail.yaml:1: refused: … <masked>", "db live data data.a0 … <masked>"}}.expect(t, outline(result))
	var text, json, markdown, sarif, html strings.Builder
	must(t, cmp.Or(result.WriteText(&text, false), result.WriteJSON(&json), result.WriteMarkdown(&markdown), result.WriteSARIF(&sarif), web.WriteFile(&html, result, detail)))
	return map[string]string{"text": text.String(), "JSON": json.String(), "Markdown": markdown.String(), "SARIF": sarif.String(),
		"HTML": html.String(), "comment": result.Comment(report.CommentOptions{}), "detail": toJSON(t, detail)}
}

func (v *vaulted) verify(t *testing.T, shown map[string]string) {
	t.Helper()
	for _, view := range object.SortedKeys(shown) {
		for _, telltale := range v.telltales {
			if i := strings.Index(shown[view], telltale); i >= 0 {
				t.Fatalf("the %s shows %s in %q", view, telltale, shown[view][max(0, i-200):i+len(telltale)])
			}
		}
	}
}

func TestNoGeneratedSecretReachesAnyView(t *testing.T) {
	eachSeed(t, 4, func(t *testing.T, random *rand.Rand) {
		v := newVaulted(random)
		options := scene{files: v.base, change: v.head}.stage(t).Options
		old := options
		old.Ref, old.Base = "main", ""
		options.Live = applied(t, old)
		v.verify(t, views(t, options))

		// Without a base, nothing but their places tells the secrets of live state.
		options.Base = ""
		v.verify(t, views(t, options))
		var state strings.Builder
		refusal := checker.Snapshot(t.Context(), options, &state)
		options.Apps = []string{"db"}
		must(t, checker.Snapshot(t.Context(), options, &state))
		v.verify(t, map[string]string{"snapshot": state.String(), "error": fmt.Sprint(refusal)})
	})
}
