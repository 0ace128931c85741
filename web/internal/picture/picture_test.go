package picture

import (
	"fmt"
	"html/template"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/driftlens/driftlens/internal/detail"
	"github.com/driftlens/driftlens/report"
)

var (
	now   = time.Date(2026, 3, 4, 12, 0, 0, 0, time.UTC)
	links = Links{
		Cause: func(c report.Cause) (string, string) {
			if c.Line == 0 {
				return "", ""
			}
			return fmt.Sprint("#line-", c.Line), fmt.Sprint("k", c.Line)
		},
		Field: func(r report.Ref, _ string) string { return "#" + r.Name },
	}
)

func cause(line int, path string) report.Cause {
	return report.Cause{Path: path, Role: "value", File: "clusters/prod/mongodb/values.yaml", Line: line, Text: "  enabled: true"}
}

func set(name string, pods int) report.Workload {
	return report.Workload{Kind: "StatefulSet", Namespace: "db", Name: name, Pods: pods}
}

// tangle has a shared value, a shared workload, a loop, an uncertain restart and a field with no cause.
func tangle() []detail.Restart {
	database := report.Ref{Kind: "PerconaServerMongoDB", Namespace: "db", Name: "orders"}
	primary := set("orders-rs0", 3)
	primary.Note = "the primary steps down"
	return []detail.Restart{
		{Causes: []report.Cause{cause(4, "backup.enabled"), cause(9, "image.tag")}, Resource: database, Field: "spec.image",
			Rolls: []report.Workload{primary, set("orders-cfg", 3)}, MayRoll: []report.Workload{set("orders-mongos", 2)}},
		{Causes: []report.Cause{cause(9, "image.tag"), {Path: "replsets.rs0.podSecurityContext.fsGroup", Role: "unset"}}, Resource: database,
			Field: `spec.replsets[name=rs0].annotations["kubectl.kubernetes.io/restartedAt"]`, Rolls: []report.Workload{set("orders-rs0", 0)}, Loop: true},
		{Resource: report.Ref{Kind: "Secret", Name: "users"}, MayRoll: []report.Workload{set("exporter", 0)}},
	}
}

// crowd has causes that all move one field, which rolls all the workloads.
func crowd(causes, workloads int) []detail.Restart {
	r := detail.Restart{Resource: report.Ref{Kind: "ConfigMap", Name: "shared"}, Field: "data"}
	for i := range causes {
		r.Causes = append(r.Causes, cause(i+1, fmt.Sprint("config.option", i)))
	}
	for i := range workloads {
		r.Rolls = append(r.Rolls, set(fmt.Sprint("shard-", i), 1+i*i*i))
	}
	return []detail.Restart{r}
}

func history(revisions int, cycles ...[]string) detail.Timeline {
	t := detail.Timeline{Workload: set("orders-rs0", 3)}
	for i := range revisions {
		t.Revisions = append(t.Revisions, detail.Revision{Number: int64(i + 1), Created: now.Add(time.Duration(i-revisions) * 25 * time.Minute)})
	}
	for n, cycle := range cycles {
		f := detail.Flip{Path: fmt.Sprintf("spec.template.spec.containers[name=mongod].env[%d].value", n)}
		for i := range revisions {
			f.Values = append(f.Values, cycle[i%len(cycle)])
		}
		t.Flips = append(t.Flips, f)
	}
	return t
}

func drawn(t *testing.T) func(template.HTML, error) string {
	return func(html template.HTML, err error) string {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return strings.ReplaceAll(string(html), "<wbr>", "")
	}
}

// matches fails unless the pattern's first group finds just what is wanted.
func matches(t *testing.T, html, pattern string, want ...string) {
	t.Helper()
	var got []string
	for _, m := range regexp.MustCompile(pattern).FindAllStringSubmatch(html, -1) {
		got = append(got, m[1])
	}
	if !slices.Equal(got, want) {
		t.Errorf("%s finds %q, want %q", pattern, got, want)
	}
}

func TestFlowMergesEqualNodes(t *testing.T) {
	html := drawn(t)(Flow(append(tangle(), tangle()...), links))
	matches(t, html, `flow-value [^>]*data-v="(.*?)"`, "k9", "k4")
	matches(t, html, `flow-field [^>]*data-v="(.*?)"`, "k9", "k4 k9")
	matches(t, html, `flow-workload [^>]*data-v="(.*?)"`, "k4 k9", "k4 k9", "k4 k9")
	matches(t, html, `flow-workload .*flow-title">(.*?)<`, "orders-rs0", "orders-cfg", "orders-mongos", "exporter")
	matches(t, html, `<span>(.*?restarts?)<`, "3 pods restart", "3 pods restart", "2 pods may restart", "may restart")
	matches(t, html, `flow-line flow-out \S+ (flow-may)`, "flow-may", "flow-may")
	matches(t, html, `through field (.*?)<`, "1, 2", "2", "2")
	matches(t, html, `↻</span> (.*?)<`, "again and again")
	matches(t, html, `(Not \w+)`, "Not traced")
	if pods := strings.Count(html, `"flow-pod"`); pods != 8 {
		t.Errorf("%d pods are drawn, want 8", pods)
	}
}

