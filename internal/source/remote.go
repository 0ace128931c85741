package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/driftlens/driftlens/internal/outage"
)

var (
	gitTransient = regexp.MustCompile(`(error:|HTTP) (408|429|5\d\d)|Empty reply|[Cc]onnection (was )?(reset|closed)|early EOF|unexpected disconnect|transfer closed|bytes missing|not closed cleanly|hung up unexpectedly|expected (flush|response end)|bytes of (length header|body)`)
	gitAway      = regexp.MustCompile(`Operation too slow|timed out|Failed to connect|Couldn't connect|Connection refused|No route to host`)
	gitNoHost    = regexp.MustCompile(`Could not resolve host`)
	gitRefusal   = regexp.MustCompile(`(error:|HTTP) (40[0-79]|41\d)\b`)
	gitLimited   = regexp.MustCompile(`(error:|HTTP) 429`)
	gitRedirect  = regexp.MustCompile(`returned error: 30[12378]`)
	gitRefusedID = regexp.MustCompile(`not our ref|unadvertised object|does not support shallow|couldn't find remote ref|no such remote ref|Unable to find`)
	gitDamaged   = regexp.MustCompile(`corrupt|bad object|bad (boolean |numeric )?config|packed-refs|Could not read [0-9a-f]{40}|unable to read tree|not a git repository|packfile|pack has|index file|\.lock'|did not send all necessary|inflate|unresolved deltas|shallow (file|line)|mismatched algorithms`)
)

// remote is a Git repository on a server. It has two copies in the cache, as most sources need
// one commit, while a merge base or a short commit id needs the history.
type remote struct {
	session          *Session
	address          address
	shallow, history *repository

	refs    memo[struct{}, *refs]
	fetched memo[[2]string, string]
	// generations holds, by folder, which copy this session met first.
	generations sync.Map
}

func (s *Session) remote(ctx context.Context, a address) (*remote, error) {
	if a.scheme == "oci" || a.query != "" {
		return nil, fmt.Errorf("%s is not the URL of a Git repository", a)
	}
	key := a.origin() + repoPath(a.path)
	return s.remotes.get(ctx, key+" "+a.user.String(), func() (*remote, error) {
		dir, err := s.cache.gitDir()
		if err != nil {
			return nil, err
		}
		stem := filepath.Join(dir, digest([]byte(key))[:stemLength])
		release, err := use(ctx, stem)
		if err != nil {
			return nil, err
		}
		s.onClose(release)
		r := &remote{session: s, address: a}
		open := func(suffix string) *repository {
			dir := stem + suffix
			repo := s.newRepository(dir, a, "--git-dir", dir)
			repo.repair = func(ctx context.Context, commit string) error { return r.repair(ctx, repo, commit) }
			return repo
		}
		r.shallow, r.history = open("-shallow"), open("-history")
		return r, nil
	})
}

// contact runs a git command that takes the repository's URL between its options and its refs.
func (r *remote) contact(ctx context.Context, timeout time.Duration, command []string, refspecs ...string) (string, error) {
	a := r.address
	for redirects := 0; ; redirects++ {
		out, err := retry(ctx, r.session.patience, func() (string, error) {
			out, err := r.session.gitLogin(ctx, a).run(ctx, timeout, slices.Concat(command, []string{"--", gitURL(a)}, refspecs)...)
			return out, r.session.classify(ctx, a, err)
		})
		if gitSaid(err, gitRedirect) && redirects < maxRedirects {
			if a, err = r.session.movedTo(ctx, a); err == nil {
				continue
			}
		}
		if err != nil {
			return "", fmt.Errorf("%s: %w", r.address, err)
		}
		return out, nil
	}
}

// classify marks what another try may cure, now or later.
func (s *Session) classify(ctx context.Context, a address, err error) error {
	switch {
	case gitSaid(err, gitNoSpace), gitSaid(err, gitRefusal):
		return err
	case gitSaid(err, gitAway):
		return outage.Mark(err)
	case gitSaid(err, gitLimited) && a.isHTTP():
		// A server that limits only the later requests of a fetch names no wait here.
		_, refusal := s.probe(ctx, a)
		t, _ := errors.AsType[transient](refusal)
		return transient{err, max(t.wait, s.patience.limited)}
	case gitSaid(err, gitTransient):
		return transient{error: err}
	}
	return err
}

