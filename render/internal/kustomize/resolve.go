package kustomize

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/driftlens/driftlens/internal/object"
)

// maxVisits bounds bases that include one another many times over.
const maxVisits = 10_000

// resolver walks kustomizations in the order in which Kustomize will.
type resolver struct {
	in    Input
	flags flags
	tree  *tree
	// reachOnly is set where only the reads matter.
	reachOnly bool

	visits    int
	visited   map[string]bool
	ownSchema bool
	encrypted map[string]bool
	// manifests lists the files that Kustomize will parse, to find a syntax error in once a build has failed.
	manifests []manifest
	// origins says where the content of a written file came from.
	origins map[string]resource.Origin
}

type manifest struct {
	name string
	text []byte
}

// layer is one visit to a kustomization.
type layer struct {
	*types.Kustomization
	parent    *layer
	mount     *mount
	dir, file string
	text      []byte
	// chartNamespace is the nearest namespace that this layer or one above it sets.
	chartNamespace string
}

func newResolver(in Input, reachOnly bool) *resolver {
	return &resolver{
		in: in, flags: parseFlags(in.BuildOptions), tree: newTree(in.Repo), reachOnly: reachOnly,
		visited: map[string]bool{}, encrypted: map[string]bool{}, origins: map[string]resource.Origin{},
	}
}

// stops reports whether an error ends the walk.
func (r *resolver) stops(err error) bool { return err != nil && !r.reachOnly }

func (r *resolver) root() (*layer, error) {
	dir, _, err := r.tree.locate(path.Join(r.tree.repo().root, r.in.Dir))
	if err != nil {
		return nil, object.InFile(r.in.Dir, plain(err))
	}
	l, err := r.open(dir, nil)
	if err != nil {
		return nil, err
	}
	if err := r.override(l); r.stops(err) {
		return nil, object.InFile(r.tree.show(l.file), err)
	}
	return l, r.resolve(l)
}

// open reads the kustomization of a folder.
func (r *resolver) open(dir string, parent *layer) (*layer, error) {
	l := &layer{Kustomization: &types.Kustomization{}, parent: parent, dir: dir}
	l.mount, _ = r.tree.split(dir)
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		file := path.Join(dir, name)
		text, err := r.tree.original(file)
		if err != nil {
			continue
		} else if l.file != "" {
			return nil, fmt.Errorf("%s has more than one kustomization file", r.tree.show(dir))
		}
		l.file, l.text = file, text
	}
	if l.file == "" {
		return nil, fmt.Errorf("%s has no kustomization.yaml", r.tree.show(dir))
	}
	if err := object.CheckAliases(l.text); err != nil {
		return nil, r.inLayer(l, "", err)
	}
	if err := l.Unmarshal(l.text); err != nil {
		return nil, r.malformed(l, err)
	}
	l.FixKustomization()
	return l, nil
}

// resolve makes everything that the layer names local, and writes the kustomization that Kustomize will read.
func (r *resolver) resolve(l *layer) error {
	if l.CheckEmpty() != nil {
		return r.inLayer(l, "", errors.New("the kustomization is empty"))
	}
	if problems := l.EnforceFields(); len(problems) > 0 {
		return r.inLayer(l, "", errors.New(problems[0]))
	}
	l.chartNamespace = l.Namespace
	if l.parent != nil {
		l.chartNamespace = cmp.Or(l.Namespace, l.parent.chartNamespace)
	}
	r.ownSchema = r.ownSchema || len(l.OpenAPI) > 0
	for _, step := range []func(*layer) error{r.resources, r.files, r.charts, r.generators, r.components, r.transformers} {
		if err := step(l); r.stops(err) {
			return err
		}
	}
	// Argo CD's Kustomize 5.8.1 counts volumeClaimTemplates among the templates; the library's 5.8.2 must be told to.
	for i := range l.Labels {
		l.Labels[i].IncludeVolumeClaimTemplates = l.Labels[i].IncludeTemplates
	}
	// With its plugins left out, a kustomization could be refused as empty.
	l.MetaData = cmp.Or(l.MetaData, &types.ObjectMeta{})
	data, err := json.Marshal(l.Kustomization)
	r.tree.write(l.file, data)
	return err
}

// rewrite replaces each entry of a list by its local form. An empty result drops the entry.
func (r *resolver) rewrite(l *layer, entries *[]string, local func(*layer, string) (string, error)) error {
	var out []string
	for _, entry := range *entries {
		resolved, err := local(l, entry)
		if r.stops(err) {
			return r.inLayer(l, entry, err)
		} else if err == nil && resolved != "" {
			out = append(out, resolved)
		}
	}
	*entries = out
	return nil
}

func (r *resolver) resources(l *layer) error {
	return r.rewrite(l, &l.Resources, func(l *layer, entry string) (string, error) {
		local, _, err := r.resource(l, entry)
		return local, err
	})
}

