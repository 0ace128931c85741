package kustomize

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/resource"

	"github.com/driftlens/driftlens/internal/object"
)

var errOffline = errors.New("remote sources are not available")

// remote is a folder of a Git repository.
type remote struct {
	url, ref, dir string
	// explicit is set where the spelling leaves no doubt that a repository is meant.
	explicit bool
}

var remoteStart = regexp.MustCompile(`^(?i:git::)?((?i:ssh|https?|file)://)?([a-zA-Z][a-zA-Z0-9-]*@)?`)

// parseRemote reads Kustomize's spellings of a folder in a repository.
func parseRemote(entry string) (remote, bool) {
	address, rawQuery, _ := strings.Cut(entry, "?")
	host, rest, ok := splitHost(address)
	if !ok {
		return remote{}, false
	}
	repo, dir, explicit := splitRepository(rest)
	if segments := strings.SplitN(rest, "/", 3); !explicit && host != "file://" {
		if len(segments) < 2 {
			return remote{}, false
		}
		repo, dir = segments[0]+"/"+segments[1], strings.Join(segments[2:], "")
	}
	query, _ := url.ParseQuery(rawQuery)
	ref := cmp.Or(query.Get("ref"), query.Get("version"))
	dir = path.Join(".", dir)
	return remote{host + repo, ref, dir, explicit || ref != ""}, repo != "" && fs.ValidPath(dir)
}

// splitHost cuts an address after the slash or colon that ends its host.
func splitHost(address string) (host, rest string, ok bool) {
	start := remoteStart.FindStringSubmatch(address)
	scheme, user, rest := strings.ToLower(start[1]), start[2], address[len(start[0]):]
	if scheme == "file://" {
		return scheme, user + rest, true
	}
	lower := strings.ToLower(rest)
	github := strings.HasPrefix(lower, "github.com/") || strings.HasPrefix(lower, "github.com:")
	end := strings.Index(rest, "/")
	if scheme == "" {
		end = strings.IndexAny(rest, ":/")
	}
	switch {
	case end < 0 || scheme == "" && user == "" && !github:
		return "", "", false
	case github && (scheme == "ssh://" || user != ""):
		return user + "github.com:", rest[end+1:], true
	case github:
		return "https://github.com/", rest[end+1:], true
	}
	return scheme + user + rest[:end+1], rest[end+1:], true
}

// splitRepository cuts a path at a mark that ends the repository's name.
func splitRepository(rest string) (repo, dir string, marked bool) {
	if before, after, ok := strings.Cut(rest, "_git/"); ok {
		name, dir, _ := strings.Cut(after, "/")
		return before + "_git/" + name, dir, true
	}
	if repo, dir, ok := strings.Cut(rest, "//"); ok {
		return repo, dir, true
	}
	if repo, dir, ok := strings.Cut(rest, ".git"); ok {
		return repo + ".git", dir, true
	}
	return rest, "", false
}

func (r *resolver) clone(from remote) (*mount, error) {
	for _, m := range r.tree.mounts[1:] {
		if m.url == from.url && m.ref == from.ref {
			return m, nil
		}
	}
	if r.in.Git == nil {
		return nil, errOffline
	}
	source, err := r.in.Git(from.url, from.ref)
	if err != nil {
		return nil, err
	}
	return r.tree.add(source, from.url, from.ref), nil
}

// isURL is Kustomize's own test for what it fetches.
func isURL(entry string) bool {
	u, err := url.Parse(entry)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https")
}

var userInfo = regexp.MustCompile(`://[^/]*@`)

// showURL leaves out the parts of a URL that can hold a credential.
func showURL(entry string) string {
	entry, _, _ = strings.Cut(entry, "?")
	entry, _, _ = strings.Cut(entry, "\n")
	return userInfo.ReplaceAllString(entry, "://")
}

func (r *resolver) fetch(address string) (text []byte, err error) {
	if err = errOffline; r.in.URL != nil {
		text, err = r.in.URL(address)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", showURL(address), err)
	}
	return text, nil
}

// remoteFile fetches a URL in a list of resources. It returns no name where the URL is a repository.
// Kustomize always tries a download first; that is spared where it could only bring a forge's web page.
func (r *resolver) remoteFile(l *layer, entry string) (local string, text []byte, err error) {
	repository, mayBeGit := parseRemote(entry)
	mayBeGit = mayBeGit && !slices.Contains([]string{".yaml", ".yml", ".json"}, path.Ext(showURL(entry)))
	if mayBeGit && repository.explicit {
		return "", nil, nil
	}
	text, err = r.fetch(entry)
	if mayBeGit && (err != nil || !startsWithObject(text)) {
		return "", nil, nil //nolint:nilerr // What cannot be downloaded is cloned.
	} else if err != nil {
		return "", nil, err
	}
	return r.keep(l, text, resource.Origin{Path: entry}), text, r.admit(showURL(entry), text)
}

func startsWithObject(text []byte) bool {
	if object.CheckAliases(text) != nil {
		return true // It is YAML, and will be refused for what it is.
	}
	for _, document := range object.Documents(text) {
		if o, err := document.Decode(); o != nil || err != nil {
			return o.Kind() != ""
		}
	}
	return false
}