// probe makes the first request of a fetch, and returns where it redirects.
func (s *Session) probe(ctx context.Context, a address) (*address, error) {
	refs := a.join("info/refs")
	refs.query = "service=git-upload-pack"
	_, next, err := s.request(ctx, refs, s.login(a, login{}))
	return next, err
}

func gitURL(a address) string {
	u := a.url()
	if a.scheme != "ssh" {
		return u.String()
	}
	if u.User = a.user; !a.scp {
		return u.String()
	}
	if a.user != nil {
		return a.user.Username() + "@" + a.host + ":" + a.path[1:]
	}
	return a.host + ":" + a.path[1:]
}

// movedTo asks where a repository redirects. Git would follow without asking the allow-list.
func (s *Session) movedTo(ctx context.Context, a address) (address, error) {
	next, err := s.probe(ctx, a)
	if err != nil || next == nil {
		return address{}, cmp.Or(err, errors.New("it redirects a fetch"))
	}
	next.path, next.rawPath, next.query = strings.TrimSuffix(next.path, "/info/refs"), "", ""
	if next.origin() == a.origin() {
		next.user = a.user
	}
	if !s.options.Allow.allows(*next, itself) {
		return address{}, notAllowed(*next)
	}
	return *next, nil
}

func (r *remote) listRefs(ctx context.Context) (*refs, error) {
	return r.refs.get(ctx, struct{}{}, func() (*refs, error) {
		// Without a Git folder, git would take the settings of whatever repository the process is in.
		out, err := r.contact(ctx, listTimeout, []string{"--git-dir", os.DevNull, "ls-remote", "--symref"})
		return parseRefs(out), err
	})
}

// resolve returns a commit id, which is short if revision is.
func (r *remote) resolve(ctx context.Context, revision string) (string, error) {
	if fullID.MatchString(revision) {
		return strings.ToLower(revision), nil
	}
	list, err := r.listRefs(ctx)
	if err != nil {
		return "", err
	}
	if id := cmp.Or(list.resolve(revision, ""), revision); shortID.MatchString(id) {
		return id, nil
	}
	return "", noRevision(r.address, revision)
}

func (r *remote) tree(ctx context.Context, revision string) (*Tree, error) {
	id, err := r.resolve(ctx, revision)
	if err != nil {
		return nil, err
	}
	repo := r.shallow
	if !fullID.MatchString(id) || kept(r.history, id) {
		repo = r.history
	}
	commit, err := r.fetchOnce(ctx, repo, id)
	if repo == r.shallow && gitSaid(err, gitRefusedID) {
		repo = r.history
		commit, err = r.fetchOnce(ctx, repo, id)
	}
	if err != nil {
		return nil, err
	}
	return repo.tree(ctx, commit)
}

// withHistory returns the commit that revision means, once r.history has it and its ancestors.
func (r *remote) withHistory(ctx context.Context, revision string) (string, error) {
	id, err := r.resolve(ctx, revision)
	if err != nil {
		return "", err
	}
	return r.fetchOnce(ctx, r.history, id)
}

// withHead is withHistory for the commit being checked. A forge names a pull request's new head a moment before it
// has copied that commit from the fork, so a missing one is waited for.
func (r *remote) withHead(ctx context.Context, revision string) (string, error) {
	const longestPause = 4 * time.Second
	if r.session.options.PullRef == "" || !fullID.MatchString(revision) {
		return r.withHistory(ctx, revision)
	}
	for pause := 250 * time.Millisecond; ; pause *= 2 {
		commit, err := r.fetch(ctx, r.history, strings.ToLower(revision))
		if !errors.Is(err, errNoRevision) || pause > longestPause {
			return commit, err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return "", ctx.Err()
		}
	}
}

