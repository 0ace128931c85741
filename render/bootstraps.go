package render

import (
	"slices"

	"github.com/driftlens/driftlens/internal/app"
	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/render/internal/kustomize"
	"github.com/driftlens/driftlens/render/internal/remote"
)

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
