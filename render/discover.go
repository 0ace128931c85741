package render

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/driftlens/driftlens/internal/app"
	"github.com/driftlens/driftlens/internal/app/appset"
	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/internal/yamlpos"
	"github.com/driftlens/driftlens/render/internal/kustomize"
	"github.com/driftlens/driftlens/render/internal/remote"
)

// search lists the places that may hold Applications. The parent finds them by their text, and a child parses them.
type search struct {
	// Unread says which files could not be read.
	Unread []string
	Files  []string
	// Parsed is set where the files have been, so that only the bootstraps are left to find.
	Parsed bool
	// Charts have templates that print Applications. Kustomizations change their resources, and Plain ones only list them.
	Charts, Kustomizations, Plain []string
	Clusters                      []appset.Cluster
}

var (
	applicationKind = regexp.MustCompile(`["']?kind["']?\s*:\s*["']?Application(Set)?\b`)
	transforms      = regexp.MustCompile(`(?m)^(patches\w*|name(Prefix|Suffix)|replacements|components|transformers|helmCharts|vars):`)
)

func mentionsApplication(data []byte) bool {
	text := yamlpos.Text(data)
	return bytes.Contains(text, []byte("argoproj.io/")) && applicationKind.Match(text)
}

// scan reads on all cores, as it is the first thing that a check of a large repository waits for.
func scan(files fs.FS, dir string) (search, error) {
	var names []string
	var regular []bool
	err := fs.WalkDir(files, dir, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil && name == dir:
			return err
		case err != nil, entry.IsDir() && entry.Name() == "node_modules":
			return fs.SkipDir // A submodule that cannot be read fails the apps that use it.
		case !entry.IsDir():
			names, regular = append(names, name), append(regular, entry.Type().IsRegular())
		}
		return nil
	})
	parts := make([]search, runtime.GOMAXPROCS(0))
	var group sync.WaitGroup
	for part := range parts {
		group.Go(func() {
			for i := part * len(names) / len(parts); i < (part+1)*len(names)/len(parts); i++ {
				parts[part].add(files, names[i], regular[i])
			}
		})
	}
	group.Wait()
	var s search
	for _, part := range parts {
		s.Unread, s.Files, s.Charts = append(s.Unread, part.Unread...), append(s.Files, part.Files...), append(s.Charts, part.Charts...)
		s.Kustomizations, s.Plain = append(s.Kustomizations, part.Kustomizations...), append(s.Plain, part.Plain...)
	}
	slices.Sort(s.Charts)
	s.Charts = slices.Compact(s.Charts)
	return s, err
}

// add puts a file, or its folder or chart, on the list where it belongs, if any.
func (s *search) add(files fs.FS, name string, regular bool) {
	isKustomization := strings.EqualFold(strings.TrimSuffix(path.Base(name), path.Ext(name)), "kustomization")
	chart := chartAround(files, name)
	if !slices.Contains([]string{".yaml", ".yml", ".json"}, path.Ext(name)) && !isKustomization && chart == "" {
		return
	}
	switch data, err := fs.ReadFile(files, name); {
	case err != nil:
		// A symlink may lead to a folder or nowhere, and a file that it does lead to is found in its own place.
		if regular {
			s.Unread = append(s.Unread, fmt.Sprintf("%s was not searched for Applications: %v", name, err))
		}
	case isKustomization:
		if transforms.Match(data) {
			s.Kustomizations = append(s.Kustomizations, path.Dir(name))
		} else {
			s.Plain = append(s.Plain, path.Dir(name))
		}
	case path.Base(name) == "Chart.yaml" && bytes.Contains(data, []byte("name: argocd-apps")):
		s.Charts = append(s.Charts, path.Dir(name))
	case !yamlpos.IsUTF16(data) && bytes.IndexByte(data, 0) >= 0 && mentionsApplication(bytes.ReplaceAll(data, []byte{0}, nil)) && !mentionsApplication(data):
		s.Unread = append(s.Unread, name+" holds an Application, but is UTF-16 without a byte order mark; save it as UTF-8")
	case !mentionsApplication(data) && !resemblesApplication(data):
	case chart != "":
		s.Charts = append(s.Charts, chart)
	default:
		s.Files = append(s.Files, name)
	}
}

