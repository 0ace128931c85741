package helm

import (
	"path"
	"slices"

	"helm.sh/helm/v3/pkg/chart"

	"github.com/driftlens/driftlens/internal/secret"
	"github.com/driftlens/driftlens/render/internal/lab"
)

// Blank is the content of a chart's file that a render is not to see.
const Blank = "# stand-in\n"

// FileUse sorts the files in Git that templates can get through .Files: into those that the output does not depend
// on, and those that flow into a Secret. In a release that does not render, all are unread.
func (r *Release) FileUse() (unread, secrets []string) {
	var paths []string
	byPath := map[string][]*chart.File{}
	eachChart(r.chart.helm, func(c *chart.Chart) {
		for _, file := range c.Files {
			// Helm prints CRDs by itself, and reads the rest to load the chart.
			if home, inGit := r.chart.homes[c]; inGit && !slices.Contains([]string{".helmignore", "requirements.yaml", "requirements.lock"}, file.Name) &&
				!slices.ContainsFunc(c.CRDObjects(), func(crd chart.CRD) bool { return crd.File == file }) {
				name := path.Join(home.Dir, file.Name)
				paths, byPath[name] = append(paths, name), append(byPath[name], file)
			}
		}
	})
	if r.plain == nil {
		return paths, nil
	}
	unread = slices.Clone(paths)
	lab.Bisect(&lab.Budget{}, paths, func(names []string) lab.Outcome {
		var files []*chart.File
		for _, name := range names {
			files = append(files, byPath[name]...)
		}
		return r.withBlank(files)
	}, lab.Outcome.Any, func(name string, outcome lab.Outcome) {
		unread = slices.DeleteFunc(unread, func(other string) bool { return other == name })
		for key, moves := range outcome.Moves {
			for _, move := range moves {
				if secret.IsData(key, move.Path) && !slices.Contains(secrets, name) {
					secrets = append(secrets, name)
				}
			}
		}
	})
	return unread, secrets
}

// withBlank renders a copy of the chart in which the files are blank.
func (r *Release) withBlank(files []*chart.File) lab.Outcome {
	r.budget.Tick()
	in, err := r.prepare(r.user, r.kept.pinned)
	if err != nil {
		return lab.Outcome{Failed: true}
	}
	eachChart(in.chart, func(c *chart.Chart) {
		c.Files = slices.Clone(c.Files)
		for i, file := range c.Files {
			if slices.Contains(files, file) {
				c.Files[i] = &chart.File{Name: file.Name, Data: []byte(Blank)}
			}
		}
	})
	docs, err := r.render(in, nil, nil)
	if err != nil {
		return lab.Outcome{Failed: true}
	}
	return r.withoutNoise(lab.Compare(r.plain, docs))
}
