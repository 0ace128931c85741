package source

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

// compareLocal is compare for the user's own repository. Where all is well, one git process names all three commits.
func (c *Checkout) compareLocal(ctx context.Context, head string) error {
	for _, name := range localNames(c.base) {
		out, err := c.local.git(ctx, "rev-parse", name+"^{commit}..."+head+"^{commit}", "--")
		if err != nil {
			continue
		}
		// Git prints the head, the base, and each merge base after a "^".
		ids := strings.Fields(out)
		if len(ids) < 3 || !strings.HasPrefix(ids[2], "^") {
			break
		}
		c.commit = ids[0]
		return c.readBase(ctx, c.local, ids[1], ids[0], ids[2][1:])
	}
	// Asking for one thing at a time tells what is missing.
	base, err := c.findLocal(ctx, c.base)
	if err != nil {
		return fmt.Errorf("base: %w", err)
	}
	return c.compare(ctx, c.local, base, head)
}

// compare sets Base and Changed.
func (c *Checkout) compare(ctx context.Context, repo *repository, base, head string) error {
	common, err := repo.git(ctx, "merge-base", base, head)
	// Git also answers "none" where it cannot read a commit on the way.
	if err != nil && (!foundNothing(err) || repo.repair != nil && gitSaid(err, gitDamaged)) {
		return err
	}
	if common = strings.TrimSpace(common); common == "" {
		return fmt.Errorf("%s and %s have no merge base%s", c.base, cmp.Or(c.ref, "HEAD"), shallowAdvice(ctx, repo))
	}
	return c.readBase(ctx, repo, base, head, common)
}

// readBase sets Base and Changed, given the commits of base and head, and their merge base.
func (c *Checkout) readBase(ctx context.Context, repo *repository, base, head, common string) error {
	c.history, c.baseTip = repo, base
	var group errgroup.Group
	group.Go(func() (err error) {
		c.Base, err = repo.tree(ctx, common)
		return err
	})
	group.Go(func() error {
		commits := []string{common}
		if c.Dir == "" {
			commits = append(commits, head)
		}
		var err error
		c.Changed, err = repo.changed(ctx, commits...)
		return err
	})
	return group.Wait()
}

// changed lists the paths that differ between two commits, or between one and the work tree.
func (r *repository) changed(ctx context.Context, commits ...string) ([]string, error) {
	diff := []string{"diff", "--name-only", "-z", "--no-renames", "--no-ext-diff", "--ignore-submodules=none"}
	out, err := r.git(ctx, slices.Concat(diff, commits, []string{"--"})...)
	return records(out), err
}

// BaseTip returns the files of the base as it is now, and the paths that it has changed since the head left it.
// There must be a Base.
func (c *Checkout) BaseTip(ctx context.Context) (tip *Tree, changed []string, err error) {
	if c.baseTip == c.Base.Revision {
		return c.Base, nil, nil
	}
	if tip, err = c.history.tree(ctx, c.baseTip); err == nil {
		changed, err = c.history.changed(ctx, c.Base.Revision, c.baseTip)
	}
	return tip, changed, err
}
