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
	"time"
)

var (
	gitTransient = regexp.MustCompile(`(error:|HTTP) (408|429|5\d\d)|Empty reply|[Cc]onnection (was )?(reset|closed)|early EOF|unexpected disconnect|transfer closed|bytes missing|not closed cleanly`)
	gitRedirect  = regexp.MustCompile(`returned error: 30[12378]`)
	gitRefusedID = regexp.MustCompile(`not our ref|unadvertised object|does not support shallow|couldn't find remote ref|no such remote ref|Unable to find`)
	gitDamaged   = regexp.MustCompile(`corrupt|bad object|bad config|not a git repository|packfile|pack has|index file|\.lock'|did not send all necessary|inflate|unresolved deltas|shallow (file|line)|mismatched algorithms`)
)

// remote is a Git repository on a server. It has two copies in the cache, as most sources need
// one commit, while a merge base or a short commit id needs the history.
type remote struct {
	session          *Session
	address          address
	shallow, history *repository

	refs    memo[struct{}, *refs]
	fetched memo[[2]string, string]
	wiped   memo[string, struct{}]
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
		r := &remote{session: s, address: a}
		open := func(suffix string) *repository {
			dir := filepath.Join(dir, digest([]byte(key))[:32]+suffix)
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
		out, err := retry(ctx, func() (string, error) {
			out, err := r.session.gitLogin(ctx, a).run(ctx, timeout, slices.Concat(command, []string{"--", gitURL(a)}, refspecs)...)
			if gitSaid(err, gitTransient) {
				err = transient{error: err}
			}
			return out, err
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
	probe := a.join("info/refs")
	probe.query = "service=git-upload-pack"
	_, next, err := s.request(ctx, probe, s.login(a, login{}))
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

// keepRef names the ref that marks a commit as completely fetched.
func keepRef(id string) string { return "refs/keep/" + id }

func kept(repo *repository, id string) bool { return exists(filepath.Join(repo.dir, keepRef(id))) }

func (r *remote) fetchOnce(ctx context.Context, repo *repository, id string) (string, error) {
	return r.fetched.get(ctx, [2]string{repo.dir, id}, func() (string, error) { return r.fetch(ctx, repo, id) })
}

func (r *remote) fetch(ctx context.Context, repo *repository, id string) (string, error) {
	unlock, err := lock(ctx, repo.dir)
	if err != nil {
		return "", err
	}
	defer unlock()
	if kept(repo, id) {
		if commit, _ := repo.commit(ctx, keepRef(id)); commit != "" || ctx.Err() != nil {
			return commit, ctx.Err()
		}
		_ = os.RemoveAll(repo.dir)
	}
	commit, err := r.download(ctx, repo, id)
	if gitSaid(err, gitDamaged) && os.RemoveAll(repo.dir) == nil {
		return r.download(ctx, repo, id)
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
		if _, err := env.run(ctx, listTimeout, "init", "--quiet", "--bare", "--template=", repo.dir); err != nil {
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

// repair throws a damaged copy away, once in a session, and fetches the commit again.
func (r *remote) repair(ctx context.Context, repo *repository, commit string) error {
	_, err := r.wiped.get(ctx, repo.dir, func() (struct{}, error) {
		unlock, err := lock(ctx, repo.dir)
		if err != nil {
			return struct{}{}, err
		}
		defer unlock()
		return struct{}{}, os.RemoveAll(repo.dir)
	})
	if err == nil {
		_, err = r.fetch(ctx, repo, commit)
	}
	return err
}
