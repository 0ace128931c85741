package appset

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/driftlens/driftlens/internal/object"
)

var errMagic = errors.New("a path that starts with a colon uses Git's pathspec magic")

// tree finds folders and files in a repository. It remembers its reads, since a matrix repeats them.
type tree struct {
	source   fs.FS
	listings map[string][]fs.DirEntry
	contents map[string][]byte
}

func newTree(source fs.FS) *tree {
	return &tree{source, map[string][]fs.DirEntry{}, map[string][]byte{}}
}

func (t *tree) list(dir string) ([]fs.DirEntry, error) {
	if entries, ok := t.listings[dir]; ok {
		return entries, nil
	}
	entries, err := fs.ReadDir(t.source, dir)
	if err == nil {
		t.listings[dir] = entries
	}
	return entries, err
}

func (t *tree) read(file string) ([]byte, error) {
	if data, ok := t.contents[file]; ok {
		return data, nil
	}
	data, err := fs.ReadFile(t.source, file)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, pathErr.Err
	} else if err == nil {
		t.contents[file] = data
	}
	return data, err
}

// directories returns the matching folders under dir. Here * stays within one name, and dot folders are passed over.
func (t *tree) directories(dir string, include, exclude []string) ([]string, error) {
	entries, err := t.list(dir)
	if err != nil {
		return nil, err
	}
	var found []string
	for _, entry := range entries {
		if !entry.IsDir() || strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		name := path.Join(dir, entry.Name())
		matches := func(pattern string) bool { ok, _ := path.Match(pattern, name); return ok }
		if slices.ContainsFunc(include, matches) && !slices.ContainsFunc(exclude, matches) {
			found = append(found, name)
		}
		depth := strings.Count(name, "/") + 1
		if slices.ContainsFunc(include, func(pattern string) bool {
			segments := strings.Split(pattern, "/")
			return len(segments) > depth && matches(strings.Join(segments[:depth], "/"))
		}) {
			below, err := t.directories(name, include, exclude)
			if err != nil {
				return nil, err
			}
			found = append(found, below...)
		}
	}
	return found, nil
}

// files returns the sorted files that `git ls-files` gives for the included patterns and not for the excluded ones.
func (t *tree) files(include, exclude []string) ([]string, error) {
	found := map[string]bool{}
	for i, pattern := range slices.Concat(include, exclude) {
		spec, err := parsePathspec(pattern)
		if err != nil {
			return nil, err
		}
		if i < len(include) {
			if err := t.collect(".", spec, found); err != nil {
				return nil, err
			}
			continue
		}
		for file := range found {
			if spec.matches(file) {
				delete(found, file)
			}
		}
	}
	return object.SortedKeys(found), nil
}

func (t *tree) collect(dir string, spec pathspec, found map[string]bool) error {
	entries, err := t.list(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name := path.Join(dir, entry.Name())
		switch {
		case entry.Name() == ".git":
		case !entry.IsDir() && spec.matches(name):
			found[name] = true
		case entry.IsDir() && (strings.HasPrefix(name+"/", spec.fixed) || strings.HasPrefix(spec.fixed, name+"/")):
			if err := t.collect(name, spec, found); err != nil {
				return err
			}
		}
	}
	return nil
}

// pathspec is a pattern as Git reads it: a file, a folder, or a glob whose * crosses folders.
type pathspec struct {
	literal string
	// fixed is the part before the first wildcard.
	fixed string
	// glob is nil for a malformed pattern, which matches only literally.
	glob *regexp.Regexp
}

var globToken = regexp.MustCompile(`(?s)\\.|\[[!^]?\]?(?:\[:\w+:\]|\\.|[^\]])*\]|.`)

func parsePathspec(pattern string) (pathspec, error) {
	literal := path.Clean(pattern)
	switch {
	case strings.HasPrefix(pattern, ":"):
		return pathspec{}, errMagic
	case !fs.ValidPath(literal):
		return pathspec{}, fmt.Errorf("the path %s leaves the repository", pattern)
	case literal == ".":
		literal = "*"
	case strings.HasSuffix(pattern, "/"):
		literal += "/"
	}
	expression := globToken.ReplaceAllStringFunc(literal, func(token string) string {
		switch {
		case token == "*":
			return ".*"
		case token == "?":
			return "."
		case strings.HasPrefix(token, "[!"):
			return "[^" + token[2:]
		case token[0] == '[' && len(token) > 1:
			return token
		case token[0] == '\\' && len(token) > 1:
			token = token[1:]
		}
		return regexp.QuoteMeta(token)
	})
	glob, _ := regexp.Compile("(?s)^" + expression + "$")
	return pathspec{literal, literal[:strings.IndexAny(literal+"*", `*?[\`)], glob}, nil
}

func (s pathspec) matches(file string) bool {
	return file == s.literal || strings.HasPrefix(file, strings.TrimSuffix(s.literal, "/")+"/") || s.glob != nil && s.glob.MatchString(file)
}
