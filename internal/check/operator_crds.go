package check

import (
	"cmp"
	"context"
	"path"
	"regexp"
	"strings"

	"github.com/driftlens/driftlens/internal/app"
	"github.com/driftlens/driftlens/internal/object"
)

var minorVersion = regexp.MustCompile(`^v?\d+\.\d+`)

// assumeCRDs gets the CRDs for a Percona database chart from the operator chart beside it, where nothing else has them.
func (r *run) assumeCRDs(ctx context.Context, c *cluster) {
	known := map[object.GroupKind]bool{}
	for _, crd := range c.state.List(crdKind, "") {
		known[crd.Defines()] = true
	}
	for _, s := range c.subjects {
		for _, o := range s.release.Head.Objects {
			known[o.Object.Defines()] = known[o.Object.Defines()] || o.Key.IsCRD()
		}
	}
	c.assumedFrom = map[object.GroupKind]string{}
	tried := map[string]bool{}
	for _, s := range c.subjects {
		for _, o := range s.release.Head.Objects {
			if !s.checked || known[o.Key.GroupKind()] || !strings.HasSuffix(o.Key.Group, ".percona.com") {
				continue
			}
			operator, ok := operatorSource(s.release.AllSources()[o.Origin.Source].Restated(), minorVersion.FindString(o.Object.Str("spec", "crVersion")))
			id := object.Text(operator)
			// What a plugin prints must not change with the operator's next release.
			if !ok || tried[id] || r.plugin != nil && operator.Chart != "" {
				continue
			}
			tried[id] = true
			request := r.request(ctx, app.Application{Name: "operator", Spec: app.Spec{Source: &operator, Destination: s.release.Spec.Destination}})
			request.Flags, request.Bootstrap = nil, true
			result, err := r.engine.Render(ctx, r.head.sources, request)
			if err != nil {
				continue // The app's report says that no CRD was found.
			}
			for _, crd := range result.Objects {
				if kind := crd.Object.Defines(); crd.Key.IsCRD() && !known[kind] {
					known[kind], c.assumed = true, append(c.assumed, crd.Object)
					c.assumedFrom[kind] = cmp.Or(strings.TrimPrefix(crd.Origin.Repo, "chart "), operator.Path)
				}
			}
		}
	}
}

func operatorSource(db app.Source, version string) (app.Source, bool) {
	operator := app.Source{RepoURL: db.RepoURL, TargetRevision: db.TargetRevision}
	if name, ok := strings.CutSuffix(db.Chart, "-db"); ok && !strings.HasPrefix(name, "oci://") {
		version = cmp.Or(version, minorVersion.FindString(db.TargetRevision))
		operator.Chart, operator.TargetRevision = name+"-operator", "~"+version
		return operator, version != ""
	}
	name, ok := strings.CutSuffix(path.Clean(db.Path), "-db")
	operator.Path = name + "-operator"
	return operator, ok
}
