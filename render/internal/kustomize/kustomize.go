// Package kustomize builds a kustomization as Argo CD does.
//
// Kustomize fetches URLs and runs git and helm with no hook to stop it. So a resolver first walks every
// reachable kustomization, gets such entries through the caller, and writes a copy that names only local files.
package kustomize

import (
	"fmt"
	"io/fs"
	"path"

	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/driftlens/driftlens/internal/app"
	"github.com/driftlens/driftlens/internal/object"
)

// Input is a kustomization and everything that a build may reach.
type Input struct {
	// Repo is rooted at the repository's root. If it is an fs.ReadLinkFS, a symlink counts as
	// the place that it leads to, as it does for Kustomize.
	Repo    fs.FS
	Dir     string
	Options app.Kustomize
	Env     app.Env
	// BuildOptions is argocd-cm's kustomize.buildOptions. Nil means unknown: charts are then rendered,
	// and plugins are reported in Result.Encrypted and not as errors.
	BuildOptions *string
	// Git returns the tree of a remote base or component. An empty ref is the default branch.
	Git func(url, ref string) (fs.FS, error)
	// URL returns a file that is given by an http or https URL.
	URL func(url string) ([]byte, error)
	// Helm renders a chart to a YAML stream.
	Helm func(Chart) ([]byte, error)
}

// Chart is what Kustomize would tell `helm template`.
type Chart struct {
	// Files and Dir are set where the chart lies under chartHome. Otherwise Repo, Name and Version say what to pull.
	Files fs.FS
	Dir   string

	Repo, Name, Version, ReleaseName, Namespace, KubeVersion string
	APIVersions                                              []string
	IncludeCRDs, SkipHooks, SkipTests                        bool
	// Devel lets a pull with no Version take a prerelease.
	Devel bool
	// Values returns the -f files in order, given the chart's own values.yaml.
	Values func(chartDefaults []byte) ([][]byte, error)
}

// Result is a build. Files and Encrypted are also set when the build fails.
type Result struct {
	Objects []object.Object
	// Files holds every file of Repo that was read, sorted.
	Files []string
	// Encrypted says why parts cannot be built: SOPS files, and plugins such as ksops.
	Encrypted []string
}

// Find returns the path of dir's kustomization file, or "".
func Find(repo fs.FS, dir string) string {
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		file := path.Join(dir, name)
		if info, err := fs.Stat(repo, file); err == nil && !info.IsDir() {
			return file
		}
	}
	return ""
}

// Build applies the Application's overrides to the kustomization in in.Dir, and builds it.
func Build(in Input) (Result, error) {
	r := newResolver(in, false)
	objects, err := r.build()
	return Result{Objects: objects, Files: object.SortedKeys(r.tree.repo().read), Encrypted: object.SortedKeys(r.encrypted)}, err
}

// Reach reads every file and folder of in.Repo that Build would read. It calls none of in's callbacks,
// and goes on after an error.
func Reach(in Input) {
	in.Git, in.URL, in.Helm = nil, nil, nil
	_, _ = newResolver(in, true).root()
}

func (r *resolver) build() ([]object.Object, error) {
	if r.flags.err != nil {
		return nil, r.flags.err
	}
	root, err := r.root()
	if err != nil {
		return nil, err
	}
	resources, err := r.run(root.dir, r.flags.reorder)
	if err != nil {
		return nil, r.explain(root, err)
	}
	objects := make([]object.Object, 0, resources.Size())
	for _, resource := range resources.Resources() {
		data, err := resource.MarshalJSON()
		if err != nil {
			return nil, r.explain(root, fmt.Errorf("%s: %w", resource.CurId(), err))
		}
		o, err := object.FromJSON(data)
		if err != nil {
			return nil, r.explain(root, err)
		}
		objects = append(objects, r.withBuildMetadata(root, o))
	}
	return objects, nil
}
