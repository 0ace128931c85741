package render

import (
	"bytes"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/driftlens/driftlens/internal/app/appset"
	"github.com/driftlens/driftlens/internal/yamlpos"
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
	snapshotHeader  = regexp.MustCompile(`(?m)^driftlens:\s+formatVersion:`)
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
	case bytes.Contains(data, []byte("driftlens:")) && snapshotHeader.Match(data):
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
