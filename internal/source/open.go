package source

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/driftlens/driftlens/internal/outage"
)

// Open reads the repository to check. location is a folder or a URL. An empty ref means the work tree of a
// folder, and HEAD of a URL. Unless base is empty, Checkout.Base is the merge base of base and the head.
func (s *Session) Open(ctx context.Context, location, ref, base string) (*Checkout, error) {
	if err := cmp.Or(checkRevision(ref), checkRevision(base)); err != nil {
		return nil, err
	}
	c := &Checkout{Subdir: ".", session: s, ref: ref, base: base}
	open := c.openFolder
	if strings.Contains(location, "://") || scpLike.MatchString(location) && !exists(location) {
		open = c.openURL
	}
	if err := open(ctx, cmp.Or(location, ".")); gitSaid(err, gitNoHost) {
		// Unlike a host that a change names, this one has most likely been found before.
		return nil, outage.Mark(err)
	} else if err != nil {
		return nil, err
	}
	slices.Sort(c.Changed)
	c.Changed = slices.Compact(c.Changed)
	return c, nil
}

func (c *Checkout) openURL(ctx context.Context, location string) error {
	a, err := parseAddress(location)
	if err != nil {
		return err
	}
	target, err := c.session.route(a, itself)
	if err != nil {
		return err
	}
	c.Name, c.names = Redact(location), []remoteName{{address: a}, {address: target}}
	if target.scheme == "file" {
		return c.openLocal(ctx, repoFolder(target))
	}
	if c.remote, err = c.session.remote(ctx, target); err != nil {
		return err
	}
	if c.base == "" {
		c.Head, err = c.remote.tree(ctx, c.ref)
		return err
	}
	head, err := c.remote.withHead(ctx, c.ref)
	if err != nil {
		return err
	}
	base, err := c.remote.withHistory(ctx, c.base)
	if short, ok := strings.CutPrefix(c.base, "origin/"); ok && err != nil {
		c.base = short
		base, err = c.remote.withHistory(ctx, short)
	}
	if err != nil {
		return fmt.Errorf("base: %w", err)
	}
	if c.Head, err = c.remote.history.tree(ctx, head); err != nil {
		return err
	}
	err = c.compare(ctx, c.remote.history, base, head)
	if gitSaid(err, gitDamaged) {
		if err = cmp.Or(c.remote.history.repair(ctx, head), c.remote.history.repair(ctx, base)); err == nil {
			err = c.compare(ctx, c.remote.history, base, head)
		}
	}
	return err
}

func (c *Checkout) openFolder(ctx context.Context, location string) error {
	root, allow := realPath(absolute(location)), c.session.options.Allow
	// Asking before looking keeps a refusal from telling which folders exist.
	if top := fileAddress(cmp.Or(topLevel(root), root)); !allow.allows(top, itself) && !allow.allows(fileAddress(root), itself) {
		return notAllowed(fileAddress(absolute(location)))
	}
	dir, err := existingFolder(location)
	if err != nil {
		return err
	}
	if root = dir; !isBare(dir) {
		root = topLevel(dir)
	}
	if root == "" {
		return c.openPlain(dir)
	}
	if !allow.allows(fileAddress(root), itself) {
		return notAllowed(fileAddress(root))
	}
	c.Name, c.Subdir, c.names = root, relative(root, dir), []remoteName{{address: fileAddress(root)}}
	if c.ref == "" && !isBare(root) {
		c.Dir = root
	}
	if err := c.openLocal(ctx, root); err != nil {
		return err
	}
	if allow == nil {
		c.session.workRepo.Store(c.local)
	}
	if _, err := c.Head.Stat(c.Subdir); err != nil && c.Dir != "" && c.base == "" {
		// The folder is empty, or one that the repository around it ignores.
		return c.openPlain(dir)
	}
	return nil
}

func (c *Checkout) openPlain(dir string) (err error) {
	if revision := cmp.Or(c.ref, c.base); revision != "" {
		return fmt.Errorf("%s is not in a Git repository, so it has no revision %q", dir, revision)
	}
	c.Name, c.Dir, c.Subdir, c.local, c.names = dir, dir, ".", nil, []remoteName{{address: fileAddress(dir)}}
	c.Head, err = c.session.diskTree(dir, nil, nil)
	return err
}

func (c *Checkout) openLocal(ctx context.Context, root string) (err error) {
	if c.local, err = c.session.local(ctx, root); err != nil {
		return err
	}
	head := "HEAD"
	if c.Dir == "" {
		if head, err = c.findLocal(ctx, cmp.Or(c.ref, "HEAD")); err != nil {
			return err
		}
	}
	var (
		group     errgroup.Group
		remotes   []remoteName
		untracked []string
	)
	group.Go(func() (err error) {
		remotes, err = c.local.remoteNames(ctx)
		return err
	})
	group.Go(func() (err error) {
		if c.Dir == "" {
			c.Head, err = c.local.tree(ctx, head)
		} else {
			c.Head, untracked, err = c.session.workTree(ctx, c.local, root)
		}
		return err
	})
	if c.base != "" {
		group.Go(func() error { return c.compareLocal(ctx, head) })
		group.Go(c.local.blobs.prepare)
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if c.base != "" {
		c.Changed = append(c.Changed, untracked...)
	}
	if c.names = append(c.names, remotes...); len(remotes) > 0 && remotes[0].remote == "origin" {
		// A URL that a mirror sends here keeps its own name.
		if c.names[0].scheme == "file" {
			c.Name = Redact(remotes[0].text)
		}
	}
	return nil
}

// localNames returns what a revision may be called in a clone. CI checkouts often have a branch only under origin.
func localNames(revision string) []string {
	return []string{revision, "refs/remotes/origin/" + strings.TrimPrefix(revision, "refs/heads/")}
}

// findLocal takes a revision as Git does.
func (c *Checkout) findLocal(ctx context.Context, revision string) (string, error) {
	for _, name := range localNames(revision) {
		if id, err := c.local.commit(ctx, name); id != "" || err != nil {
			return id, err
		}
	}
	if revision == "HEAD" {
		return "", noRevision(c.local.name, revision)
	}
	return "", fmt.Errorf("%w; fetch it first%s", noRevision(c.local.name, revision), shallowAdvice(ctx, c.local))
}

func shallowAdvice(ctx context.Context, repo *repository) string {
	if out, _ := repo.query(ctx, "rev-parse", "--is-shallow-repository"); out == "true" {
		return " (the clone is shallow: run `git fetch --unshallow`, or check out with fetch-depth: 0)"
	}
	return ""
}
