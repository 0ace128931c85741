// Package helm renders a chart as Argo CD's `helm template` does, and experiments with its values.
package helm

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/ignore"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/render/internal/remote"
	"github.com/driftlens/driftlens/render/internal/tmpl"
)

const (
	maxChartBytes = 100 << 20
	maxChartDepth = 32
	// maxCached bounds the text that a Cache stands for; past it the cache starts afresh.
	maxCached = 48 << 20
)

// Cache keeps loaded charts, parsed values and output between renders in one process. It is not safe for concurrent use.
type Cache struct {
	charts map[string]*Chart
	size   int
	// objects holds parsed output and values parsed values, by their text. texts holds plain renders, by Release.id.
	objects recent[[]object.Object]
	values  recent[map[string]any]
	texts   recent[map[string]string]
}

func (c *Cache) grow(size int) {
	if c.size += size; c.charts == nil || c.size > maxCached {
		*c = Cache{charts: map[string]*Chart{}, size: size}
	}
}

// Chart is a loaded chart with its dependencies. It is never changed, as Helm works on copies.
type Chart struct {
	helm *chart.Chart
	// homes says where the chart and its subcharts are kept; one that is not listed came from an archive.
	homes  map[*chart.Chart]Home
	digest string

	// The rest is worked out when first needed.
	pinned       *chart.Chart
	printSecrets []string
	// layers holds the values.yaml of the chart and its subcharts.
	layers   map[*chart.Chart]*Layer
	unstable *bool
	reads    map[string]*tmpl.Reads
	schemas  schemas
	// residents holds the parsed templates, by what is switched on.
	residents map[string]*tmpl.Resident
	keys      map[keysAt][]string
	texts     map[*chart.File]string
}

// Home is a chart's folder in a Git repository. Repo is empty for the repository being checked.
type Home struct{ Repo, Dir string }

// Name returns the chart's name.
func (c *Chart) Name() string { return c.helm.Name() }

// Version returns the chart's version.
func (c *Chart) Version() string { return c.helm.Metadata.Version }

// File returns one of the chart's own files.
func (c *Chart) File(name string) ([]byte, bool) { return rawFile(c.helm, name) }

// FileNames lists the chart's own files.
func (c *Chart) FileNames() []string {
	names := make([]string, len(c.helm.Raw))
	for i, file := range c.helm.Raw {
		names[i] = file.Name
	}
	return names
}

func rawFile(c *chart.Chart, name string) ([]byte, bool) {
	i := slices.IndexFunc(c.Raw, func(f *chart.File) bool { return f.Name == name })
	if i < 0 {
		return nil, false
	}
	return c.Raw[i].Data, true
}

// Archive loads a packed chart.
func (c *Cache) Archive(data []byte) (*Chart, error) {
	sum := sha256.Sum256(data)
	return c.load(hex.EncodeToString(sum[:]), func() (*Chart, error) {
		if err := checkArchive(data); err != nil {
			return nil, err
		}
		loaded, err := loader.LoadArchive(bytes.NewReader(data))
		if err != nil {
			return nil, fmt.Errorf("the chart archive cannot be loaded: %w", err)
		}
		return &Chart{helm: loaded}, nil
	})
}

func (c *Cache) load(digest string, load func() (*Chart, error)) (*Chart, error) {
	if known := c.charts[digest]; known != nil {
		return known, nil
	}
	loaded, err := load()
	if err != nil {
		return nil, err
	}
	size := 0
	for _, file := range loaded.helm.Raw {
		size += len(file.Data)
	}
	c.grow(4 * size)
	loaded.digest, loaded.reads, loaded.schemas = digest, map[string]*tmpl.Reads{}, schemas{}
	loaded.layers, loaded.texts = map[*chart.Chart]*Layer{}, map[*chart.File]string{}
	loaded.residents, loaded.keys = map[string]*tmpl.Resident{}, map[keysAt][]string{}
	c.charts[digest] = loaded
	return loaded, nil
}

// folderFiles is a chart's folder, ready for Helm's loader.
type folderFiles struct {
	files  []*loader.BufferedFile
	digest string
}

func digestFolder(repo fs.FS, home Home) (folderFiles, error) {
	files, err := readFolder(repo, home.Dir)
	if err != nil {
		return folderFiles{}, err
	}
	hash := sha256.New()
	fmt.Fprintf(hash, "%q", home)
	for _, file := range files {
		fmt.Fprintf(hash, "%q%d:", file.Name, len(file.Data))
		hash.Write(file.Data)
	}
	return folderFiles{files, hex.EncodeToString(hash.Sum(nil))}, nil
}

