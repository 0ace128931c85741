package source

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/driftlens/driftlens/internal/testenv"
)

// history is on branch feature. The file "v" says where in the history it is.
func history(t *testing.T) (repo *testenv.Repo, ids map[string]string) {
	repo = testenv.NewRepo(t, nil)
	ids = map[string]string{}
	for _, name := range []string{"v1.0.0", "v1.2.0", "v2.0.0-rc.1"} {
		ids[name] = repo.Commit(files{"v": name})
		repo.Git("tag", "-a", "-m", name, name)
	}
	repo.Git("branch", "release", "v1.2.0")
	ids["fork"] = repo.Commit(files{"v": "fork"})
	repo.Commit(files{"v": "main", "only-main": ""})
	repo.Git("checkout", "-b", "feature", ids["fork"])
	repo.Commit(files{"v": "feature"})
	return repo, ids
}

func wantPinned(t *testing.T, c *Checkout, url string, ids map[string]string) {
	t.Helper()
	for revision, want := range map[string]string{
		"v1.0.0": "v1.0.0", "refs/tags/v1.0.0": "v1.0.0", "release": "v1.2.0", "refs/heads/release": "v1.2.0",
		"1.*": "v1.2.0", ">=1.0.0 <1.1.0": "v1.0.0", "*": "v1.2.0", ">=2.0.0-0": "v2.0.0-rc.1",
		ids["fork"]: "fork", ids["fork"][:7]: "fork",
	} {
		wantSource(t, c, url, revision, want)
	}
	if must(c.Tree(t.Context(), url, "release", false)) != must(c.Tree(t.Context(), url, ids["v1.2.0"], true)) {
		t.Error("one commit gave two trees")
	}
}

func TestWorkTree(t *testing.T) {
	repo := testenv.NewRepo(t, files{"kept.log": "", "apps/old": "same", "apps/gone": "", "apps/edited": "1", "same": ""})
	repo.Commit(files{".gitignore": "*.log\nbuild/\n"})
	repo.Git("mv", "apps/old", "apps/new")
	check(os.Remove(repo.Dir + "/apps/gone"))
	testenv.Write(t, repo.Dir, files{"apps/edited": "2", "fresh/x": "", "x.log": "", "build/y": "y"})
	link(repo.Dir, files{"build/out": "/"})
	// A Git hook sets these.
	t.Setenv("GIT_DIR", ".git")
	t.Setenv("GIT_INDEX_FILE", "other")
	c := open(t, Options{}, repo.Dir+"/apps", "", "main")
	wantList(t, listFiles(c.Head), ".gitignore apps/edited apps/new fresh/x kept.log same")
	wantList(t, c.Changed, "apps/edited apps/gone apps/new apps/old fresh/x")
	wantList(t, []string{c.Subdir, c.Dir, c.Name, c.Head.EscapingLink()}, "apps "+realPath(repo.Dir)+" "+testenv.Origin+" ")
	wantFile(t, c.Head, "apps/edited", "2")
	wantFile(t, c.Base, "apps/edited", "1")
	wantFile(t, open(t, Options{}, repo.Dir+"/build", "", "").Head, "y", "y")
}

func TestFoldersWithoutHistory(t *testing.T) {
	dir := t.TempDir()
	testenv.Write(t, dir, files{"v": "plain"})
	wantSource(t, open(t, Options{}, dir, "", ""), "file://"+dir, "main", "plain")
	wantError(t, errOf(session(t, Options{}).Open(t.Context(), dir, "", "main")), "not in a Git repository")
	wantError(t, errOf(session(t, Options{}).Open(t.Context(), dir+"/none", "", "")), "no such file")
	testenv.Run(t, dir, "", "git", "init", "-b", "trunk")
	wantSource(t, open(t, Options{}, dir, "", ""), dir, "trunk", "plain")
	wantError(t, errOf(session(t, Options{}).Open(t.Context(), dir, "", "main")), `matches "main"`)
}

