package source

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/driftlens/driftlens/internal/outage"
	"github.com/driftlens/driftlens/internal/testenv"
	"github.com/driftlens/driftlens/internal/testenv/faults"
)

// testFaults reads through a proxy with each fault, and again with the same cache once the fault is gone.
func testFaults(t *testing.T, next http.Handler, parts []string, read func(t *testing.T, s *Session, url string) error) {
	faults.Each(t, parts, func(t *testing.T, fault faults.Fault, part string, lasting bool) {
		proxy, options := faults.NewProxy(t, next), Options{CacheDir: t.TempDir()}
		err := proxy.Meet(t, fault, part, lasting, func(wait time.Duration) error {
			s := session(t, options)
			if fault.Hangs() {
				s.patience = patience{header: wait, request: 2 * wait, stall: wait}
			} else if lasting {
				s.patience.limited = 0
			}
			return read(t, s, proxy.URL)
		})
		if lasting {
			if wantError(t, err, proxy.Listener.Addr().String()); outage.In(fmt.Sprint(err)) == (fault == faults.Gone) {
				t.Errorf("only what may pass is an outage, and got %v", err)
			}
		} else if err != nil {
			t.Errorf("it was not tried again: %v", err)
		}
		if err := read(t, session(t, options), proxy.URL); err != nil {
			t.Errorf("with the fault gone: %v", err)
		}
	})
}

func holds(tree *Tree, name, want string) error {
	got, err := tree.ReadFile(name)
	if err == nil && string(got) != want {
		err = fmt.Errorf("%s is %q, want %q", name, got, want)
	}
	return err
}

func readSource(t *testing.T, s *Session, url, revision, want string) error {
	tree, err := (&Checkout{session: s}).Tree(t.Context(), url, revision, false)
	if err != nil {
		return err
	}
	return holds(tree, "v", want)
}

func TestFaultsOfAGitHost(t *testing.T) {
	t.Parallel()
	git := serveGit(t, testenv.NewRepo(t, files{"v": "v", "large": strings.Repeat(rand.Text(), 50)}))
	testFaults(t, git.Config.Handler, []string{"info/refs", "ls-refs", "want "}, func(t *testing.T, s *Session, url string) error {
		return readSource(t, s, url+"/.git", "main", "v")
	})
}

func readChart(t *testing.T, s *Session, repo string) error {
	archive, err := s.Chart(t.Context(), repo, "db", "1.x")
	if err == nil && !bytes.Equal(archive.Data, chart("1.10.0")) {
		t.Errorf("got a wrong archive, of version %s", archive.Version)
	}
	return err
}

func TestFaultsOfAChartRepository(t *testing.T) {
	t.Parallel()
	testFaults(t, http.FileServer(http.Dir(chartFolder(t, ""))), []string{"index.yaml", ".tgz"}, readChart)
}

func TestFaultsOfARegistry(t *testing.T) {
	t.Parallel()
	layer := chart("1.10.0")
	replies := map[string]string{
		"tags/list":                     `{"tags": ["1.0.0", "1.10.0"]}`,
		"blobs/sha256:" + digest(layer): string(layer),
		"manifests/1.10.0": fmt.Sprintf(`{"config": {"mediaType": %q}, "layers": [{"mediaType": "tar+gzip", "digest": "sha256:%s", "size": %d}]}`,
			helmConfigType, digest(layer), len(layer)),
	}
	registry := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reply := replies[strings.TrimPrefix(r.URL.Path, "/v2/db/")]
		w.Header().Set("Content-Type", "application/vnd.oci.image.manifest.v1+json")
		w.Header().Set("Content-Length", fmt.Sprint(len(reply)))
		w.Header().Set("Docker-Content-Digest", "sha256:"+digest([]byte(reply)))
		fmt.Fprint(w, reply)
	})
	testFaults(t, registry, []string{"tags", "manifests", "blobs"}, func(t *testing.T, s *Session, url string) error {
		return readChart(t, s, strings.Replace(url, "http", "oci", 1))
	})
}

