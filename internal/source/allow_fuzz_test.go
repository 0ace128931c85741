package source

import (
	"net/url"
	"path"
	"strings"
	"testing"
)

// What the list allows must be on its host and under its folder, also as net/url reads the address that git is given.
func FuzzAllowList(f *testing.F) {
	for _, seed := range []string{"https://git.example.com/team/a.git", "git@git.example.com:team/a", "https://git.example.com@other.example.com/team/a", "https://git.example.com/team/%2e%2e/a"} {
		f.Add(seed)
	}
	list, err := NewAllowList([]string{"https://git.example.com/team/*"})
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !list.AllowsRepo(text) {
			return
		}
		a, _ := parseAddress(text)
		given := gitURL(a)
		if !strings.Contains(given, "://") {
			host, rest, _ := strings.Cut(given, ":")
			given = "ssh://" + host + "/" + rest
		}
		u, err := url.Parse(given)
		if err != nil {
			return
		}
		if !strings.EqualFold(u.Hostname(), "git.example.com") || u.Scheme == "http" || u.Scheme == "git" || !strings.HasPrefix(strings.ToLower(path.Clean(u.Path))+"/", "/team/") {
			t.Errorf("%q is allowed, and read as %s", text, given)
		}
	})
}
