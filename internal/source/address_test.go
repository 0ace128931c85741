package source

import (
	"os"
	"strings"
	"testing"
)

func sameURL(a, b string) bool {
	x, errX := parseAddress(a)
	y, errY := parseAddress(b)
	if errX != nil || errY != nil {
		return a == b && a != ""
	}
	return sameRepo(x, y)
}

func TestSameRepo(t *testing.T) {
	const url = "https://git.example.com/org/repo"
	for other, want := range map[string]bool{
		"https://GIT.example.com:443/org/repo.git/": true,
		"https://u:p@git.example.com/Org/Repo":      true,
		"git@git.example.com:org/repo.git":          true,
		"ssh://git@git.example.com:22/org/repo":     true,
		"ssh://git@git.example.com:2222/org/repo":   true,
		"https://git.example.com:8443/org/repo":     false,
		"https://git.example.com/org/repo2":         false,
		"https://example.com/org/repo":              false,
		"oci://git.example.com/org/repo":            false,
		"file:///org/repo":                          false,
		"":                                          false,
	} {
		if sameURL(url, other) != want || sameURL(other, url) != want {
			t.Errorf("sameRepo with %q is not %v", other, want)
		}
	}
}

func TestRedact(t *testing.T) {
	for url, want := range map[string]string{
		"https://u:secret@h/a?token=secret": "https://h/a",
		"https://u:se/c?r#et@h/a":           "https://h/a",
		"https://u:se@cret@h/a":             "https://h/a",
		"git@h:a/b.git":                     "h:a/b.git",
		"oci://h/a@sha256:1":                "oci://h/a@sha256:1",
		"/srv/a@b":                          "/srv/a@b",
	} {
		if got := Redact(url); got != want {
			t.Errorf("Redact(%q) = %q", url, got)
		}
	}
}

func TestUnsupportedAddresses(t *testing.T) {
	for _, text := range []string{
		"", "ext::true", "fd::3", "--upload-pack=true", "-oProxyCommand=true:x", "ssh://-oProxyCommand=true/x", "ssh://-o@h/x",
		"host:-x", "ssh://a%2f@h/x", "ftp://h/x", "file://host/x", "https://h/a%0ab", "../x", "https:///x",
	} {
		if a, err := parseAddress(text); err == nil {
			t.Errorf("%q was read as %s", text, a)
		}
	}
}

func TestMirrors(t *testing.T) {
	var mirrors []Mirror
	for _, text := range []string{"https://h/org=https://m/all", "git@h:org/one.git=/srv/one", "reg.example/charts=localhost:5000/c"} {
		mirrors = append(mirrors, must(ParseMirror(text)))
	}
	for url, want := range map[string]string{
		"https://h/org/two.git":        "https://m/all/two.git",
		"ssh://git@h/org/two":          "https://m/all/two",
		"https://u:p@h/org/one/":       "file:///srv/one",
		"https://h/org/one/index.yaml": "file:///srv/one/index.yaml",
		"https://h/org/one/../../x":    "https://h/org/one/../../x",
		"https://h/organ":              "https://h/organ",
		"oci://reg.example/charts/db":  "oci://localhost:5000/c/db",
	} {
		if got := mirrored(mirrors, must(parseAddress(url))); got.String() != want || got.user != nil {
			t.Errorf("%s goes to %s; want %s", url, got, want)
		}
	}
	wantError(t, errOf(ParseMirror("https://h")), "FROM=TO")
	wantError(t, errOf(ParseMirror("https://h=folder")), "starts with /")
}

func TestAllowList(t *testing.T) {
	dir := t.TempDir()
	check(os.MkdirAll(dir+"/in/repo", 0o700))
	check(os.MkdirAll(dir+"/out", 0o700))
	link(dir, files{"in/link": "../out", "alias": "in"})
	for _, c := range []struct{ pattern, allowed, refused string }{
		{"*", "https://h/a file:///a", "ext::true"},
		{"https://h/org/repo", "https://H:443/org/repo.git git@h:org/repo https://h/org/repo/index.yaml",
			"https://h/org/repo2 http://h/org/repo https://h:8443/org/repo git@h:org/repo/x https://h/org/repo/../x https://h/org/repo/%2e%2e/x https://h/org/repo/..;/x"},
		{"https://h/org/*", "https://h/org/a/b.git", "https://h/org https://h@evil/org/a https://h.evil/org/a https://h/org/a/../../b https://h/org/%252e%252e/b"},
		{"https://*.example.com/*", "https://a.b.example.com/x", "https://evil/a.example.com/x https://a.example.com@evil/x https://evil?.example.com/x https://evil#.example.com/x"},
		{"https://h*", "https://host", "https://h/x"},
		{"http://127.0.0.1:*/*", "http://127.0.0.1:81/x", "http://127.0.0.1:81@evil/x"},
		{"git@h:org/*.git", "https://h/org/a ssh://git@h/org/a.git", "git@h:other/a.git"},
		{"oci://h/org", "oci://h/org/db", "oci://h/organ https://h/org"},
		{"file://" + dir + "/alias/*", dir + "/in/repo file://" + dir + "/alias/repo", dir + "/in/link " + dir + "/in/link/x " + dir + "/in/../out"},
		{dir + "/in", "file://" + dir + "/in/.git", dir + "/in/repo"},
		{"file://*", dir, "https://h/x"},
	} {
		list := allow(c.pattern)
		for want, urls := range map[bool]string{true: c.allowed, false: c.refused} {
			for url := range strings.FieldsSeq(urls) {
				if list.Allows(url) != want {
					t.Errorf("%s: Allows(%s) is not %v", c.pattern, url, want)
				}
			}
		}
	}
	if list := allow("https://h/org"); list.AllowsRepo("https://h/org/repo") || !list.AllowsRepo("git@h:org.git") {
		t.Error("a URL must allow one Git repository only")
	}
	if allow().Allows("https://h/x") || !(*AllowList)(nil).Allows("https://h/x") {
		t.Error("an empty list allows nothing, and a nil one everything")
	}
	wantError(t, errOf(NewAllowList([]string{"ftp://u:secret@h"})), `"ftp://h"`)
}

// What git is given must mean the address that the allow-list saw.
func FuzzAddress(f *testing.F) {
	for _, seed := range []string{"https://u:p@h:1/a%2fb", "git@host:a/b", "ssh://git@[::1]:2/a"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		a, err := parseAddress(text)
		if err != nil || a.scheme == "file" {
			return
		}
		again, err := parseAddress(gitURL(a))
		if err != nil || again.hostname() != a.hostname() || strings.HasPrefix(gitURL(a), "-") {
			t.Errorf("%q became %q: %v", text, gitURL(a), err)
		}
	})
}