func TestSourcesInThisRepository(t *testing.T) {
	repo, ids := history(t)
	testenv.Write(t, repo.Dir, files{"v": "edited"})
	c := open(t, Options{Allow: allow(repo.Dir)}, repo.Dir, "", "main")
	wantList(t, []string{c.Base.Revision}, ids["fork"])
	for _, url := range []string{testenv.Origin, "git@git.example.com:platform/gitops", "file://" + repo.Dir} {
		for _, revision := range []string{"", "HEAD", "main", "refs/heads/main", "feature"} {
			if must(c.Tree(t.Context(), url, revision, false)) != c.Head || must(c.Tree(t.Context(), url, revision, true)) != c.Base {
				t.Errorf("%s at %q does not follow the change", url, revision)
			}
		}
		wantPinned(t, c, url, ids)
	}
	if _, err := c.Tree(t.Context(), testenv.Origin, "v9", false); !errors.Is(err, errNotAllowed) {
		t.Errorf("a remote that is not on the list: %v", err)
	}
	wantError(t, errOf(c.Tree(t.Context(), repo.Dir, "--output=x", false)), "not a valid revision")
	wantSource(t, open(t, Options{}, repo.Dir, "", "release"), repo.Dir, "release", "edited")
	wantSource(t, open(t, Options{}, repo.Dir, "", "v1.0.0"), repo.Dir, "v1.0.0", "v1.0.0")
}

func TestLocalRepositoryAtARef(t *testing.T) {
	repo, ids := history(t)
	bare := filepath.Join(t.TempDir(), "bare.git")
	repo.Git("clone", "--bare", ".", bare)
	testenv.Write(t, repo.Dir, files{"v": "edited"})
	for _, location := range []string{repo.Dir, "file://" + repo.Dir, bare, "file://" + bare[:len(bare)-4]} {
		c := open(t, Options{}, location, "feature", "main")
		wantFile(t, c.Head, "v", "feature")
		wantFile(t, c.Base, "v", "fork")
		wantList(t, append(c.Changed, c.Dir), "v ")
		wantPinned(t, elsewhere(t, Options{}), location, ids)
	}
	mirror := Options{Mirrors: []Mirror{{"https://h.invalid/a", bare}}}
	wantSource(t, elsewhere(t, mirror), "git@h.invalid:a.git", "main", "main")
}

func TestCICheckout(t *testing.T) {
	repo, _ := history(t)
	clone := t.TempDir()
	git := func(args ...string) { testenv.Run(t, clone, "", "git", args...) }
	git("init")
	git("remote", "add", "origin", "file://"+repo.Dir)
	git("fetch", "--depth=1", "origin", "feature")
	git("checkout", "--detach", "FETCH_HEAD")
	testenv.Write(t, clone, files{"v": "edited"})
	c := open(t, Options{}, clone, "", "")
	for revision, want := range map[string]string{"feature": "edited", "main": "edited", "v1.0.0": "v1.0.0", "release": "v1.2.0"} {
		wantSource(t, c, repo.Dir, revision, want)
	}
	wantError(t, errOf(session(t, Options{}).Open(t.Context(), clone, "", "main")), `"main"`, "fetch it first", "shallow")
	git("fetch", "--depth=1", "origin", "main")
	wantError(t, errOf(session(t, Options{}).Open(t.Context(), clone, "", "main")), "no merge base", "--unshallow")
	git("fetch", "--unshallow")
	wantFile(t, open(t, Options{}, clone, "", "main").Base, "v", "fork")
	t.Setenv("GITHUB_BASE_REF", "release")
	wantSource(t, open(t, Options{}, clone, "", ""), repo.Dir, "release", "edited")
}

func TestSparseCheckout(t *testing.T) {
	repo := testenv.NewRepo(t, files{"a/x": "x", "b/c/y": "y"})
	repo.Git("sparse-checkout", "set", "--cone", "a")
	c := open(t, Options{}, repo.Dir, "", "main")
	wantFile(t, c.Head, "b/c/y", "y")
	wantList(t, c.Changed, "")
}

