package source

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/driftlens/driftlens/internal/testenv"
)

type files = testenv.Files

// TestMain hides the developer's own logins and CI's branch names.
func TestMain(m *testing.M) {
	home := must(os.MkdirTemp("", "home-"))
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		for _, prefix := range []string{"GIT", "CI_", "HELM_", "DOCKER_", "XDG_", "SSH_"} {
			if strings.HasPrefix(name, prefix) {
				_ = os.Unsetenv(name)
			}
		}
	}
	_ = os.Setenv("HOME", home)
	_ = os.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	defer os.RemoveAll(home)
	testenv.Overlap()
	m.Run()
}

func must[V any](value V, err error) V {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func session(t testing.TB, options Options) *Session {
	if options.CacheDir == "" {
		options.CacheDir = t.TempDir()
	}
	s := NewSession(options)
	s.patience.pause = 0
	t.Cleanup(func() { _ = s.Close() })
	return s
}

// recordGit returns a function that gives the arguments of each git that has started since, a line for each.
func recordGit(t *testing.T) func() string {
	bin := t.TempDir()
	script := fmt.Sprintf("#!/bin/sh\necho \"$@\" >>%s/log\nexec %s \"$@\"\n", bin, testenv.Program(t, "git"))
	check(os.WriteFile(bin+"/git", []byte(script), 0o700))
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	return func() string { return string(must(os.ReadFile(bin + "/log"))) }
}

func allow(patterns ...string) *AllowList { return must(NewAllowList(patterns)) }

func open(t *testing.T, options Options, location, ref, base string) *Checkout {
	t.Helper()
	c, err := session(t, options).Open(t.Context(), location, ref, base)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// elsewhere is a checkout to which every repository is another one.
func elsewhere(t *testing.T, options Options) *Checkout {
	return &Checkout{session: session(t, options)}
}

func wantFile(t *testing.T, tree *Tree, name, want string) {
	t.Helper()
	if got, err := tree.ReadFile(name); err != nil || string(got) != want {
		t.Errorf("%s = %q, %v; want %q", name, got, err, want)
	}
}

// wantSource checks the file "v" of a source.
func wantSource(t *testing.T, c *Checkout, url, revision, want string) {
	t.Helper()
	tree, err := c.Tree(t.Context(), url, revision, false)
	if err != nil {
		t.Errorf("revision %q: %v", revision, err)
	} else if got, err := tree.ReadFile("v"); string(got) != want {
		t.Errorf("revision %q has %q, %v; want %q", revision, got, err, want)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) || strings.Contains(err.Error(), "\n") {
			t.Errorf("got error %v; want one line with %q", err, part)
		}
	}
}

func errOf[V any](_ V, err error) error { return err }

func wantList(t *testing.T, got []string, want string) {
	t.Helper()
	if strings.Join(got, " ") != want {
		t.Errorf("got %q; want %q", got, want)
	}
}

func listFiles(fsys fs.FS) (names []string) {
	check(fs.WalkDir(fsys, ".", func(name string, e fs.DirEntry, err error) error {
		if err == nil && !e.IsDir() {
			names = append(names, name)
		}
		return err
	}))
	return names
}

func link(dir string, links files) {
	for name, target := range links {
		check(os.Symlink(target, filepath.Join(dir, name)))
	}
}

// damage changes the files below dir whose names match.
func damage(t *testing.T, dir, pattern string, change func([]byte) []byte) {
	t.Helper()
	found := false
	for _, name := range listFiles(os.DirFS(dir)) {
		if path := filepath.Join(dir, name); must(filepath.Match(pattern, filepath.Base(name))) {
			check(os.Chmod(path, 0o600))
			check(os.WriteFile(path, change(must(os.ReadFile(path))), 0o600))
			found = true
		}
	}
	if !found {
		t.Fatalf("no file matches %s", pattern)
	}
}

func truncate(data []byte) []byte { return data[:len(data)/2] }

func tgz(content files) []byte {
	var buffer bytes.Buffer
	zipped := gzip.NewWriter(&buffer)
	archive := tar.NewWriter(zipped)
	for _, name := range slices.Sorted(maps.Keys(content)) {
		if target, ok := strings.CutPrefix(content[name], "-> "); ok {
			check(archive.WriteHeader(&tar.Header{Name: name, Typeflag: tar.TypeSymlink, Linkname: target}))
			continue
		}
		check(archive.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(content[name]))}))
		must(archive.Write([]byte(content[name])))
	}
	check(archive.Close())
	check(zipped.Close())
	return buffer.Bytes()
}

func chart(version string) []byte {
	return tgz(files{"db/Chart.yaml": fmt.Sprintf("apiVersion: v2\nname: db\nversion: %s\n", version), "db/v": version})
}

func wantChart(t *testing.T, s *Session, repo, version, want string) {
	t.Helper()
	a, err := s.Chart(t.Context(), repo, "db", version)
	if err != nil {
		t.Errorf("version %q: %v", version, err)
	} else if a.Version != want || !bytes.Equal(a.Data, chart(want)) || a.Digest != digest(a.Data) {
		t.Errorf("version %q gave %s; want the archive of %s", version, a.Version, want)
	}
}
