package helm

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
)

// Fetch returns a chart's archive from a Helm or OCI repository.
type Fetch func(repo, name, version string) ([]byte, error)

// Folder loads a chart from a repository. As in Argo CD, dependencies are built only if one is missing from
// charts/. With a nil fetch, those that are not in the repository are left out.
func (c *Cache) Folder(repo fs.FS, home Home, fetch Fetch) (*Chart, error) {
	own, err := c.folder(repo, home)
	if err != nil || len(missing(own.helm)) == 0 {
		return own, err
	}
	wanted, err := lockedDependencies(own.helm)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", home.Dir, err)
	}
	var built []*Chart
	digest := own.digest
	for _, dependency := range wanted {
		sub, err := c.dependency(repo, home, own, dependency, fetch)
		if err != nil {
			return nil, fmt.Errorf("%s: dependency %s: %w", path.Join(home.Dir, "Chart.yaml"), dependency.Name, err)
		}
		if sub != nil && !slices.Contains(built, sub) {
			built, digest = append(built, sub), digest+sub.digest
		}
	}
	return c.load(digest, func() (*Chart, error) { return assemble(own, built), nil })
}

func missing(c *chart.Chart) []string {
	var names []string
	for _, dependency := range c.Metadata.Dependencies {
		if !hasSubchart(c, dependency.Name) {
			names = append(names, dependency.Name)
		}
	}
	return names
}

func hasSubchart(c *chart.Chart, name string) bool {
	return slices.ContainsFunc(c.Dependencies(), func(sub *chart.Chart) bool { return sub.Name() == name })
}

// lockedDependencies returns Chart.lock's versions where there is one, after the test that Helm makes of it.
func lockedDependencies(c *chart.Chart) ([]*chart.Dependency, error) {
	if c.Lock == nil {
		return c.Metadata.Dependencies, nil
	}
	// Helm hashes repository aliases after resolving them, and version 1 charts in two ways.
	aliased := slices.ContainsFunc(c.Metadata.Dependencies, func(d *chart.Dependency) bool {
		return strings.HasPrefix(d.Repository, "@") || strings.HasPrefix(d.Repository, "alias:")
	})
	data, err := json.Marshal([2][]*chart.Dependency{c.Metadata.Dependencies, c.Lock.Dependencies})
	if err != nil {
		return nil, err
	}
	if !aliased && c.Metadata.APIVersion != chart.APIVersionV1 && fmt.Sprintf("sha256:%x", sha256.Sum256(data)) != c.Lock.Digest {
		return nil, fmt.Errorf("the lock file Chart.lock is out of sync with Chart.yaml; run `helm dependency update`")
	}
	return slices.DeleteFunc(slices.Clone(c.Lock.Dependencies), func(d *chart.Dependency) bool { return d == nil }), nil
}

func (c *Cache) dependency(repo fs.FS, home Home, own *Chart, wanted *chart.Dependency, fetch Fetch) (*Chart, error) {
	dir, local := strings.CutPrefix(wanted.Repository, "file://")
	switch {
	case wanted.Repository == "" && !hasSubchart(own.helm, wanted.Name):
		return nil, fmt.Errorf("it has no repository and is not in %s", path.Join(home.Dir, "charts"))
	case wanted.Repository == "", !local && fetch == nil:
		return nil, nil
	case !local:
		data, err := fetch(wanted.Repository, wanted.Name, wanted.Version)
		if err != nil {
			return nil, err
		}
		return c.Archive(data)
	case path.IsAbs(dir) || !fs.ValidPath(path.Join(home.Dir, dir)):
		return nil, fmt.Errorf("%s lies outside the repository", wanted.Repository)
	}
	sub, err := c.folder(repo, Home{home.Repo, path.Join(home.Dir, dir)})
	if err != nil {
		return nil, err
	}
	if wanted.Version != "" && !chartutil.IsCompatibleRange(wanted.Version, sub.Version()) {
		return nil, fmt.Errorf("%s has version %s, which is not %s", wanted.Repository, sub.Version(), wanted.Version)
	}
	return sub, nil
}

// assemble gives a chart the built dependencies, in place of the archives that charts/ held.
func assemble(own *Chart, built []*Chart) *Chart {
	top := *own.helm
	out := &Chart{helm: &top, homes: maps.Clone(own.homes)}
	out.homes[&top] = own.homes[own.helm]
	top.SetDependencies()
	add := func(sub *chart.Chart, homes map[*chart.Chart]Home) {
		copied := *sub
		top.AddDependency(&copied)
		maps.Copy(out.homes, homes)
		if home, ok := homes[sub]; ok {
			out.homes[&copied] = home
		}
	}
	for _, sub := range own.helm.Dependencies() {
		if _, unpacked := own.homes[sub]; unpacked || !slices.ContainsFunc(built, func(b *Chart) bool { return b.Name() == sub.Name() }) {
			add(sub, own.homes)
		}
	}
	for _, sub := range built {
		add(sub.helm, sub.homes)
	}
	return out
}