func TestFlowKeepsTheSurestReason(t *testing.T) {
	w := []report.Workload{set("db", 1)}
	html := drawn(t)(Flow([]detail.Restart{{Field: "a", MayRoll: w, Loop: true}, {Field: "b", Rolls: w}}, Links{}))
	matches(t, html, `<span>(.*?restarts?)<`, "1 pod restarts")
	matches(t, html, `↻</span> (.*?)<`, "perhaps again and again")
	matches(t, html, `through field (.*?)<`, "1, perhaps 2")
}

func TestFlowIsBounded(t *testing.T) {
	html := drawn(t)(Flow(crowd(50, 100), links))
	matches(t, html, `Not drawn: (.*?)<`, "40 more values and 90 more workloads.")
	matches(t, html, `flow-field [^>]* (k50)"`, "k50")

	var apart []detail.Restart
	for i := range 100 {
		apart = append(apart, detail.Restart{Causes: []report.Cause{cause(i+1, "v")}, Field: fmt.Sprint(i), MayRoll: []report.Workload{set(fmt.Sprint(i), 0)}})
	}
	html = drawn(t)(Flow(append(apart, crowd(0, 1)...), links))
	matches(t, html, `Not drawn: (.*?)<`, "91 more values, 91 more fields and 91 more workloads.")
	matches(t, html, `>(shard-0)<`, "shard-0")
}

func TestNothingToDraw(t *testing.T) {
	if html := drawn(t)(Flow(crowd(1, 0), links)) + drawn(t)(Timeline(detail.Timeline{}, now)); html != "" {
		t.Errorf("got %q", html)
	}
}

func TestTimelineLetters(t *testing.T) {
	h := history(4, []string{"x", "y"}, []string{"", "z"})
	h.Flips[1].Values = h.Flips[1].Values[:3]
	html := drawn(t)(Timeline(h, now))
	matches(t, html, `<li class="timeline-mark .*?>(.)`, "A", "B", "A", "B", "–", "A", "–", "?")
	matches(t, html, `<td>(\w: <code>\w)`, "A: <code>x", "B: <code>y", "A: <code>z", "A: <code>x", "B: <code>y")
}

func TestTimelineTimes(t *testing.T) {
	h := history(5)
	for i, age := range []time.Duration{72 * time.Hour, 5 * time.Minute, 190 * time.Minute, -time.Hour} {
		h.Revisions[i].Created = now.Add(-age)
	}
	h.Revisions[4].Created = time.Time{}
	const cell = `</th><td>(?:<time.*?>)?(.*?)<`
	html := strings.ReplaceAll(drawn(t)(Timeline(h, now)), "\u00a0", " ")
	matches(t, html, cell, "3 days ago", "5 min ago", "3 h 10 min ago", "just now", "not known")
	matches(t, html, `"row">(\d).*came back`, "3")
	matches(t, drawn(t)(Timeline(history(1), time.Time{})), cell, "4\u00a0Mar 2026 11:35")
}

func TestTimelineIsBounded(t *testing.T) {
	long := strings.Repeat("é", 5000)
	html := drawn(t)(Timeline(history(30, slices.Repeat([][]string{{long + "1" + long, long + "2" + long}}, 9)...), now))
	matches(t, html, `Not drawn: (.*?)<`, "18 earlier revisions and 1 more field.")
	matches(t, html, `"row">(18|19|30)<`, "19", "30")
	matches(t, html, `</span> <code>…é{30}(\d)é{1,160}…<`, slices.Repeat([]string{"1", "2"}, maxFlips)...)
}

func TestTextStaysText(t *testing.T) {
	const bad = `"'><script>alert(1)</script><img src=x onerror="alert(1)">`
	w := report.Workload{Kind: bad, Name: bad, Namespace: bad, Note: bad, Pods: -1}
	html := drawn(t)(Flow([]detail.Restart{{
		Causes:   []report.Cause{{Path: bad, Role: bad, File: bad, Repo: bad, Text: bad}},
		Resource: report.Ref{Kind: bad, Name: bad}, Field: bad, Rolls: []report.Workload{w},
	}}, Links{
		Cause: func(report.Cause) (string, string) { return "javascript:alert(1)", bad },
		Field: func(report.Ref, string) string { return bad },
	}))
	html += drawn(t)(Timeline(detail.Timeline{
		Workload: w, Revisions: []detail.Revision{{Name: bad}}, Flips: []detail.Flip{{Path: bad, Values: []string{bad}}},
	}, now))
	matches(t, html, `(<script|<img|onerror="|javascript:|<style|style=)`)
	if !strings.Contains(html, template.HTMLEscapeString(bad)) {
		t.Error("the text is missing")
	}
}
