package source

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/content"
	orasregistry "oras.land/oras-go/v2/registry"
	oras "oras.land/oras-go/v2/registry/remote"
)

const (
	helmConfigType  = "application/vnd.cncf.helm.config.v1+json"
	maxManifestSize = 4 << 20
)

func (s *Session) ociChart(ctx context.Context, a address, name, version string) (*entry, error) {
	if name != "" {
		a = a.join(name)
	}
	dir, last := path.Split(a.path)
	last, pinned, _ := strings.Cut(last, "@")
	last, tag, _ := strings.Cut(last, ":")
	a.path, a.rawPath = dir+last, ""
	version = cmp.Or(pinned, tag, version)
	e, err := s.pull(ctx, a, version, pinned+tag == "" && isChartRange(version))
	if err == nil && !e.IsChart {
		return nil, fmt.Errorf("%s at %s is not a Helm chart", a, e.Version)
	}
	return e, err
}

func (s *Session) ociTree(ctx context.Context, a address, revision string) (*Tree, error) {
	if revision == "" || revision == "HEAD" {
		revision = "latest"
	}
	e, err := s.pull(ctx, a, revision, isRange(revision))
	if err != nil {
		return nil, err
	}
	return s.trees.get(ctx, [2]string{a.String(), e.Manifest}, func() (*Tree, error) {
		root, err := unpack(e.data, e.IsChart)
		if err != nil {
			return nil, fmt.Errorf("%s at %s: %w", a, revision, err)
		}
		return newTree(e.Manifest, root), nil
	})
}

func isDigest(version string) bool { return strings.HasPrefix(version, "sha256:") }

// pull returns an artifact's one layer. With search, version is matched against the repository's tags.
func (s *Session) pull(ctx context.Context, a address, version string, search bool) (*entry, error) {
	target, err := s.route(a, andBelow)
	if err != nil {
		return nil, err
	}
	r, err := s.registry(ctx, target)
	if err != nil {
		return nil, err
	}
	if search {
		if version, err = s.pickTag(ctx, r, version); err != nil {
			return nil, err
		}
	}
	key := [3]string{target.String(), "", version}
	return s.archives.get(ctx, key, func() (*entry, error) {
		// Any tag but a chart's version is expected to move.
		cached := s.cache.load(key)
		if cached != nil && (isDigest(version) || cached.IsChart && isExact(version)) {
			return cached, nil
		}
		e, err := ask(ctx, r, func(ctx context.Context, repo *oras.Repository) (*entry, error) {
			return fetchArtifact(ctx, repo, version, cached)
		})
		if errors.Is(err, fs.ErrNotExist) {
			if _, better := s.pickTag(ctx, r, version); better != nil && !errors.Is(better, fs.ErrNotExist) {
				return nil, better
			}
			return nil, fmt.Errorf("%s has no version %q", a, version)
		}
		if err == nil && e != cached {
			s.cache.store(key, e)
		}
		return e, err
	})
}

func (s *Session) pickTag(ctx context.Context, r *registry, want string) (string, error) {
	tags, err := s.tags.get(ctx, r.address.String(), func() ([]string, error) {
		tags, err := ask(ctx, r, func(ctx context.Context, repo *oras.Repository) ([]string, error) {
			return orasregistry.Tags(ctx, repo)
		})
		// A tag cannot hold "+", so Helm writes "_".
		for i, tag := range tags {
			if version := strings.ReplaceAll(tag, "_", "+"); isExact(version) {
				tags[i] = version
			}
		}
		return tags, err
	})
	if err != nil {
		return "", err
	}
	tag, err := pickVersion(tags, want)
	if err != nil {
		return "", fmt.Errorf("%s %w", r.address, err)
	}
	return tag, nil
}

func fetchArtifact(ctx context.Context, repo *oras.Repository, version string, cached *entry) (*entry, error) {
	reference := repo.Reference
	if reference.Reference = strings.ReplaceAll(version, "+", "_"); reference.ValidateReference() != nil {
		return nil, fmt.Errorf("%q is neither a tag nor a digest", version)
	}
	descriptor, body, err := repo.FetchReference(ctx, reference.Reference)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	if cached != nil && cached.Manifest == descriptor.Digest.String() {
		return cached, nil
	}
	if descriptor.Size > maxManifestSize {
		return nil, errors.New("its manifest is too large")
	}
	text, err := content.ReadAll(body, descriptor)
	if err != nil {
		return nil, err
	}
	var manifest ocispec.Manifest
	if json.Unmarshal(text, &manifest) != nil {
		return nil, errors.New("its manifest is not valid")
	}
	layer, err := onlyLayer(manifest)
	if err != nil {
		return nil, err
	}
	data, err := content.FetchAll(ctx, repo.Blobs(), layer)
	if err != nil {
		return nil, err
	}
	if isDigest(version) {
		version = cmp.Or(manifest.Annotations[ocispec.AnnotationVersion], version)
	}
	isChart := manifest.Config.MediaType == helmConfigType
	return &entry{Version: version, Digest: digest(data), Manifest: descriptor.Digest.String(), IsChart: isChart, data: data}, nil
}

// onlyLayer passes over layers that are no archives, such as a chart's provenance.
func onlyLayer(manifest ocispec.Manifest) (ocispec.Descriptor, error) {
	var archives []ocispec.Descriptor
	for _, layer := range manifest.Layers {
		if t := layer.MediaType; strings.HasSuffix(t, "tar") || strings.HasSuffix(t, "tar+gzip") || strings.HasSuffix(t, "tar.gzip") {
			archives = append(archives, layer)
		}
	}
	if len(archives) != 1 {
		return ocispec.Descriptor{}, fmt.Errorf("the artifact has %d tar layers, and must have one", len(archives))
	}
	if archives[0].Size > maxFileSize {
		return ocispec.Descriptor{}, fmt.Errorf("its layer %w", errTooLarge)
	}
	return archives[0], nil
}