func TestACutArchiveWithoutADigestIsNotCached(t *testing.T) {
	dir, options := t.TempDir(), Options{CacheDir: t.TempDir()}
	testenv.Write(t, dir, files{"index.yaml": "entries: {db: [{version: 1.0.0, urls: [db.tgz]}]}", "db.tgz": string(truncate(chart("1.0.0")))})
	url := serve(t, http.FileServer(http.Dir(dir))).URL
	wantError(t, errOf(session(t, options).Chart(t.Context(), url, "db", "1.0.0")), "cut off")
	testenv.Write(t, dir, files{"db.tgz": string(chart("1.0.0"))})
	wantChart(t, session(t, options), url, "1.0.0", "1.0.0")
}

func readChange(t *testing.T, options Options, url, head, base, want string) error {
	s := NewSession(options)
	defer s.Close()
	c, err := s.Open(t.Context(), url, head, base)
	if err != nil {
		return err
	}
	if strings.Join(c.Changed, " ") != "v" {
		t.Errorf("the change is %q", c.Changed)
	}
	return cmp.Or(holds(c.Base, "v", "base"), holds(c.Base, "old", "old"), holds(c.Head, "v", want))
}

// Each file is cut alone. The history lies in several packs, so that a cut one may hold only commits on the way.
func TestEachCacheFileTruncated(t *testing.T) {
	t.Parallel()
	repo := testenv.NewRepo(t, files{"v": "base", "old": "old"})
	url, whole := serveGit(t, repo).URL+"/.git", t.TempDir()
	commits := []string{repo.Git("rev-parse", "HEAD")}
	check(readSource(t, session(t, Options{CacheDir: whole}), url, commits[0], "base"))
	open(t, Options{CacheDir: whole}, url, commits[0], commits[0])
	for i := range 3 {
		commits = append(commits, repo.Commit(files{"v": fmt.Sprint(i)}))
		if i == 2 {
			break
		}
		check(readChange(t, Options{CacheDir: whole}, url, commits[i+1], commits[0], fmt.Sprint(i)))
		if i == 0 {
			repo.Git("--git-dir", must(filepath.Glob(whole + "/git/*-history"))[0], "pack-refs", "--all")
		}
	}
	for _, name := range listFiles(os.DirFS(whole)) {
		content := must(os.ReadFile(filepath.Join(whole, name)))
		for _, size := range slices.Compact([]int{0, len(content) / 2}) {
			if size == len(content) || size == 0 && strings.Contains(name, "objects") {
				continue
			}
			options := Options{CacheDir: t.TempDir()}
			check(os.CopyFS(options.CacheDir, os.DirFS(whole)))
			check(os.Truncate(filepath.Join(options.CacheDir, name), int64(size)))
			var err error
			if strings.Contains(name, "-shallow") {
				check(os.RemoveAll(must(filepath.Glob(options.CacheDir + "/git/*-history"))[0]))
				s := session(t, options)
				err = cmp.Or(readSource(t, s, url, commits[0], "base"), readSource(t, s, url, commits[3], "2"))
			} else {
				err = cmp.Or(readChange(t, options, url, commits[2], commits[0], "1"), readChange(t, options, url, commits[3], commits[0], "2"))
			}
			if err != nil {
				t.Errorf("%s cut to %d bytes: %v", name, size, err)
			}
		}
	}
}

