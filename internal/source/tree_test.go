package source

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/driftlens/driftlens/internal/testenv"
)

// bothTrees runs a test on the work tree and on its commit.
func bothTrees(t *testing.T, repo *testenv.Repo, test func(*testing.T, *Tree)) {
	repo.Commit(nil)
	c := open(t, Options{}, repo.Dir, "", "main")
	t.Run("work tree", func(t *testing.T) { test(t, c.Head) })
	t.Run("commit", func(t *testing.T) { test(t, c.Base) })
}

func TestTreeIsAFileSystem(t *testing.T) {
	repo := testenv.NewRepo(t, files{"a/b/c": "c", "a.b": "", "a/é \t\"x": "odd"})
	link(repo.Dir, files{"file": "a/b/c", "a/b/up": "../../file"})
	bothTrees(t, repo, func(t *testing.T, tree *Tree) {
		if err := fstest.TestFS(tree, "a/b/c", "a.b", "a/é \t\"x", "a/b/up"); err != nil {
			t.Error(err)
		}
		if got, err := tree.Resolve("a/b/up"); got != "a/b/c" || tree.EscapingLink() != "" {
			t.Errorf("resolved to %q, %v; escaping link %q", got, err, tree.EscapingLink())
		}
	})
}

func TestTreeStaysInItsRoot(t *testing.T) {
	outside := t.TempDir()
	testenv.Write(t, outside, files{"secret": "secret"})
	repo := testenv.NewRepo(t, files{"d/e/f": "f", "l0": "end"})
	links := files{"d/abs": outside + "/secret", "d/e/root": "../..", "d/out": "e/root/..", "git": ".git/config", "loop": "loop"}
	for i := range 11 {
		links[fmt.Sprint("l", i+1)] = fmt.Sprint("l", i)
	}
	link(repo.Dir, links)
	bothTrees(t, repo, func(t *testing.T, tree *Tree) {
		wantFile(t, tree, "d/e/root/d/e/f", "f")
		wantFile(t, tree, "l10", "end")
		for name, want := range map[string]error{
			"d/abs": errEscapes, "d/out/x": errEscapes, "loop": errLinkLoop, "l11": errLinkLoop, "../x": fs.ErrInvalid,
			"git": fs.ErrNotExist, ".git/config": fs.ErrNotExist, "d/none": fs.ErrNotExist, "l0/x": fs.ErrNotExist, "d": errIsFolder,
		} {
			if _, err := tree.ReadFile(name); !errors.Is(err, want) || strings.Contains(err.Error(), os.TempDir()) {
				t.Errorf("%s: %v; want %v", name, err, want)
			}
		}
		if got := tree.EscapingLink(); got != "d/abs" {
			t.Errorf("escaping link %q", got)
		}
	})
}

func TestNameThatIsNotUTF8(t *testing.T) {
	repo := testenv.NewRepo(t, nil)
	if err := os.Mkdir(repo.Dir+"/caf\xe9", 0o700); err != nil {
		t.Skipf("SKIPPED: this file system takes only UTF-8: %v", err)
	}
	testenv.Write(t, repo.Dir, files{"caf\xe9/a": "a"})
	bothTrees(t, repo, func(t *testing.T, tree *Tree) { wantList(t, listFiles(tree), "caf\xe9/a") })
}

func TestLargeFileIsRefused(t *testing.T) {
	repo := testenv.NewRepo(t, files{"big": "", "small": "s"})
	check(os.Truncate(repo.Dir+"/big", maxFileSize+1))
	bothTrees(t, repo, func(t *testing.T, tree *Tree) {
		wantError(t, errOf(tree.ReadFile("big")), "read big: is larger than 64 MiB")
		wantFile(t, tree, "small", "s")
	})
}

func TestFolder(t *testing.T) {
	repo := testenv.NewRepo(t, files{".gitignore": "*.tgz", "charts/db/dep.tgz": "dep"})
	link(repo.Dir, files{"out": "/"})
	testenv.Run(t, repo.Dir, "", "mkfifo", "pipe")
	s := session(t, Options{})
	tree, subdir, err := s.Folder(repo.Dir + "/charts/db")
	if err != nil || subdir != "charts/db" || tree.EscapingLink() != "" {
		t.Fatalf("subdir %q, %v", subdir, err)
	}
	wantList(t, listFiles(tree), ".gitignore charts/db/dep.tgz out pipe")
	wantError(t, errOf(tree.ReadFile("pipe")), "not a regular file")

	plain := t.TempDir()
	testenv.Write(t, plain, files{"db/a": "", "common/b": "b"})
	if tree, subdir, err = s.Folder(plain + "/db"); err != nil || subdir != "db" {
		t.Fatalf("subdir %q, %v", subdir, err)
	}
	wantFile(t, tree, "common/b", "b")
}

func TestUnpack(t *testing.T) {
	tree := newTree("", must(unpack(tgz(files{"./a/b": "b", "l": "-> a/b", "l/under": "x", ".git/config": "", "z": "-> none/../../x"}), false)))
	wantList(t, listFiles(tree), "a/b l z")
	wantFile(t, tree, "l", "b")
	wantList(t, []string{tree.EscapingLink()}, "z")
	wantError(t, errOf(unpack(tgz(files{"../x": ""}), false)), "invalid path")
	wantError(t, errOf(unpack(truncate(chart("1.0.0")), true)), "unexpected EOF")
	zeros := strings.Repeat("\x00", 44<<20)
	wantError(t, errOf(unpack(tgz(files{"a": zeros, "b": zeros, "c": zeros}), false)), "more than 128 MiB")
}

func BenchmarkOpen(b *testing.B) {
	for _, count := range []int{20, 5000} {
		content := files{}
		for i := range count {
			content[fmt.Sprintf("apps/%d/%d.yaml", i/10, i)] = fmt.Sprint("n: ", i)
		}
		repo := testenv.NewRepo(b, content)
		repo.Git("gc")
		for _, name := range []string{"open", "read-both-sides"} {
			b.Run(fmt.Sprint(count, "-files/", name), func(b *testing.B) {
				for b.Loop() {
					s := NewSession(Options{})
					c := must(s.Open(b.Context(), repo.Dir, "", "main"))
					for _, tree := range []*Tree{c.Head, c.Base} {
						if tree.EscapingLink(); name != "open" {
							for file := range content {
								must(tree.ReadFile(file))
							}
						}
					}
					check(s.Close())
				}
			})
		}
	}
}
