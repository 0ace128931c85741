package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/plan"
	"github.com/driftlens/driftlens/internal/rendered"
)

// Render writes the apps' objects as a YAML stream: what Argo CD would compare, with hooks and without tracking.
// It writes the apps that render, and returns an error for each one that does not.
// notChecked says what was left out.
func (c *Checker) Render(ctx context.Context, options Options, w io.Writer) (notChecked []string, err error) {
	r := c.newRun(options)
	defer r.session.Close()
	if err := r.open(ctx, true); err != nil {
		return nil, err
	}
	var failures []error
	for _, broken := range r.head.broken {
		if r.wantedBroken(broken) {
			failures = append(failures, fmt.Errorf("%s: %s", broken.Name, oneLine(broken.Reason)))
		}
	}
	var subjects []*subject
	for _, n := range r.head.apps {
		if r.wanted(n) {
			subjects = append(subjects, &subject{head: n, release: &plan.Release{}})
		}
	}
	each(subjects, func(s *subject) {
		s.release.Head, s.err = r.engine.Render(ctx, r.head.sources, s.head.request(ctx))
		s.err = cmp.Or(r.cluster(ctx, s.head.Spec.Destination).err, s.err)
	})
	for _, s := range subjects {
		if s.err == nil {
			s.err = r.print(ctx, w, s.head, s.release.Head)
		}
		if s.err != nil {
			failures = append(failures, fmt.Errorf("%s: %s", s.head.Name, oneLine(s.err.Error())))
			continue
		}
		for _, reason := range s.release.Head.NotChecked {
			notChecked = append(notChecked, s.head.Name+": "+oneLine(reason))
		}
	}
	return append(notChecked, r.notExpanded()...), errors.Join(failures...)
}

func (r *run) print(ctx context.Context, w io.Writer, n *node, result *rendered.Result) error {
	info := r.cluster(ctx, n.Spec.Destination).info
	var text strings.Builder
	for _, o := range result.Objects {
		if err := plan.NeedsNamespace(o.Key, o); err != nil {
			return err
		}
		printed := o.Object
		if info.ClusterScoped(o.Key.GroupKind()) {
			printed = printed.With(nil, "metadata", "namespace")
		}
		// Argo CD's tracking annotation fills an empty map, so taking it out leaves none.
		if r.flags == nil && !o.Key.IsCRD() && len(printed.Map("metadata", "annotations")) == 0 {
			printed = printed.With(nil, "metadata", "annotations")
		}
		fmt.Fprintf(&text, "---\n# App: %s\n%s", oneLine(n.Name), object.YAML(printed))
	}
	_, err := io.WriteString(w, text.String())
	return err
}