// chartAround returns the outermost chart whose templates hold the file, or "".
func chartAround(files fs.FS, name string) string {
	if !strings.Contains("/"+name, "/templates/") {
		return ""
	}
	found := ""
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if base := path.Base(dir); base == "templates" || found != "" && base == "charts" {
			if _, err := fs.Stat(files, path.Join(path.Dir(dir), "Chart.yaml")); err == nil {
				found = path.Dir(dir)
			}
		}
	}
	return found
}

// finder collects Applications from objects.
type finder struct {
	rendered.Found
	sources  *remote.Sources
	clusters []appset.Cluster
}

func discover(sources *remote.Sources, s search) (rendered.Found, error) {
	tree, err := sources.Tree("", "")
	if err != nil {
		return rendered.Found{}, err
	}
	f := finder{sources: sources, clusters: s.Clusters}
	for _, name := range s.Files {
		if s.Parsed {
			break
		}
		data, err := tree.ReadFile(name)
		if err != nil {
			return rendered.Found{}, err
		}
		sources.Step(name)
		f.file(tree, name, data)
	}
	sources.Step("")
	for _, dir := range s.Charts {
		f.Bootstraps = append(f.Bootstraps, app.Source{Path: dir, Helm: &app.Helm{}})
	}
	f.Bootstraps = append(f.Bootstraps, topKustomizations(tree, s)...)
	return f.Found, nil
}

func (f *finder) file(tree fs.FS, name string, data []byte) {
	for _, doc := range object.Documents(yamlpos.Text(data)) {
		if mentionsApplication(doc.Text) || resemblesApplication(doc.Text) {
			f.document(tree, name, doc)
		}
	}
}

func (f *finder) document(tree fs.FS, file string, doc object.Document) {
	o, err := doc.Decode()
	if err != nil && (isList(doc.Text) || !mentionsApplication(doc.Text)) {
		return // A JSON patch, a playbook or another tool's template, which only has an Application's words.
	} else if err != nil {
		f.Broken = append(f.Broken, brokenFile(file, doc.Text, doc.Line, object.InFile(file, err).Error()))
		return
	}
	for i, item := range o.Flatten() {
		origin := app.Origin{File: file, Line: doc.Line}
		if o["items"] != nil {
			origin.Root = object.Field("items").Index(i)
		}
		if kindByShape(item) == "" && underKustomization(tree, file) {
			continue // A patch.
		}
		f.add(item, origin)
	}
}

func isList(text []byte) bool {
	root := yamlpos.Parse(text).DocAt(0)
	return root != nil && root.Kind == yaml.SequenceNode
}

// kindByShape returns the kind of which the object has a whole spec, or "".
func kindByShape(o object.Object) string {
	spec := o.Map("spec")
	switch {
	case spec["generators"] != nil && spec.Get("template", "spec", "destination") != nil:
		return "ApplicationSet"
	case spec["destination"] != nil && (spec["sources"] != nil || spec.Str("source", "repoURL") != "" || spec.Str("sourceHydrator", "drySource", "repoURL") != ""):
		return "Application"
	}
	return ""
}

func underKustomization(tree fs.FS, file string) bool {
	for dir := path.Dir(file); ; dir = path.Dir(dir) {
		if kustomize.Find(tree, dir) != "" {
			return true
		} else if dir == "." {
			return false
		}
	}
}

var nameInText = regexp.MustCompile(`(?m)^\s{1,4}name:\s*["']?([a-z0-9][a-z0-9.-]*)`)

// brokenFile names what cannot be parsed by its first name, or else by its file.
func brokenFile(file string, text []byte, line int, reason string) rendered.Broken {
	name := strings.TrimSuffix(path.Base(file), path.Ext(file))
	if _, rest, ok := bytes.Cut(text, []byte("metadata:")); ok {
		if match := nameInText.FindSubmatch(rest); match != nil {
			name = string(match[1])
		}
	}
	return rendered.Broken{Name: name, Origin: app.Origin{File: file, Line: line}, Reason: reason}
}

