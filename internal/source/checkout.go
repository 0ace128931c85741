package source

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
)

// Checkout is the repository being checked.
type Checkout struct {
	Head, Base *Tree    // rooted at the repository's root; Base is nil without a base
	Subdir     string   // the folder that the location named, relative to the root; "." for the root
	Dir        string   // the work tree's root on disk; "" where Head is a commit
	Name       string   // the redacted URL of the repository, for reports
	Changed    []string // the sorted paths that differ between Base and Head

	session   *Session
	ref, base string
	names     []remoteName
	commit    string      // of the head, where opening has learnt it
	baseTip   string      // the commit that base names
	history   *repository // holds baseTip
	local     *repository // nil for a URL, and for a folder outside Git
	remote    *remote
	branches  memo[struct{}, []string]
}

// Tree returns the files of an Application's source. A source in this repository that follows the
// change being checked gives Head, or Base if onBase is set and there is one.
func (c *Checkout) Tree(ctx context.Context, repoURL, revision string, onBase bool) (*Tree, error) {
	a, err := parseAddress(repoURL)
	if err = cmp.Or(err, checkRevision(revision)); err != nil {
		return nil, err
	}
	if a.scheme == "oci" {
		return c.session.ociTree(ctx, a, revision)
	}
	i := c.nameOf(a)
	if i < 0 {
		return c.session.gitTree(ctx, a, revision)
	}
	follows, err := c.follows(ctx, revision)
	switch {
	case err != nil:
		return nil, err
	case !follows:
		return c.pinned(ctx, a, c.names[i], revision)
	case onBase && c.Base != nil:
		return c.Base, nil
	}
	return c.Head, nil
}

// Follows reports whether Tree would give Head or Base for a source. It fetches nothing.
func (c *Checkout) Follows(ctx context.Context, repoURL, revision string) bool {
	a, err := parseAddress(repoURL)
	if err != nil || c.nameOf(a) < 0 {
		return false
	}
	follows, _ := c.follows(ctx, revision)
	return follows
}

func (c *Checkout) nameOf(a address) int {
	target := mirrored(c.session.options.Mirrors, a)
	return slices.IndexFunc(c.names, func(n remoteName) bool { return sameRepo(n.address, a) || sameRepo(n.address, target) })
}

// Commit returns the commit that Head is, or that the work tree rests on; "" where there is none.
func (c *Checkout) Commit(ctx context.Context) string {
	if id := cmp.Or(c.Head.Revision, c.commit); id != "" || c.local == nil {
		return id
	}
	list, err := c.local.listRefs(ctx)
	if err != nil {
		return ""
	}
	return list.ids["HEAD"]
}

func (c *Checkout) pinned(ctx context.Context, a address, name remoteName, revision string) (*Tree, error) {
	if c.remote != nil {
		return c.remote.tree(ctx, revision)
	}
	if c.local != nil {
		id, err := c.local.resolve(ctx, revision, name.remote)
		if err != nil {
			return nil, err
		}
		if id != "" {
			return c.local.tree(ctx, id)
		}
	}
	// The remote's own spelling is the one that this user has credentials for.
	if name.remote != "" && c.session.options.Allow == nil && len(c.session.options.Mirrors) == 0 {
		a = name.address
	}
	tree, err := c.session.gitTree(ctx, a, revision)
	if err != nil && name.remote != "" {
		return nil, fmt.Errorf("revision %q is not in the local clone: %w", revision, err)
	}
	return tree, err
}

// follows reports whether a source at this revision gets the change being checked.
func (c *Checkout) follows(ctx context.Context, revision string) (bool, error) {
	if revision == "" || revision == "HEAD" {
		return true, nil
	}
	if fullID.MatchString(revision) {
		return false, nil
	}
	branches, err := c.branches.get(ctx, struct{}{}, func() ([]string, error) { return c.followedBranches(ctx) })
	return slices.Contains(branches, strings.TrimPrefix(revision, "refs/heads/")), err
}

func (c *Checkout) followedBranches(ctx context.Context) (branches []string, err error) {
	list := &refs{}
	if c.remote != nil {
		list, err = c.remote.listRefs(ctx)
	} else if c.local != nil {
		list, err = c.local.listRefs(ctx)
	}
	if err != nil {
		return nil, err
	}
	current := branchName(list.targets["HEAD"])
	branches = []string{current, list.branch(c.ref), list.branch(c.base)}
	if current != "" && (c.remote != nil || isBare(c.local.dir)) {
		return branches, nil
	}
	if current == "" && c.local != nil && c.ref == "" {
		branches = append(branches, c.detachedBranches(list)...)
	}
	return append(branches, defaultBranches(list)...), nil
}

// defaultBranches guesses where a clone has not recorded origin's default branch.
func defaultBranches(list *refs) []string {
	name := cmp.Or(branchName(list.targets["refs/remotes/origin/HEAD"]), list.branch("main"), list.branch("master"))
	if name == "" {
		return []string{"main", "master"}
	}
	return []string{name}
}

// detachedBranches names the branches of a checkout that is on none, as in CI.
func (c *Checkout) detachedBranches(list *refs) (branches []string) {
	if c.Dir != "" {
		for _, variable := range []string{
			"GITHUB_HEAD_REF", "GITHUB_BASE_REF",
			"CI_DEFAULT_BRANCH", "CI_COMMIT_BRANCH", "CI_MERGE_REQUEST_SOURCE_BRANCH_NAME", "CI_MERGE_REQUEST_TARGET_BRANCH_NAME",
		} {
			branches = append(branches, os.Getenv(variable))
		}
	}
	for ref, id := range list.ids {
		if id == list.ids["HEAD"] {
			branches = append(branches, branchName(ref))
		}
	}
	return branches
}
