package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"
)

var (
	fullID  = regexp.MustCompile(`^([0-9a-fA-F]{40}|[0-9a-fA-F]{64})$`)
	shortID = regexp.MustCompile(`^[0-9a-fA-F]{7,64}$`)
)

// checkRevision keeps a revision from being read as an option.
func checkRevision(revision string) error {
	if strings.HasPrefix(revision, "-") || strings.ContainsFunc(revision, unicode.IsControl) {
		return fmt.Errorf("%q is not a valid revision", revision)
	}
	return nil
}

// refs is what a repository advertises.
type refs struct {
	ids     map[string]string // by full name; annotated tags are peeled
	targets map[string]string // of symbolic refs
}

// parseRefs reads the output of `git ls-remote --symref`.
func parseRefs(out string) *refs {
	r := &refs{ids: map[string]string{}, targets: map[string]string{}}
	for line := range strings.Lines(out) {
		switch f := strings.Fields(line); {
		case len(f) == 3 && f[0] == "ref:":
			r.targets[f[2]] = f[1]
		case len(f) == 2 && fullID.MatchString(f[0]):
			r.ids[strings.TrimSuffix(f[1], "^{}")] = f[0]
		}
	}
	return r
}

// resolve follows Argo CD: a range over the tags first, then a name. It returns "" if nothing matches.
// In a clone, the branch of the named remote wins over the local one, as it is what Argo CD sees.
func (r *refs) resolve(revision, remote string) string {
	if isRange(revision) {
		var tags []string
		for name := range r.ids {
			if tag, ok := strings.CutPrefix(name, "refs/tags/"); ok {
				tags = append(tags, tag)
			}
		}
		if tag, err := pickVersion(tags, revision); err == nil {
			return r.ids["refs/tags/"+tag]
		}
	}
	return cmp.Or(
		r.ids["refs/remotes/"+remote+"/"+strings.TrimPrefix(revision, "refs/heads/")],
		r.ids[cmp.Or(revision, "HEAD")], r.ids["refs/heads/"+revision], r.ids["refs/tags/"+revision], r.ids["refs/"+revision])
}

// branchName returns the branch that a full ref name stands for, or "".
func branchName(ref string) string {
	if name, ok := strings.CutPrefix(ref, "refs/heads/"); ok {
		return name
	}
	if rest, ok := strings.CutPrefix(ref, "refs/remotes/"); ok {
		_, name, _ := strings.Cut(rest, "/")
		return name
	}
	return ""
}

// branch returns the branch that a user's spelling means, or "" for a tag or a commit.
func (r *refs) branch(name string) string {
	for _, prefix := range []string{"", "refs/", "refs/heads/", "refs/remotes/", "refs/remotes/origin/"} {
		if ref := prefix + name; r.ids[ref] != "" {
			return branchName(cmp.Or(r.targets[ref], ref))
		}
	}
	return ""
}

func (r *repository) listRefs(ctx context.Context) (*refs, error) {
	return r.refs.get(ctx, struct{}{}, func() (*refs, error) {
		const format = "%(objectname) %(refname)%0a%(*objectname) %(refname)%0aref: %(symref) %(refname)" +
			"%(if)%(HEAD)%(then)%0aref: %(refname) HEAD%0a%(objectname) HEAD%(end)"
		out, err := r.git(ctx, "for-each-ref", "--format="+format)
		if err != nil {
			return nil, err
		}
		list := parseRefs(out)
		if list.ids["HEAD"] == "" { // HEAD is detached,
			list.ids["HEAD"], err = r.commit(ctx, "HEAD")
		}
		if list.ids["HEAD"] == "" && err == nil { // or on a branch that has no commit yet.
			list.targets["HEAD"], err = r.query(ctx, "symbolic-ref", "--quiet", "HEAD")
		}
		return list, err
	})
}

// resolve returns the commit that an Application's revision means in this repository, or "".
func (r *repository) resolve(ctx context.Context, revision, remote string) (string, error) {
	list, err := r.listRefs(ctx)
	if err != nil {
		return "", err
	}
	id := cmp.Or(list.resolve(revision, remote), revision)
	if !shortID.MatchString(id) {
		return "", nil
	}
	return r.commits.get(ctx, id, func() (string, error) { return r.commit(ctx, id) })
}

// resolveOwn is resolve for a repository that is itself the source. A clone has most branches only under origin.
func (r *repository) resolveOwn(ctx context.Context, revision string) (string, error) {
	if id, err := r.resolve(ctx, revision, ""); id != "" || err != nil {
		return id, err
	}
	return r.resolve(ctx, revision, "origin")
}

var errNoRevision = errors.New("has no branch, tag or commit that matches")

func noRevision(repo address, revision string) error {
	if revision == "" || revision == "HEAD" {
		return fmt.Errorf("%s has no commit on its default branch", repo)
	}
	return fmt.Errorf("%s %w %q", repo, errNoRevision, revision)
}

// gitTree reads any Git repository at a revision.
func (s *Session) gitTree(ctx context.Context, a address, revision string) (*Tree, error) {
	target, err := s.route(a, itself)
	if err != nil {
		return nil, err
	}
	if target.scheme != "file" {
		remote, err := s.remote(ctx, target)
		if err != nil {
			return nil, err
		}
		return remote.tree(ctx, revision)
	}
	repo, err := s.local(ctx, repoFolder(target))
	if err != nil {
		return nil, err
	}
	id, err := repo.resolveOwn(ctx, revision)
	if err != nil || id == "" {
		return nil, cmp.Or(err, noRevision(a, revision))
	}
	return repo.tree(ctx, id)
}