// keptFolder reads a folder once for all the calls that get the same tree. Whatever wraps a tree may change its files.
func keptFolder(repo fs.FS, home Home) (folderFiles, error) {
	if tree, ok := repo.(*remote.Tree); ok {
		return remote.Keep(tree, fmt.Sprintf("chart %q", home), func() (folderFiles, error) { return digestFolder(tree, home) })
	}
	return digestFolder(repo, home)
}

// folder loads a chart's folder as it is, without fetching dependencies.
func (c *Cache) folder(repo fs.FS, home Home) (*Chart, error) {
	read, err := keptFolder(repo, home)
	if err != nil {
		return nil, err
	}
	files := read.files
	return c.load(read.digest, func() (*Chart, error) {
		if err := checkFiles(home.Dir, files); err != nil {
			return nil, err
		}
		loaded, err := loader.LoadFiles(files)
		if err != nil {
			return nil, loadError(home.Dir, err)
		}
		homes := map[*chart.Chart]Home{}
		addHomes(homes, loaded, home)
		return &Chart{helm: loaded, homes: homes}, nil
	})
}

func loadError(dir string, err error) error {
	for _, file := range []string{"Chart.yaml", "values.yaml", "Chart.lock", "requirements.yaml"} {
		if strings.HasPrefix(err.Error(), "cannot load "+file) {
			return object.InFile(path.Join(dir, file), object.NewSyntaxError(err, 1))
		}
	}
	return fmt.Errorf("%s: %w", dir, err)
}

func addHomes(homes map[*chart.Chart]Home, c *chart.Chart, home Home) {
	homes[c] = home
	for _, sub := range c.Dependencies() {
		if _, unpacked := rawFile(c, "charts/"+sub.Name()+"/Chart.yaml"); unpacked {
			addHomes(homes, sub, Home{home.Repo, path.Join(home.Dir, "charts", sub.Name())})
		}
	}
}

// readFolder reads what Helm's loader would, but through repo, which keeps symlinks inside the repository.
func readFolder(repo fs.FS, dir string) ([]*loader.BufferedFile, error) {
	rules := ignore.Empty()
	if data, err := fs.ReadFile(repo, path.Join(dir, ignore.HelmIgnore)); err == nil {
		if rules, err = ignore.Parse(bytes.NewReader(data)); err != nil {
			return nil, fmt.Errorf("%s: %w", path.Join(dir, ignore.HelmIgnore), err)
		}
	} else if !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	rules.AddDefaults()
	r := folderReader{repo: repo, dir: dir, rules: rules}
	err := r.read(".", 0)
	return r.files, err
}

type folderReader struct {
	repo  fs.FS
	dir   string
	rules *ignore.Rules
	files []*loader.BufferedFile
	size  int
}

func (r *folderReader) read(folder string, depth int) error {
	if depth > maxChartDepth {
		return fmt.Errorf("%s: the chart's folders nest more than %d deep; look for a symlink loop", r.dir, maxChartDepth)
	}
	entries, err := fs.ReadDir(r.repo, path.Join(r.dir, folder))
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name := path.Join(folder, entry.Name())
		info, err := entry.Info()
		if entry.Type()&fs.ModeSymlink != 0 {
			info, err = fs.Stat(r.repo, path.Join(r.dir, name))
		}
		switch {
		case err != nil:
			return err
		case r.rules.Ignore(name, info):
		case info.IsDir():
			err = r.read(name, depth+1)
		default:
			err = r.file(name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *folderReader) file(name string) error {
	data, err := fs.ReadFile(r.repo, path.Join(r.dir, name))
	if err != nil {
		return err
	}
	if int64(len(data)) > loader.MaxDecompressedFileSize {
		return fmt.Errorf("%s is larger than Helm's limit of %d MiB for a chart's file", path.Join(r.dir, name), loader.MaxDecompressedFileSize>>20)
	}
	if r.size += len(data); r.size > maxChartBytes {
		return fmt.Errorf("%s: the chart is larger than %d MiB", r.dir, maxChartBytes>>20)
	}
	r.files = append(r.files, &loader.BufferedFile{Name: name, Data: bytes.TrimPrefix(data, []byte("\xef\xbb\xbf"))})
	return nil
}

// clone copies what Helm changes while it resolves dependencies; files are shared.
func clone(c *chart.Chart) *chart.Chart {
	out, metadata := *c, *c.Metadata
	out.Metadata, metadata.Dependencies = &metadata, nil
	for _, dependency := range c.Metadata.Dependencies {
		copied := *dependency
		metadata.Dependencies = append(metadata.Dependencies, &copied)
	}
	out.SetDependencies()
	for _, sub := range c.Dependencies() {
		out.AddDependency(clone(sub))
	}
	return &out
}

func eachChart(c *chart.Chart, visit func(*chart.Chart)) {
	visit(c)
	for _, sub := range c.Dependencies() {
		eachChart(sub, visit)
	}
}