func TestFullDiskOfTheCache(t *testing.T) {
	t.Parallel()
	noise := make([]byte, 64<<10)
	_, _ = rand.Read(noise)
	url, charts := serveGit(t, testenv.NewRepo(t, files{"v": "v", "noise": string(noise)})).URL+"/.git", serveCharts(t, "").URL
	disk := faults.NewDisk(t, 1)
	// The space ends at each of the writes of a first fetch in turn.
	for _, pages := range []int64{0, 1, 2, 3, 4, 10, 20, 21, 22, 23} {
		options := Options{CacheDir: filepath.Join(disk.Dir, "cache")}
		disk.Fill(pages << 12)
		s := NewSession(options)
		if err := readSource(t, s, url, "main", "v"); err != nil || pages == 0 {
			wantError(t, err, "the disk of the cache is full", "unavailable for now")
		}
		wantChart(t, s, charts, "1.0.0", "1.0.0")
		check(s.Close())
		disk.Free()
		s = NewSession(options)
		if err := readSource(t, s, url, "main", "v"); err != nil {
			t.Errorf("after a disk with %d free pages: %v", pages, err)
		}
		wantChart(t, s, charts, "1.0.0", "1.0.0")
		check(cmp.Or(s.Close(), os.RemoveAll(options.CacheDir)))
	}
}

func TestEviction(t *testing.T) {
	t.Parallel()
	url, charts := serveGit(t, testenv.NewRepo(t, files{"v": "v"})).URL+"/.git", serveCharts(t, "").URL
	root := t.TempDir()
	fill := func(project string, age time.Duration) *Session {
		s := session(t, Options{CacheDir: filepath.Join(root, "pulls", project), CacheRoot: root})
		check(readSource(t, s, url, "main", "v"))
		wantChart(t, s, charts, "1.0.0", "1.0.0")
		for _, name := range listFiles(os.DirFS(s.cache.dir)) {
			check(os.Chtimes(filepath.Join(s.cache.dir, name), time.Time{}, time.Now().Add(-age)))
		}
		return s
	}
	left := func() (names []string) {
		for _, path := range must(filepath.Glob(root + "/pulls/*/*")) {
			names = append(names, relative(root+"/pulls", path))
		}
		return names
	}
	busy := fill("busy", 2*maxCacheAge)
	for _, s := range []*Session{fill("stale", 2*maxCacheAge), fill("older", time.Hour), fill("recent", 0)} {
		check(s.Close())
	}
	wantList(t, left(), "busy/git older/archives older/git recent/archives recent/git")
	sweep(root, (&item{}).add(root+"/pulls/busy").add(root+"/pulls/recent").size)
	wantList(t, left(), "busy/git recent/archives recent/git")
	check(busy.Close())
	testenv.Write(t, root, files{"other/notes": "not ours"})
	sweep(root, 0)
	wantList(t, listFiles(os.DirFS(root)), "other/notes swept")
}

// Locks are per open file, so sessions of one process meet as those of several do.
func TestFetchesAreJoinedWhileOthersReadAndEvict(t *testing.T) {
	t.Parallel()
	repo := testenv.NewRepo(t, files{"v": "base", "old": "old"})
	git, options := serveGit(t, repo), Options{CacheDir: t.TempDir()}
	url, base := git.URL+"/.git", repo.Git("rev-parse", "HEAD")
	var commits []string
	for i := range 2*maxPieces + 4 {
		repo.Git("checkout", "-b", fmt.Sprint("b", i), base)
		commits = append(commits, repo.Commit(files{"v": fmt.Sprint(i)}))
	}
	early := open(t, options, url, base, "")
	check(holds(early.Head, "v", "base"))
	var group sync.WaitGroup
	for i, commit := range commits {
		group.Go(func() {
			s := NewSession(options)
			defer s.Close()
			var err error
			if i%2 == 0 {
				err = readChange(t, options, url, commit, base, fmt.Sprint(i))
			} else {
				err = readSource(t, s, url, commit, fmt.Sprint(i))
			}
			if sweep(options.CacheDir, 0); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	for _, pattern := range []string{"objects/pack/*.pack", "refs/keep/*"} {
		if n := len(must(filepath.Glob(options.CacheDir + "/git/*/" + pattern))); n > maxPieces {
			t.Errorf("%d files match %s", n, pattern)
		}
	}
	git.Close()
	check(holds(early.Head, "old", "old"))
	for i, commit := range commits[:4] {
		check(readSource(t, session(t, options), url, commit, fmt.Sprint(i)))
	}
}