func (r *resolver) components(l *layer) error { return r.rewrite(l, &l.Components, r.folder) }

// resource resolves an entry that is a file or a folder. For a file it also returns the content, which is never nil.
func (r *resolver) resource(l *layer, entry string) (local string, text []byte, err error) {
	if isURL(entry) {
		local, text, err = r.remoteFile(l, entry)
	} else if _, isDir, missing := r.tree.locate(l.join(entry)); missing == nil && !isDir {
		local = notRemote(entry)
		text, err = r.loadYAML(l, entry)
	}
	if local != "" || err != nil {
		return local, append([]byte{}, text...), err
	}
	local, err = r.folder(l, entry)
	return local, nil, err
}

// folder resolves a base or a component.
func (r *resolver) folder(l *layer, entry string) (string, error) {
	dir, local, err := r.findFolder(l, entry)
	if err != nil {
		return "", fmt.Errorf("%s: %w", showURL(entry), plain(err))
	}
	for above := l; above != nil; above = above.parent {
		if under(above.dir, dir) {
			return "", fmt.Errorf("%s is a cycle: it is or holds a kustomization that includes it", showURL(entry))
		}
	}
	if r.reachOnly && r.visited[dir] {
		return local, nil
	}
	r.visited[dir] = true
	if r.visits++; r.visits > maxVisits {
		return "", fmt.Errorf("the build includes more than %d bases and components", maxVisits)
	}
	base, err := r.open(dir, l)
	if err != nil {
		return "", err
	}
	return local, r.resolve(base)
}

func (r *resolver) findFolder(l *layer, entry string) (dir, local string, err error) {
	m, dir, local := l.mount, l.join(entry), notRemote(entry)
	if remote, ok := parseRemote(entry); ok {
		if m, err = r.clone(remote); err != nil {
			return "", "", err
		}
		dir = path.Join(m.root, remote.dir)
		local = relative(l.dir, dir)
	}
	if !under(dir, m.root) {
		return "", "", errOutside
	}
	dir, isDir, err := r.tree.locate(dir)
	if err == nil && !isDir {
		err = errors.New("it is a file, where a folder is needed")
	}
	return dir, local, err
}

// notRemote spells a relative path so that Kustomize cannot take it for a repository.
func notRemote(entry string) string { return "./" + entry }

func (l *layer) join(entry string) string {
	if path.IsAbs(entry) {
		return "/" // No absolute path lies in a repository.
	}
	return path.Join(l.dir, entry)
}

// load reads a file or URL that a layer names, under Kustomize's restriction to the layer's folder.
func (r *resolver) load(l *layer, entry string) ([]byte, error) {
	if isURL(entry) {
		return r.fetch(entry)
	}
	file, _, err := r.tree.locate(l.join(entry))
	if err == nil {
		err = r.restrict(l, file)
	}
	var text []byte
	if err == nil {
		text, err = r.tree.original(file)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", showURL(entry), plain(err))
	}
	if isSOPS(text) {
		r.encrypted[r.tree.show(file)+" is encrypted with SOPS"] = true
	}
	return text, nil
}

func (r *resolver) restrict(l *layer, file string) error {
	switch {
	case !under(file, l.mount.root):
		return errOutside
	case !under(file, l.dir) && (!r.flags.anyFile || l.mount.url != ""):
		return errors.New("the file is outside the kustomization's folder, which needs --load-restrictor LoadRestrictionsNone in kustomize.buildOptions")
	}
	return nil
}

// loadYAML is load for a file that Kustomize will parse.
func (r *resolver) loadYAML(l *layer, entry string) ([]byte, error) {
	text, err := r.load(l, entry)
	if err != nil {
		return nil, err
	}
	return text, r.admit(r.name(l, entry), text)
}

func (r *resolver) name(l *layer, entry string) string {
	if isURL(entry) {
		return showURL(entry)
	}
	return r.tree.show(l.join(entry))
}

// admit lets YAML through to Kustomize, unless parsing it would never end.
func (r *resolver) admit(name string, text []byte) error {
	r.manifests = append(r.manifests, manifest{name, text})
	if err := object.CheckAliases(text); err != nil {
		return placedError{object.InFile(name, err)}
	}
	return nil
}

// isSOPS leaves out a SopsSecret, which is applied as it is and decrypted in the cluster.
func isSOPS(text []byte) bool {
	has := func(s string) bool { return bytes.Contains(text, []byte(s)) }
	return has("ENC[AES256_GCM,") && slices.ContainsFunc([]string{"sops:", `"sops"`, "sops_mac", "[sops]"}, has) && !has("SopsSecret")
}

// keep writes a file into the layer's folder and returns its name there.
func (r *resolver) keep(l *layer, data []byte, origin resource.Origin) string {
	name := fmt.Sprintf(".resolved-%d", len(r.origins))
	r.origins[path.Join(l.dir, name)] = origin
	r.tree.write(path.Join(l.dir, name), data)
	return name
}
