package render

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/render/internal/helm"
	"github.com/driftlens/driftlens/render/internal/remote"
)

// file is a values file: at a URL, in a repository, or in a packed chart.
type file struct {
	name  string
	isURL bool
	tree  *remote.Tree
	chart *helm.Chart
}

func (f file) isGlob() bool { return !f.isURL && strings.ContainsAny(f.name, "*?[") }

var (
	urlScheme = regexp.MustCompile(`^([a-z][a-z0-9+.-]*)://`)
	sopsBlock = regexp.MustCompile(`(?m)^sops:\s*$|"sops"\s*:\s*\{`)
)

// locate resolves an entry of valueFiles or fileParameters.
func (l *loader) locate(s *source, chart *helm.Chart, entry string) (file, error) {
	f, dir := file{tree: s.tree, chart: chart}, s.dir
	if ref, rest, _ := strings.Cut(entry, "/"); strings.HasPrefix(ref, "$") && len(l.request.App.Spec.Sources) > 0 {
		tree, err := l.referred(s, ref[1:])
		if err != nil {
			return f, err
		}
		f.tree, dir, entry = tree, ".", rest
	}
	if s.plugin != nil {
		f.tree, dir = s.plugin.tree, s.plugin.dir
	}
	entry, _ = s.expand(entry)
	if scheme := urlScheme.FindStringSubmatch(entry); scheme != nil {
		if scheme[1] != "http" && scheme[1] != "https" {
			// The path after the scheme, or after the key's in helm-secrets' form, is an input all the same.
			if f.name = path.Join(dir, entry[max(len(scheme[0]), strings.LastIndex(entry, "?")+1):]); l.dry {
				_, _ = l.read(f)
			}
			return f, notChecked(fmt.Sprintf("a values file is read through %s://, which needs a Helm plugin, so its source was left out", scheme[1]))
		}
		return file{name: entry, isURL: true}, nil
	}
	if strings.HasPrefix(entry, "/") {
		dir = "."
	}
	if f.name = path.Join(".", dir, entry); !fs.ValidPath(f.name) {
		return f, errors.New("it lies outside the repository")
	}
	return f, nil
}

func (l *loader) read(f file) ([]byte, error) {
	switch {
	case f.isURL:
		return l.sources.URL(f.name)
	case f.tree != nil:
		return f.tree.ReadFile(f.name)
	case f.chart != nil:
		if data, ok := f.chart.File(f.name); ok {
			return data, nil
		}
	}
	return nil, fs.ErrNotExist
}

func (f file) matches() ([]file, error) {
	var names []string
	var err error
	if f.tree != nil {
		names, err = doublestar.Glob(f.tree, f.name, doublestar.WithFilesOnly(), doublestar.WithNoFollow())
	} else if f.chart != nil {
		names = slices.DeleteFunc(f.chart.FileNames(), func(name string) bool { return !doublestar.MatchUnvalidated(f.name, name) })
	}
	if err == nil && len(names) == 0 {
		err = fs.ErrNotExist
	}
	files := make([]file, len(names))
	for i, name := range names {
		files[i] = file{name: name, tree: f.tree, chart: f.chart}
	}
	return files, err
}

func fileError(what string, f file, entry string, err error) error {
	switch {
	case f.isURL:
		return fmt.Errorf("%s: %w", what, err)
	case !errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s %s: %w", what, entry, err)
	case f.isGlob():
		return fmt.Errorf("%s %s matches no file", what, f.name)
	case f.tree == nil:
		return fmt.Errorf("%s %s is not in the chart; one from Git needs a source with a ref, and $ref/ before its path", what, f.name)
	}
	return fmt.Errorf("%s %s does not exist", what, f.name)
}

// valueFiles reads a source's values files in Argo CD's order: a repeated file keeps its first place, and one
// that is named keeps that place although a glob matches it.
func (l *loader) valueFiles(s *source, chart *helm.Chart) ([]*helm.Layer, error) {
	fail := func(i int, f file, err error) error {
		if l.dry || errors.Is(err, fs.ErrNotExist) && s.Helm.IgnoreMissingValueFiles {
			return nil
		}
		return l.sourceSpot(s, object.Field("helm", "valueFiles").Index(i)).error(fileError("values file", f, s.Helm.ValueFiles[i], err))
	}
	named := make([]file, len(s.Helm.ValueFiles))
	for i, entry := range s.Helm.ValueFiles {
		var err error
		if named[i], err = l.locate(s, chart, entry); err != nil && fail(i, named[i], err) != nil {
			return nil, fail(i, named[i], err)
		}
	}
	var layers []*helm.Layer
	seen := map[file]bool{}
	for i, entry := range named {
		files := []file{entry}
		if entry.isGlob() {
			var err error
			if files, err = entry.matches(); err != nil && fail(i, entry, err) != nil {
				return nil, fail(i, entry, err)
			}
			files = slices.DeleteFunc(files, func(f file) bool { return slices.Contains(named, f) })
		}
		for _, f := range files {
			if seen[f] || f.name == "" {
				continue
			}
			seen[f] = true
			data, err := l.read(f)
			if err != nil {
				if err = fail(i, f, err); err != nil {
					return nil, err
				}
				continue
			}
			if !l.dry && bytes.Contains(data, []byte("ENC[")) && sopsBlock.Match(data) {
				return nil, notChecked(fmt.Sprintf("values file %s is encrypted with SOPS, so its source was left out", f.name))
			}
			layers = append(layers, f.layer(data))
		}
	}
	return layers, nil
}

func (f file) layer(data []byte) *helm.Layer {
	layer := &helm.Layer{Text: data, File: f.name}
	switch {
	case f.isURL:
		address, _, _ := strings.Cut(f.name, "?")
		layer.File, layer.Repo = path.Base(address), "the web"
	case f.tree != nil:
		layer.Repo = f.tree.Repo
	default:
		layer.Repo = "chart " + f.chart.Name() + " " + f.chart.Version()
	}
	return layer
}