// add takes an Application, or the Applications of an ApplicationSet, and ignores anything else.
func (f *finder) add(o object.Object, origin app.Origin) {
	broken := func(err error) rendered.Broken {
		return rendered.Broken{Name: o.Name(), Origin: origin, Reason: placed(origin.File, origin.Line, err).Error()}
	}
	switch err := misspelling(o); {
	case err != nil:
		f.Broken = append(f.Broken, broken(err))
	case app.IsApplication(o):
		found, err := app.FromObject(o)
		if err == nil && found.Name == "" {
			err = errors.New("the Application has no metadata.name")
		}
		if err != nil {
			f.Broken = append(f.Broken, broken(err))
			return
		}
		found.Origin = origin
		f.Apps = append(f.Apps, found)
	case app.IsSet(o):
		set, err := appset.Expand(o, appset.Inputs{Git: f.sources.Git, Clusters: f.clusters, ClustersKnown: f.clusters != nil})
		if err != nil {
			f.Broken = append(f.Broken, broken(err))
		}
		for _, reason := range set.NotChecked {
			f.Skipped = append(f.Skipped, rendered.Broken{Name: o.Name(), Origin: origin, Reason: reason})
		}
		origin.Root, origin.Generated = origin.Root.Child("spec", "template"), true
		for _, generated := range set.Applications {
			f.add(generated, origin)
		}
	}
}

func placed(file string, line int, err error) error {
	switch {
	case file == "":
		return err
	case line == 0:
		return fmt.Errorf("%s: %w", file, err)
	}
	return fmt.Errorf("%s:%d: %w", file, line, err)
}

// readLog notes the files that are read through it.
type readLog struct {
	*remote.Tree
	read map[string]bool
}

func (r readLog) ReadFile(name string) ([]byte, error) {
	r.read[name] = true
	return r.Tree.ReadFile(name)
}

// topKustomizations returns those that change Applications and that no other such kustomization includes, and
// their siblings that take the same Applications unchanged.
func topKustomizations(tree *remote.Tree, s search) []app.Source {
	if !slices.ContainsFunc(s.Files, func(file string) bool { return underKustomization(tree, file) }) {
		return nil
	}
	changing := reaching(tree, s.Kustomizations, s.Files)
	changed := slices.DeleteFunc(slices.Clone(s.Files), func(file string) bool { return readers(changing, file) == 0 })
	if len(changed) == 0 {
		return nil
	}
	var tops []app.Source
	var topFiles []string
	for _, dir := range object.SortedKeys(changing) {
		if file := kustomize.Find(tree, dir); readers(changing, file) == 1 {
			tops, topFiles = append(tops, app.Source{Path: dir, Kustomize: &app.Kustomize{}}), append(topFiles, file)
		}
	}
	plain := reaching(tree, s.Plain, changed)
	for _, dir := range object.SortedKeys(plain) {
		file := kustomize.Find(tree, dir)
		if readers(changing, file)+readers(plain, file) == 1 && !slices.ContainsFunc(topFiles, func(top string) bool { return plain[dir][top] }) {
			tops = append(tops, app.Source{Path: dir, Kustomize: &app.Kustomize{}})
		}
	}
	return tops
}

// reaching returns all that each kustomization reads, its own file too, for those that read one of the files.
func reaching(tree *remote.Tree, dirs, files []string) map[string]map[string]bool {
	reach := map[string]map[string]bool{}
	for _, dir := range dirs {
		log := readLog{tree, map[string]bool{kustomize.Find(tree, dir): true}}
		kustomize.Reach(kustomize.Input{Repo: log, Dir: dir})
		if slices.ContainsFunc(files, func(file string) bool { return log.read[file] }) {
			reach[dir] = log.read
		}
	}
	return reach
}

func readers(reach map[string]map[string]bool, file string) (n int) {
	for _, read := range reach {
		if read[file] {
			n++
		}
	}
	return n
}