func TestSubmodule(t *testing.T) {
	library, repo := testenv.NewRepo(t, files{"v": "pinned"}), testenv.NewRepo(t, nil)
	repo.Git("-c", "protocol.file.allow=always", "submodule", "add", library.Dir, "charts/lib")
	repo.Commit(nil)
	library.Commit(files{"v": "newer"})
	testenv.Write(t, repo.Dir, files{"charts/lib/v": "edited"})
	c := open(t, Options{}, repo.Dir, "", "main")
	wantList(t, append(listFiles(c.Head), c.Changed...), ".gitmodules charts/lib/v charts/lib")
	wantFile(t, c.Head, "charts/lib/v", "edited")
	wantFile(t, c.Base, "charts/lib/v", "pinned")

	repo.Git("submodule", "deinit", "--force", "--all")
	c = open(t, Options{}, repo.Dir, "", "main")
	wantFile(t, c.Head, "charts/lib/v", "pinned")
	wantFile(t, c.Base, "charts/lib/v", "pinned")

	_, err := open(t, Options{Allow: allow(repo.Dir)}, repo.Dir, "main", "").Head.ReadFile("charts/lib/v")
	if wantError(t, err, "cannot read the submodule charts/lib", "--allow-repo"); errors.Is(err, fs.ErrNotExist) {
		t.Errorf("wrong kind of error: %v", err)
	}
}

func TestLocalPathsPassTheAllowList(t *testing.T) {
	private, dir := testenv.NewRepo(t, files{"sub/v": ""}), t.TempDir()
	testenv.Write(t, dir, files{"gitfile/.git": "gitdir: " + private.Dir + "/.git", "linked/x": ""})
	link(dir, files{"link": private.Dir, "linked/.git": private.Dir + "/.git"})
	s := session(t, Options{Allow: allow(dir+"/*", private.Dir+"/sub")})
	for _, location := range []string{private.Dir, private.Dir + "/sub", private.Dir + "-none", dir + "/link", "file://" + dir + "/link", "file://" + dir + "/gitfile", "file://" + dir + "/linked"} {
		if _, err := s.Open(t.Context(), location, "", ""); !errors.Is(err, errNotAllowed) {
			t.Errorf("%s: %v", location, err)
		}
	}
	wantError(t, errOf(s.Open(t.Context(), "file://"+private.Dir+"/sub", "", "")), "not a Git repository")
}

func TestCommitsOfABranchThatACloneHasOnlyUnderOrigin(t *testing.T) {
	repo, ids := history(t)
	clone := t.TempDir()
	repo.Git("clone", ".", clone)
	got, err := session(t, Options{}).Commits(t.Context(), "file://"+clone, "release", "v1.0.0")
	if want := ids["v1.2.0"] + " " + ids["v1.0.0"]; got != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestGitProcessesOfAChange(t *testing.T) {
	repo, ids := history(t)
	head, calls := repo.Git("rev-parse", "HEAD"), recordGit(t)
	c := open(t, Options{}, repo.Dir, "", "main")
	wantFile(t, c.Base, "v", "fork")
	wantList(t, []string{c.Commit(t.Context()), c.Base.Revision}, head+" "+ids["fork"])
	wantSource(t, c, repo.Dir, "feature", "feature")
	var commands []string
	for line := range strings.Lines(strings.ReplaceAll(calls(), "-C "+realPath(repo.Dir), "")) {
		commands = append(commands, strings.Fields(line)[0])
	}
	slices.Sort(commands)
	wantList(t, commands, "cat-file config diff for-each-ref ls-files ls-tree rev-parse")
}

func TestSpellingsOfABase(t *testing.T) {
	repo, ids := history(t)
	repo.Git("update-ref", "refs/remotes/origin/fetched", "main")
	for base, want := range map[string]string{
		"main": "fork", "refs/heads/fetched": "fork", "origin/fetched": "fork", "HEAD~1": "fork", "v1.0.0": "v1.0.0", ids["v1.2.0"][:8]: "v1.2.0",
	} {
		wantList(t, []string{open(t, Options{}, repo.Dir, "", base).Base.Revision}, ids[want])
	}
	for _, base := range []string{"release..main", "release...main", "^main", "v"} {
		wantError(t, errOf(session(t, Options{}).Open(t.Context(), repo.Dir, "", base)), "has no branch, tag or commit")
	}
	head := repo.Git("rev-parse", "HEAD")
	wantList(t, []string{open(t, Options{}, repo.Dir, "", "").Commit(t.Context())}, head)
	repo.Git("checkout", "--detach", "release")
	wantList(t, []string{open(t, Options{}, repo.Dir, "", "").Commit(t.Context())}, ids["v1.2.0"])
}
