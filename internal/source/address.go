package source

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"unicode"
)

// address is a parsed URL or local path. Whatever is contacted is rebuilt from these fields,
// so git and the allow-list cannot read one text in two ways.
type address struct {
	scheme  string // file, git, http, https, oci or ssh
	user    *url.Userinfo
	host    string // in lower case, with the port unless it is the default
	path    string // decoded; starts with a slash unless it is empty
	rawPath string // as it was written, where that differs from the usual encoding
	query   string
	scp     bool // written as host:path, which is relative to the user's home
}

var (
	scpLike     = regexp.MustCompile(`^(?:([^@/:]+)@)?([\w.-]+|\[[0-9a-fA-F:]+\]):([^:-].*)?$`)
	hostAndPort = regexp.MustCompile(`^[^@/:]+(:[\d*]+)?(/|$)`)
	validHost   = regexp.MustCompile(`^(\w[\w.-]*|\[[0-9a-f:.]+\])(:\d+)?$`)
	validUser   = regexp.MustCompile(`^\w[\w.+@~-]*$`)
	userInfo    = regexp.MustCompile(`^([a-zA-Z][\w+.-]*://)?[^/]*@`)
	defaultPort = map[string]string{"git": "9418", "http": "80", "https": "443", "oci": "443", "ssh": "22"}
)

func parseAddress(text string) (address, error) {
	a, ok := splitAddress(strings.TrimSpace(text))
	ok = ok && !strings.ContainsFunc(a.path, unicode.IsControl)
	if ok && a.scheme != "file" {
		port, known := defaultPort[a.scheme]
		a.host = strings.TrimSuffix(strings.ToLower(a.host), ":"+port)
		ok = known && validHost.MatchString(a.host)
	}
	if ok && a.scheme == "ssh" && a.user != nil {
		ok = validUser.MatchString(a.user.Username())
		a.user = url.User(a.user.Username())
	}
	if !ok {
		return address{}, fmt.Errorf("%q is not a supported address", Redact(text))
	}
	return a, nil
}

func splitAddress(text string) (address, bool) {
	if filepath.IsAbs(text) {
		return fileAddress(text), true
	}
	if !strings.Contains(text, "://") {
		m := scpLike.FindStringSubmatch(text)
		if m == nil {
			return address{}, false
		}
		a := address{scheme: "ssh", host: m[2], path: "/" + strings.TrimPrefix(m[3], "/"), scp: !strings.HasPrefix(m[3], "/")}
		if m[1] != "" {
			a.user = url.User(m[1])
		}
		return a, true
	}
	u, err := url.Parse(text)
	if err != nil {
		return address{}, false
	}
	if u.Scheme == "file" {
		return address{scheme: "file", path: u.Path}, u.Path != "" && (u.Host == "" || u.Host == "localhost")
	}
	scheme := strings.TrimPrefix(u.Scheme, "git+")
	return address{scheme: scheme, user: u.User, host: u.Host, path: u.Path, rawPath: u.RawPath, query: u.RawQuery}, true
}

// withScheme completes "host/path", as registries are often written.
func withScheme(text, scheme string) string {
	if !strings.Contains(text, "://") && !filepath.IsAbs(text) && hostAndPort.MatchString(text) {
		return scheme + "://" + text
	}
	return text
}

func fileAddress(path string) address {
	return address{scheme: "file", path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}
}

// file returns the path on disk of a file address.
func (a address) file() string {
	if rest := filepath.FromSlash(strings.TrimPrefix(a.path, "/")); filepath.VolumeName(rest) != "" {
		return rest
	}
	return filepath.FromSlash(a.path)
}

// url returns the address without its user info.
func (a address) url() *url.URL {
	return &url.URL{Scheme: a.scheme, Host: a.host, Path: a.path, RawPath: a.rawPath, RawQuery: a.query}
}

// String is safe to show.
func (a address) String() string {
	a.query = ""
	return a.url().String()
}

func (a address) join(name string) address {
	if a.rawPath != "" {
		a.rawPath = strings.TrimRight(a.rawPath, "/") + "/" + name
	}
	a.path = strings.TrimRight(a.path, "/") + "/" + name
	return a
}

func (a address) origin() string   { return a.scheme + "://" + a.host }
func (a address) hostname() string { return a.url().Hostname() }
func (a address) isHTTP() bool     { return a.scheme == "http" || a.scheme == "https" }

func (a address) isLoopback() bool {
	return a.hostname() == "localhost" || net.ParseIP(a.hostname()).IsLoopback()
}

