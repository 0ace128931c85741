package check

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/driftlens/driftlens/internal/app"
	"github.com/driftlens/driftlens/internal/live/snapshot"
	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/plan"
)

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
