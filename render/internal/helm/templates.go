package helm

import (
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chart"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/render/internal/lab"
	"github.com/driftlens/driftlens/render/internal/tmpl"
)

// tplTexts returns the strings among values that look like templates.
func tplTexts(values any) []string {
	var texts []string
	object.Leaves(values, func(path object.Path, value any) {
		for _, candidate := range []any{value, path.LastKey()} {
			if text, ok := candidate.(string); ok && strings.Contains(text, "{{") {
				texts = append(texts, text)
			}
		}
	})
	return texts
}

// ownTexts returns the chart's default values and files that tpl may run.
func (c *Chart) ownTexts() []string {
	var texts []string
	eachChart(c.helm, func(sub *chart.Chart) {
		texts = append(texts, tplTexts(sub.Values)...)
		for _, file := range sub.Files {
			if text := string(file.Data); strings.Contains(text, "{{") && !strings.HasSuffix(file.Name, ".md") && !strings.HasPrefix(file.Name, "crds/") {
				texts = append(texts, text)
			}
		}
	})
	return texts
}

func (r *Release) mayBeUnstable() bool {
	c := r.chart
	if c.unstable == nil {
		found := slices.ContainsFunc(c.ownTexts(), tmpl.MayBeUnstable)
		eachChart(c.helm, func(sub *chart.Chart) {
			found = found || slices.ContainsFunc(sub.Templates, func(f *chart.File) bool {
				return !strings.HasSuffix(f.Name, "NOTES.txt") && tmpl.MayBeUnstable(string(f.Data))
			})
		})
		c.unstable = &found
	}
	return *c.unstable || slices.ContainsFunc(tplTexts(r.user), tmpl.MayBeUnstable)
}

// rewritten returns the chart with templates that a Pin can hold still.
func (c *Chart) rewritten() *chart.Chart {
	if c.pinned == nil {
		c.pinned = clone(c.helm)
		rewrite(c.pinned, c.Name())
	}
	return c.pinned
}

func rewrite(c *chart.Chart, dir string) {
	templates := make([]*chart.File, len(c.Templates))
	for i, file := range c.Templates {
		templates[i] = &chart.File{Name: file.Name, Data: []byte(tmpl.Rewrite(dir+"/"+file.Name, string(file.Data)))}
	}
	c.Templates = templates
	done := map[*chart.Chart]bool{}
	for _, sub := range subcharts(c) {
		if !done[sub.chart] {
			done[sub.chart] = true
			rewrite(sub.chart, dir+"/charts/"+sub.key)
		}
	}
}

// reads returns what the templates may read, on any branch and with every subchart switched on.
func (r *Release) reads() *tmpl.Reads {
	if r.known == nil {
		texts := tplTexts(r.user)
		id := strings.Join(texts, "\x00")
		if r.chart.reads[id] == nil {
			if len(r.chart.reads) > 16 {
				clear(r.chart.reads)
			}
			r.chart.reads[id] = tmpl.Analyse(outline(r.chart.helm, "", r.chart.Name()), append(texts, r.chart.ownTexts()...))
		}
		r.known = r.chart.reads[id]
	}
	return r.known
}

func outline(c *chart.Chart, key, dir string) tmpl.Chart {
	out := tmpl.Chart{Key: key, Dir: dir, Templates: map[string]string{}}
	for _, file := range c.Templates {
		out.Templates[file.Name] = string(file.Data)
	}
	for _, dependency := range c.Metadata.Dependencies {
		if dependency.Condition != "" {
			out.Switches = append(out.Switches, strings.Split(dependency.Condition, ",")...)
		}
		for _, tag := range dependency.Tags {
			out.Switches = append(out.Switches, "tags."+tag)
		}
	}
	for _, sub := range subcharts(c) {
		out.Subcharts = append(out.Subcharts, outline(sub.chart, sub.key, dir+"/charts/"+sub.key))
	}
	return out
}

// readBy keeps the values that the templates of the given objects may read.
func (r *Release) readBy(keys []object.Key, leaves []leaf) []leaf {
	docs, reads := lab.ByKey(r.plain), r.reads()
	templates := map[string]bool{}
	for _, key := range keys {
		templates[docs[key].From] = true
	}
	return slices.DeleteFunc(slices.Clone(leaves), func(l leaf) bool {
		for template := range templates {
			if reads.ReadBy(template, l.path) {
				return false
			}
		}
		return true
	})
}
