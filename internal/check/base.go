package check

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/driftlens/driftlens/internal/source"
)

// ErrNoApps means that neither the head nor the base defines an Application.
var ErrNoApps = errors.New("no Argo CD Application was found")

// baseTip is the base branch as it is now, which may be ahead of the merge base.
type baseTip struct {
	tree *source.Tree
	// changed lists what it has changed since the merge base.
	changed []string
}

// readBaseTip does nothing unless the check gates a merge.
func (r *run) readBaseTip(ctx context.Context) (err error) {
	if !r.PolicyFromBase || r.checkout.Base == nil {
		return nil
	}
	if r.tip.tree, r.tip.changed, err = r.checkout.BaseTip(ctx); err != nil {
		return fmt.Errorf("base: %w", err)
	}
	return nil
}

// unmerged says, for NotChecked, where a merge will give the checked apps other files than those that were checked.
func (r *run) unmerged(ctx context.Context, checked []*subject) []string {
	const most = 5
	files := slices.DeleteFunc(slices.Clone(r.tip.changed), func(file string) bool {
		return !slices.ContainsFunc(checked, func(s *subject) bool {
			return s.node().Origin.File == file || s.node().inputs(ctx).read[file]
		})
	})
	if len(files) == 0 {
		return nil
	}
	if len(files) > most {
		files = append(files[:most], fmt.Sprintf("%d more", len(files)-most))
	}
	return []string{oneLine("the merge with the base, which has since changed " + strings.Join(files, ", ") + "; update the branch to check it")}
}