// climbs reports whether some server could take the path to mean a parent folder.
func (a address) climbs() bool {
	path := strings.NewReplacer(`\`, "/", "%2e", ".", "%2f", "/", "%5c", "/", ";", "/").Replace(strings.ToLower(a.path))
	return strings.Contains(path+"/", "/../")
}

// repoPath returns the path without the endings that do not change which repository it names.
func repoPath(path string) string {
	return strings.TrimRight(strings.TrimSuffix(strings.TrimRight(path, "/"), ".git"), "/")
}

// below returns what follows prefix in path, if prefix ends at a boundary of the path.
func below(prefix, path string) (rest string, ok bool) {
	if repoPath(prefix) == repoPath(path) {
		return "", true
	}
	for _, p := range []string{strings.TrimRight(prefix, "/"), repoPath(prefix), repoPath(prefix) + ".git"} {
		if strings.HasPrefix(path, p+"/") {
			return path[len(p):], true
		}
	}
	return "", false
}

// realPath follows the symlinks in as much of a path as exists.
func realPath(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	parent := filepath.Dir(path)
	if parent == path {
		return path
	}
	return filepath.Join(realPath(parent), filepath.Base(path))
}

// repoFolder returns the folder that a local repository's address means, with or without ".git".
func repoFolder(a address) string {
	path := filepath.Clean(a.file())
	if filepath.Base(path) == ".git" {
		path = filepath.Dir(path)
	}
	for _, candidate := range []string{path, path + ".git", strings.TrimSuffix(path, ".git")} {
		if exists(candidate) {
			return realPath(candidate)
		}
	}
	return realPath(path)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// sameServer ignores ports between SSH and HTTP, as one server has a different one for each.
func sameServer(a, b address) bool {
	if (a.scheme == "oci") != (b.scheme == "oci") {
		return false
	}
	if (a.scheme == "ssh") != (b.scheme == "ssh") {
		return a.hostname() == b.hostname()
	}
	return a.host == b.host
}

func sameRepo(a, b address) bool {
	if a.scheme == "file" && b.scheme == "file" {
		return repoFolder(a) == repoFolder(b)
	}
	// Argo CD and the forges ignore the case of the path too.
	return sameServer(a, b) && strings.EqualFold(repoPath(a.path), repoPath(b.path))
}

// Redact returns a URL without its user info and query. It also takes text that is no valid URL.
func Redact(text string) string {
	if filepath.IsAbs(text) {
		return text
	}
	if scheme, rest, ok := strings.Cut(text, "://"); ok {
		// An unescaped "/", "?" or "#" in a password ends the host early.
		if _, err := url.Parse(text); err != nil {
			text = scheme + "://" + rest[strings.LastIndex(rest, "@")+1:]
		}
	}
	text = userInfo.ReplaceAllString(text, "$1")
	if i := strings.IndexAny(text, "?#"); i >= 0 {
		text = text[:i]
	}
	return text
}

// Mirror replaces the URL prefix From with To.
type Mirror struct{ From, To string }

// ParseMirror reads "FROM=TO". TO may be a local folder.
func ParseMirror(text string) (Mirror, error) {
	from, to, _ := strings.Cut(text, "=")
	if from == "" || to == "" {
		return Mirror{}, fmt.Errorf("mirror %q is not of the form FROM=TO", Redact(text))
	}
	if strings.HasPrefix(to, ".") {
		to = absolute(to)
	}
	m := Mirror{From: from, To: to}
	if _, _, err := m.parse(); err != nil {
		return Mirror{}, err
	}
	return m, nil
}

func (m Mirror) parse() (from, to address, err error) {
	from, errFrom := parseAddress(withScheme(m.From, "oci"))
	to, errTo := parseAddress(withScheme(m.To, "oci"))
	if err := cmp.Or(errFrom, errTo); err != nil {
		return from, to, fmt.Errorf("mirror: %w", err)
	}
	if to.scheme == "oci" && from.scheme != "oci" {
		return from, to, fmt.Errorf("mirror: %s needs a URL or a folder that starts with / or ./, not %q", from, Redact(m.To))
	}
	return from, to, nil
}

// mirrored applies the mirror with the longest matching prefix.
func mirrored(mirrors []Mirror, a address) address {
	result, longest := a, -1
	for _, m := range mirrors {
		from, to, err := m.parse()
		if err != nil || !sameServer(from, a) || a.climbs() {
			continue
		}
		if rest, ok := below(from.path, a.path); ok && len(repoPath(from.path)) > longest {
			result, longest = to, len(repoPath(from.path))
			if rest != "" {
				result = to.join(rest[1:])
			}
			result.query = cmp.Or(a.query, to.query)
		}
	}
	return result
}

func absolute(path string) string {
	if abs, err := filepath.Abs(path); err == nil {
		return abs
	}
	return path
}
