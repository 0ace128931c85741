package source

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"
)

// Archive is a packaged chart. Callers share Data and must not change it.
type Archive struct {
	Data    []byte // the .tgz
	Version string
	Digest  string // the hex SHA-256 of Data
}

// Chart fetches a chart from a Helm repository, a registry ("oci://host/path" or "host/path"), or a repository
// that Helm knows as "@name" or "alias:name". version is exact, a range, or "" for the newest stable one.
// With an empty name, repo is a whole OCI reference, which may end in a tag or a digest.
func (s *Session) Chart(ctx context.Context, repo, name, version string) (*Archive, error) {
	a, known, err := s.chartRepo(repo)
	if err != nil {
		return nil, err
	}
	var e *entry
	switch {
	case a.scheme == "oci":
		e, err = s.ociChart(ctx, a, name, version)
	case a.isHTTP():
		e, err = s.indexedChart(ctx, a, known, name, version)
	default:
		err = fmt.Errorf("%s is neither a Helm repository nor a registry", a)
	}
	if err != nil {
		return nil, err
	}
	return &Archive{Data: e.data, Version: e.Version, Digest: e.Digest}, nil
}

func (s *Session) chartRepo(repo string) (address, helmRepo, error) {
	alias, ok := strings.CutPrefix(repo, "@")
	if !ok {
		alias, ok = strings.CutPrefix(repo, "alias:")
	}
	if !ok {
		a, err := parseAddress(withScheme(repo, "oci"))
		return a, helmRepo{}, err
	}
	repos, err := s.helm()
	i := slices.IndexFunc(repos, func(r helmRepo) bool { return r.Name == alias })
	if i < 0 {
		return address{}, helmRepo{}, cmp.Or(err, fmt.Errorf("no Helm repository is named %q; add it with `helm repo add`", alias))
	}
	a, err := parseAddress(repos[i].URL)
	return a, repos[i], err
}

func (s *Session) indexedChart(ctx context.Context, repo address, config helmRepo, name, version string) (*entry, error) {
	written := repo.join("index.yaml")
	target, err := s.route(written, andBelow)
	if err != nil {
		return nil, err
	}
	if config.URL == "" || target.origin() != repo.origin() {
		config = s.helmRepoAt(target)
	}
	known := s.login(target, config.login(target))
	key := [3]string{target.String(), name, version}
	return s.archives.get(ctx, key, func() (*entry, error) {
		// A copy whose address is no longer allowed is left for the index to refuse or replace.
		if e := s.cache.load(key); isExact(version) && e != nil && s.mayRead(e.URL) {
			return e, nil
		}
		r, err := s.findRelease(ctx, target, known, name, version)
		if err != nil {
			return nil, err
		}
		from, err := archiveAddress(written, target, r.URLs[0])
		if err != nil {
			return nil, err
		}
		if from.scheme == "oci" {
			return s.ociChart(ctx, from, "", r.Version)
		}
		to, err := s.route(from, andBelow)
		if err != nil {
			return nil, err
		}
		if !isExact(version) {
			key[2] = r.Version
		}
		if e := s.cache.load(key); e != nil && (r.Digest == "" || r.Digest == e.Digest) {
			return e, nil
		}
		if config.PassCredentials && known.origin != to.origin() {
			known = config.login(to)
		}
		e, err := s.downloadRelease(ctx, to, known, r)
		if err == nil {
			e.URL = from.String()
			s.cache.store(key, e)
		}
		return e, err
	})
}

func (s *Session) mayRead(url string) bool {
	a, err := parseAddress(url)
	if err == nil {
		_, err = s.route(a, andBelow)
	}
	return err == nil
}

func (s *Session) findRelease(ctx context.Context, a address, known login, name, version string) (release, error) {
	idx, err := s.indexes.get(ctx, a.url().String()+" "+known.username, func() (*index, error) {
		data, err := s.download(ctx, a, known)
		return newIndex(data), err
	})
	if err != nil {
		return release{}, err
	}
	releases, err := idx.releases(name)
	if err != nil {
		return release{}, fmt.Errorf("%s %w", a, err)
	}
	repo := strings.TrimSuffix(a.String(), "/index.yaml")
	var versions []string
	for _, r := range releases {
		versions = append(versions, r.Version)
	}
	if len(versions) == 0 {
		return release{}, fmt.Errorf("%s has no chart named %q", repo, name)
	}
	if version, err = pickVersion(versions, version); err != nil {
		return release{}, fmt.Errorf("chart %s in %s %w", name, repo, err)
	}
	r := releases[slices.Index(versions, version)]
	if len(r.URLs) == 0 {
		return release{}, fmt.Errorf("%s gives no URL for %s %s", repo, name, version)
	}
	r.Digest = strings.ToLower(strings.TrimPrefix(r.Digest, "sha256:"))
	return r, nil
}

// archiveAddress resolves a URL from the index that was asked for at written and read from target.
func archiveAddress(written, target address, link string) (address, error) {
	ref, err := url.Parse(link)
	if err != nil {
		return address{}, fmt.Errorf("%s lists a chart at an invalid URL", written)
	}
	base := written
	if target.isHTTP() && (strings.HasPrefix(link, "/") || strings.HasPrefix(link, "..")) {
		// The link leaves the prefix that a mirror would rewrite.
		base = target
	}
	a, err := parseAddress(base.url().ResolveReference(ref).String())
	if err != nil || !a.isHTTP() && a.scheme != "oci" {
		return address{}, fmt.Errorf("%s lists a chart at %q, which is not supported", written, Redact(link))
	}
	if !ref.IsAbs() && ref.Host == "" {
		a.query = cmp.Or(a.query, base.query)
	}
	return a, nil
}

func (s *Session) downloadRelease(ctx context.Context, a address, known login, r release) (*entry, error) {
	data, err := s.files.get(ctx, "archive "+a.url().String(), func() ([]byte, error) { return s.download(ctx, a, known) })
	if err != nil {
		return nil, err
	}
	e := &entry{Version: r.Version, Digest: digest(data), IsChart: true, data: data}
	if r.Digest != "" && r.Digest != e.Digest {
		return nil, fmt.Errorf("%s does not have the digest that its index gives", a)
	}
	if !isGzip(data) {
		return nil, fmt.Errorf("%s is not a chart archive", a)
	}
	if r.Digest == "" && endsEarly(data) {
		return nil, fmt.Errorf("%s is cut off", a)
	}
	return e, nil
}

// endsEarly finds a broken download that no digest or length gives away, which would else stay in the cache.
func endsEarly(data []byte) bool {
	stream, err := gzip.NewReader(bytes.NewReader(data))
	if err == nil {
		stream.Multistream(false)
		_, err = io.Copy(io.Discard, io.LimitReader(stream, maxUnpackedSize))
	}
	return errors.Is(err, io.ErrUnexpectedEOF)
}

func isGzip(data []byte) bool { return bytes.HasPrefix(data, []byte{0x1f, 0x8b}) }