func (r *remote) fetchOnce(ctx context.Context, repo *repository, id string) (string, error) {
	return r.fetched.get(ctx, [2]string{repo.dir, id}, func() (string, error) { return r.fetch(ctx, repo, id) })
}

func (r *remote) fetch(ctx context.Context, repo *repository, id string) (string, error) {
	unlock, err := lock(ctx, repo.dir)
	if err != nil {
		return "", err
	}
	defer unlock()
	defer func() { r.generations.LoadOrStore(repo.dir, generation(repo)) }()
	if kept(repo, id) {
		if commit, _ := repo.commit(ctx, keepRef(id)); commit != "" || ctx.Err() != nil {
			return commit, ctx.Err()
		}
		_ = discard(repo.dir)
	}
	commit, err := r.download(ctx, repo, id)
	if gitSaid(err, gitDamaged) && !gitSaid(err, gitNoSpace) && discard(repo.dir) == nil {
		commit, err = r.download(ctx, repo, id)
	}
	tidy(ctx, repo)
	if gitSaid(err, gitNoSpace) || errors.Is(err, syscall.ENOSPC) {
		r.session.cache.full.Store(true)
		return "", outage.Mark(fmt.Errorf("cannot fetch %s: the disk of the cache is full", r.address))
	}
	return commit, err
}

func (r *remote) download(ctx context.Context, repo *repository, id string) (string, error) {
	if !isBare(repo.dir) {
		format := "sha1"
		if len(id) == 64 {
			format = "sha256"
		}
		env := gitEnv{vars: []string{"GIT_DEFAULT_HASH=" + format, "GIT_DEFAULT_REF_FORMAT=files"}}
		err := cmp.Or(discard(repo.dir), os.MkdirAll(repo.dir, 0o700), newGeneration(repo))
		if err == nil {
			_, err = env.run(ctx, listTimeout, "init", "--quiet", "--bare", "--template=", repo.dir)
		}
		if err != nil {
			return "", fmt.Errorf("creating the cache for %s: %w", r.address, err)
		}
	}
	fetch := []string{"--git-dir", repo.dir, "fetch", "--quiet", "--no-tags", "--no-recurse-submodules"}
	if repo == r.shallow {
		fetch = append(fetch, "--depth=1")
	}
	if fullID.MatchString(id) {
		_, err := r.contact(ctx, fetchTimeout, fetch, "+"+id+":"+keepRef(id))
		if err == nil {
			return r.keep(ctx, repo, id)
		}
		if repo == r.shallow || !gitSaid(err, gitRefusedID) {
			return "", err
		}
	}
	// A short id, or a server that hands out only the tips of its refs.
	refspecs := []string{"+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"}
	if ref := r.session.options.PullRef; ref != "" {
		// As a pattern, it may match nothing.
		refspecs = append(refspecs, "+"+ref+"*:"+ref+"*")
	}
	if _, err := r.contact(ctx, fetchTimeout, append(fetch, "--prune"), refspecs...); err != nil {
		return "", err
	}
	return r.keep(ctx, repo, id)
}

func (r *remote) keep(ctx context.Context, repo *repository, id string) (string, error) {
	commit, err := repo.commit(ctx, id)
	if err != nil || commit == "" {
		return "", cmp.Or(err, noRevision(r.address, id))
	}
	if !kept(repo, commit) {
		_, err = repo.git(ctx, "update-ref", keepRef(commit), commit)
	}
	return commit, err
}

// repair throws a damaged copy away and fetches the commit again. A copy that was replaced since this session met
// it is left, or sessions that share it would take turns in deleting what the others have just fetched.
func (r *remote) repair(ctx context.Context, repo *repository, commit string) error {
	unlock, err := lock(ctx, repo.dir)
	if err != nil {
		return err
	}
	if met, _ := r.generations.Load(repo.dir); met == generation(repo) {
		err = discard(repo.dir)
	}
	if unlock(); err == nil {
		_, err = r.fetch(ctx, repo, commit)
	}
	return err
}
