package check_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"helm.sh/helm/v3/pkg/chartutil"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/testenv"
	"github.com/driftlens/driftlens/report"
)

// mistake is a wrong way to write a part of a section, and a right one. Each > stands for a level of indentation.
type mistake struct{ wrong, right string }

var mistakes = []mistake{
	{">replicsa: 3\n", ">replicas: 3\n"},
	{">replicsa: 3   # why\n", ">replicas: 3\n"},
	{">image:\n>>nmae: db\n", ">image: {name: db}\n"}, //nolint:misspell // The slip is meant.
	{">image: {tag: 1.10, name: db}\n", ">image: {tag: '1.10', name: db}\n"},
	{">image:\n>>tag: 1.10 # why\n", ">image: {tag: '1.10'}\n"},
	{">image:\n>>name: “db”\n", ">image: {name: db}\n"},
	{">image:\n>>name: db\u00a0\n", ">image: {name: db}\n"},
	{">image:\n>>name: db\n>image:\n>>tag: v2\n", ">image: {name: db, tag: v2}\n"},
	{">image:\n", ""},
	{">replicas: 0\n", ">replicas: '0'\n"},
}

// bystanders are the other entries of a section. N is a number of their own.
var bystanders = []string{
	">noteN: 'it''s'  # kept\n", "\n>noteN: é\n", ">noteN: |\n>>a: b\n>># text\n", ">noteN: &aN [x,  y]\n>copyN: *aN\n", ">noteN:\n>- a\n", ">dbNPassword: hunter-N-two\n",
}

// section is a top-level key of a values file with one mistake between two bystanders.
type section struct {
	name, before, after string
	mistake
}

func generateSections(random *rand.Rand) (sections []section, chart files) {
	var defaults, template string
	indent := strings.NewReplacer(">", pick(random, "  ", "    ")).Replace
	for i, n := range random.Perm(len(mistakes))[:6] {
		bystander := func(id int) string { return strings.ReplaceAll(pick(random, bystanders...), "N", fmt.Sprint(id)) }
		s := section{name: fmt.Sprint("part", i), mistake: mistake{indent(mistakes[n].wrong), indent(mistakes[n].right)}}
		s.before, s.after = indent(pick(random, "", "# About\n")+s.name+":\n"+bystander(2*i)), indent(pick(random, "", bystander(2*i+1)))
		sections, defaults = append(sections, s), defaults+s.name+": {replicas: 1, image: {name: x, tag: v1}}\n"
		template += fmt.Sprintf("  %s: {{ with .Values.%[1]s }}{{ cat (.replicas | default 2) (.image).name (.image).tag | quote }}{{ end }}\n", s.name)
		for _, key := range []string{"note%d", "copy%d", "db%dPassword"} {
			template += fmt.Sprintf("{{- $_ := toJson (list .Values.%[1]s."+strings.Replace(key, "%d", "%[2]d", 1)+" .Values.%[1]s."+strings.Replace(key, "%d", "%[3]d", 1)+") }}\n", s.name, 2*i, 2*i+1)
		}
	}
	return sections, files{"c/values.yaml": defaults, "c/templates/a.yaml": settings("a", "x") + template}
}

// written returns the values with other text in place of one section's mistake.
func written(sections []section, mended int, with string) (text string) {
	for i, s := range sections {
		if i == mended {
			s.wrong = with
		}
		text += s.before + s.wrong + s.after
	}
	return text
}

func TestAFixChangesOnlyItsOwnLinesAndValues(t *testing.T) {
	eachSeed(t, 5, func(t *testing.T, random *rand.Rand) {
		sections, chart := generateSections(random)
		inline, mark, eol, unended := random.IntN(3) == 0, pick(random, "", "", "\ufeff"), pick(random, "\n", "\r\n"), random.IntN(3) == 0
		name := map[bool]string{true: "db.yaml", false: "db-values.yaml"}[inline]
		save := func(values string) string {
			return mark + strings.ReplaceAll(valuesIn("db", "c", values, inline)[name], "\n", eol)
		}
		original := save(written(sections, -1, ""))
		if unended {
			original = strings.TrimSuffix(original, eol)
		}
		st := scene{files: merged(chart, valuesIn("db", "c", "", inline), files{name: original})}.stage(t)
		result := st.run(t)
		findings := onlyApp(t, result).Findings
		for i, s := range sections {
			at := slices.IndexFunc(findings, func(f report.Finding) bool { return f.Fix != nil && strings.HasPrefix(f.Causes[0].Path, s.name+".") })
			if at < 0 {
				t.Errorf("%s has no fix in\n%s\n%s", s.name, original, outline(result))
				continue
			}
			fixed := applyFix(t, name, original, findings[at].Fix)
			whole := fixed
			if unended {
				whole += eol
			}
			// All that stands before and after the mistake's lines must still be there, byte for byte.
			const place = "PLACE\n"
			before, after, _ := strings.Cut(save(written(sections, i, place)), strings.TrimSpace(place)+eol)
			if !strings.HasPrefix(whole, strings.TrimRight(before, " ")) || !strings.HasSuffix(whole, after) || strings.Count(whole, "\n") != strings.Count(whole, eol) ||
				strings.Count(whole, "# why") != strings.Count(original, "# why") {
				t.Errorf("the fix of %s makes\n%q of\n%q", s.name, fixed, original)
			}
			want := save(written(sections, i, s.right))
			if unended {
				want = strings.TrimSuffix(want, eol)
			}
			if got, want := valuesOf(t, fixed, inline), valuesOf(t, want, inline); got != want {
				t.Errorf("the fix of %s gives\n%s, want\n%s", s.name, got, want)
			}
		}
	})
}

// applyFix returns what git apply makes of a file, which must be the only one that the patch names.
func applyFix(t *testing.T, name, original string, fix *report.Fix) string {
	t.Helper()
	dir, args := t.TempDir(), []string{"-c", "core.autocrlf=false", "apply"}
	if strings.Contains(fix.Summary, "--unidiff-zero") {
		args = append(args, "--unidiff-zero")
	}
	if !fix.Verified || strings.Count("\n"+fix.Patch, "\n--- ") != 1 || strings.Contains(fix.Patch, "hunter") {
		t.Errorf("the fix is not verified, edits two files or shows a secret: %+v", fix)
	}
	testenv.Write(t, dir, files{name: original})
	testenv.Run(t, dir, fix.Patch, "git", args...)
	fixed, err := os.ReadFile(filepath.Join(dir, name))
	must(t, err)
	return string(fixed)
}

// valuesOf returns as JSON what Helm reads from a values file, or from an Application's inline values.
func valuesOf(t *testing.T, text string, inline bool) string {
	t.Helper()
	values, err := chartutil.ReadValues([]byte(text))
	if must(t, err); inline {
		return valuesOf(t, object.Object(values).Str("spec", "source", "helm", "values"), false)
	}
	return object.Text(values.AsMap())
}
