package render

import (
	"context"
	"crypto/sha256"
	"io/fs"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/driftlens/driftlens/internal/app/appset"
	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/render/internal/remote"
)

const (
	// batchFiles is how many files one call parses. A search of no more is not split.
	batchFiles = 32
	// maxSentFile is the size up to which a file goes with the call, which spares asking for it.
	maxSentFile = 256 << 10
)

// Discoverer searches several versions of one repository, and parses what they have in common once.
// The Applications that it returns share their parts. It is safe for concurrent use.
type Discoverer struct {
	engine   *Engine
	clusters []appset.Cluster
	// parsed holds the rendered.Found of each fileVersion that says all there is to know.
	parsed sync.Map
}

type fileVersion struct {
	name   string
	digest [sha256.Size]byte
}

// NewDiscoverer returns a Discoverer whose ApplicationSets select from the clusters.
func (e *Engine) NewDiscoverer(clusters []appset.Cluster) *Discoverer {
	return &Discoverer{engine: e, clusters: clusters}
}

// Discover is Engine.Discover.
func (d *Discoverer) Discover(ctx context.Context, sources rendered.Sources, dir string) (rendered.Found, error) {
	tree, err := sources.Tree(ctx, "", "")
	if err != nil {
		return rendered.Found{}, err
	}
	search, err := scan(tree.Files, dir)
	if err != nil {
		return rendered.Found{}, err
	}
	search.Clusters = d.clusters
	found, ok := d.inBatches(ctx, sources, tree.Files, search)
	if !ok {
		found, err = d.engine.discover(ctx, sources, search)
	}
	for _, reason := range search.Unread {
		found.Skipped = append(found.Skipped, rendered.Broken{Reason: reason})
	}
	return found, err
}

// inBatches spreads a large search over the children. It leaves any failure to discover, which finds the file at fault.
func (d *Discoverer) inBatches(ctx context.Context, sources rendered.Sources, files fs.FS, s search) (found rendered.Found, ok bool) {
	if len(s.Files) <= batchFiles {
		return found, false
	}
	results := make([]rendered.Found, len(s.Files)+1)
	group, live := errgroup.WithContext(ctx)
	group.SetLimit(2 * maxChildren)
	for start := 0; start < len(s.Files); start += batchFiles {
		group.Go(func() error {
			if live.Err() != nil {
				return live.Err()
			}
			return d.parse(ctx, sources, files, s.Files[start:min(start+batchFiles, len(s.Files))], results[start:])
		})
	}
	if len(s.Charts)+len(s.Kustomizations) > 0 {
		s.Parsed = true
		group.Go(func() error {
			return d.engine.pool.Call(ctx, methodDiscover, s, &results[len(s.Files)], remote.Host(ctx, sources))
		})
	}
	if group.Wait() != nil {
		return found, false
	}
	for _, result := range results {
		found.Add(result)
	}
	return found, true
}

type parseJob struct {
	// Files have no data where the child is to ask for it.
	Files    []rendered.File
	Clusters []appset.Cluster
}

type parsedFile struct {
	rendered.Found
	// Alone is set where nothing else was read for it, as for a patch or an ApplicationSet's generator.
	Alone bool
}

// parse puts what each file defines into results.
func (d *Discoverer) parse(ctx context.Context, sources rendered.Sources, files fs.FS, names []string, results []rendered.Found) error {
	job := parseJob{Clusters: d.clusters}
	var versions []fileVersion
	for i, name := range names {
		data, err := fs.ReadFile(files, name)
		if err != nil {
			return err
		}
		version := fileVersion{name, sha256.Sum256(data)}
		if known, ok := d.parsed.Load(version); ok {
			results[i] = known.(rendered.Found)
			continue
		}
		if len(data) > maxSentFile {
			data = nil
		}
		job.Files, versions = append(job.Files, rendered.File{Name: name, Data: data}), append(versions, version)
	}
	if len(job.Files) == 0 {
		return nil
	}
	var reply []parsedFile
	if err := d.engine.pool.Call(ctx, methodParse, job, &reply, remote.Host(ctx, sources)); err != nil {
		return err
	}
	for i, file := range reply {
		if results[slices.Index(names, versions[i].name)] = file.Found; file.Alone {
			d.parsed.Store(versions[i], file.Found)
		}
	}
	return nil
}

func parseFiles(sources *remote.Sources, job parseJob) ([]parsedFile, error) {
	tree, err := sources.Tree("", "")
	if err != nil {
		return nil, err
	}
	out := make([]parsedFile, len(job.Files))
	for i, file := range job.Files {
		if file.Data == nil {
			if file.Data, err = tree.ReadFile(file.Name); err != nil {
				return nil, err
			}
		}
		sources.Tick()
		f := finder{sources: sources, clusters: job.Clusters}
		reads := sources.Log(func() { f.file(tree, file.Name, file.Data) })
		out[i] = parsedFile{f.Found, len(reads) == 0}
	}
	return out, nil
}
