package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/driftlens/driftlens/internal/app"
	"github.com/driftlens/driftlens/internal/live/snapshot"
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
		if r.wanted(broken.Name, "") {
			failures = append(failures, fmt.Errorf("%s: %s", broken.Name, oneLine(broken.Reason)))
		}
	}
	var subjects []*subject
	for _, n := range r.head.apps {
		if r.wanted(n.Name, n.Namespace) {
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
	return notChecked, errors.Join(failures...)
}

func (r *run) print(ctx context.Context, w io.Writer, n *node, result *rendered.Result) error {
	info := r.cluster(ctx, n.Spec.Destination).info
	text := ""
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
		text += fmt.Sprintf("---\n# App: %s\n%s", oneLine(n.Name), object.YAML(printed))
	}
	_, err := io.WriteString(w, text)
	return err
}

// Snapshot writes the live state that a check of the apps reads, without its secrets.
// It writes nothing unless every app for that cluster could be read.
func (c *Checker) Snapshot(ctx context.Context, options Options, w io.Writer) error {
	r := c.newRun(options)
	defer r.session.Close()
	if err := r.open(ctx, false); err != nil {
		return err
	}
	subjects := r.selectApps(ctx)
	r.gather(ctx, subjects)
	home := r.cluster(ctx, app.Destination{})
	if home.err != nil {
		return home.err
	} else if home.state == nil && !slices.ContainsFunc(subjects, func(s *subject) bool { return s.err != nil }) {
		return errors.New("no app has the destination in-cluster or https://kubernetes.default.svc, which is the cluster that a snapshot stands for")
	}
	secrets := snapshot.Secrets{Fields: map[object.Key][]object.Path{}}
	for _, s := range subjects {
		if !s.checked || s.node().Spec.Destination.Cluster() != app.InCluster {
			continue
		}
		var planned *plan.App
		err := s.err
		if err == nil {
			err = home.state.Err(want(s.release))
		}
		if err == nil {
			planned, err = plan.New(*s.release, home.head)
		}
		if err != nil {
			return fmt.Errorf("%s: %s", s.node().Name, oneLine(err.Error()))
		}
		mask := plan.NewMasker(planned)
		secrets.Literals = append(secrets.Literals, mask.Literals()...)
		for _, resource := range planned.Resources {
			secrets.Fields[resource.Key] = mask.Fields(resource.Key)
		}
	}
	return snapshot.Write(w, home.state, secrets)
}
