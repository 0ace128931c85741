package source

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var errNotAllowed = errors.New("not on the allow-list")

func notAllowed(a address) error {
	return fmt.Errorf("%s is %w; add it with --allow-repo", a, errNotAllowed)
}

// AllowList holds the addresses that may be read. A nil list allows everything, an empty one nothing.
type AllowList struct {
	all      bool
	patterns []pattern
}

type pattern struct {
	address
	glob bool
}

// reach says how much a pattern without a wildcard allows.
type reach bool

const (
	itself   reach = false // Git repositories
	andBelow reach = true  // HTTP files and OCI repositories
)

// NewAllowList takes URLs and globs. A * crosses folders but never from the host into the path; a lone * allows all.
func NewAllowList(patterns []string) (*AllowList, error) {
	list := &AllowList{}
	for _, text := range patterns {
		if text == "*" {
			list.all = true
			continue
		}
		p, ok := parsePattern(text)
		if !ok {
			return nil, fmt.Errorf("allow-list pattern %q is neither a URL nor a glob of URLs", Redact(text))
		}
		list.patterns = append(list.patterns, p)
	}
	return list, nil
}

func parsePattern(text string) (pattern, bool) {
	// Digits are valid wherever a wildcard may stand, the port included.
	const wildcard = "90817263544536271809"
	text = strings.Replace(withScheme(text, "https"), "file://*", "file:///*", 1)
	a, err := parseAddress(strings.ReplaceAll(text, "*", wildcard))
	a.host, a.path = strings.ReplaceAll(a.host, wildcard, "*"), strings.ReplaceAll(a.path, wildcard, "*")
	return pattern{a, strings.Contains(a.host+a.path, "*")}, err == nil && !a.climbs()
}

// Allows reports whether a URL may be read as a file or from a registry. For Git, see AllowsRepo.
func (l *AllowList) Allows(url string) bool { return l.allowsText(url, andBelow) }

// AllowsRepo reports whether a Git repository may be read: a pattern without * must name it exactly.
func (l *AllowList) AllowsRepo(url string) bool { return l.allowsText(url, itself) }

func (l *AllowList) allowsText(url string, r reach) bool {
	a, err := parseAddress(url)
	return l == nil || err == nil && l.allows(a, r)
}

func (l *AllowList) allows(a address, r reach) bool {
	if l == nil || l.all {
		return true
	}
	return !a.climbs() && slices.ContainsFunc(l.patterns, func(p pattern) bool { return p.matches(a, r) })
}

func (p pattern) matches(a address, r reach) bool {
	switch {
	case !p.coversScheme(a.scheme):
		return false
	case a.scheme == "file":
		return p.matchesFolder(repoFolder(a))
	case !matchGlob(p.host, a.host):
		return false
	case p.glob:
		return matchGlob(p.path, a.path) || matchGlob(p.path, repoPath(a.path)) || matchGlob(p.path, repoPath(a.path)+".git")
	}
	rest, ok := below(p.path, a.path)
	return ok && (rest == "" || r == andBelow && a.scheme != "ssh" && a.scheme != "git")
}

// coversScheme lets a pattern stand for the other spellings of an address, but never for an unencrypted one.
func (p pattern) coversScheme(scheme string) bool {
	switch scheme {
	case p.scheme:
		return true
	case "https", "ssh":
		return p.isHTTP() || p.scheme == "ssh"
	case "oci":
		return p.isHTTP()
	}
	return false
}

// matchesFolder compares real paths, so that a symlink under an allowed folder cannot lead out of it.
func (p pattern) matchesFolder(folder string) bool {
	if !p.glob {
		return repoFolder(p.address) == folder
	}
	fixed := p.path[:strings.LastIndex(p.path[:strings.Index(p.path, "*")], "/")+1]
	root := strings.TrimSuffix(filepath.ToSlash(realPath(address{path: fixed}.file())), "/")
	return matchGlob(root+"/"+strings.TrimRight(p.path[len(fixed):], "/"), filepath.ToSlash(folder))
}

func matchGlob(glob, text string) bool {
	if !strings.Contains(glob, "*") {
		return glob == text
	}
	ok, _ := regexp.MatchString("^"+strings.ReplaceAll(regexp.QuoteMeta(glob), `\*`, ".*")+"$", text)
	return ok
}
