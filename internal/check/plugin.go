package check

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/driftlens/driftlens/diff"
	"github.com/driftlens/driftlens/internal/app"
	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/source"
	"github.com/driftlens/driftlens/report"
	"github.com/driftlens/driftlens/rules"
)

// Plugin is a source as Argo CD gives it to a config management plugin.
type Plugin struct {
	// Root is the copy of the repository on disk, and Dir the source's folder in it.
	Root, Dir string
	// Instance is the app's name, after its namespace and "_" where it lies outside Argo CD's own.
	Instance string
	// Namespace is the destination's.
	Namespace   string
	KubeVersion string
	APIVersions []string
	// Given holds the parameters.
	Given app.Plugin
	// Check asks for findings as well.
	Check bool
}

// Generate returns the source's objects as its tool prints them, and its findings where Plugin.Check asks for them.
// It reads no live state. A render that is incomplete or empty is an error, since a sync would prune what it lacks.
func (c *Checker) Generate(ctx context.Context, p Plugin) ([]object.Object, *report.App, error) {
	r := c.newRun(Options{KubeVersion: p.KubeVersion, APIVersions: p.APIVersions})
	defer r.session.Close()
	files, err := openFolder(p.Root)
	if err != nil {
		return nil, nil, err
	}
	defer files.root.Close()
	r.plugin, r.checkout, r.Path = &p, &source.Checkout{}, p.Dir
	r.head = r.newSide(false)
	r.head.sources.folder, r.head.apps = files, []*node{r.head.node(p.application())}

	objects, err := r.generate(ctx)
	var findings *report.App
	if err == nil && p.Check {
		findings, err = r.checkGenerated(ctx)
	}
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return nil, nil, errors.New(oneLine(err.Error()))
	}
	return objects, findings, nil
}

func (r *run) generate(ctx context.Context) (objects []object.Object, err error) {
	result, err := r.engine.Render(ctx, r.head.sources, r.head.apps[0].request(ctx))
	if err != nil {
		return nil, err
	}
	for _, o := range result.Objects {
		objects = append(objects, o.Object)
	}
	return objects, nil
}

func (r *run) checkGenerated(ctx context.Context) (*report.App, error) {
	if err := r.readPolicy(); err != nil {
		return nil, err
	}
	subjects := r.selectApps(ctx)
	r.gather(ctx, subjects)
	entry := r.check(ctx, subjects[0], subjects)
	if entry.Error != "" {
		return nil, errors.New(entry.Error)
	}
	return &entry, nil
}

// application returns as much of the Application as a plugin is told.
func (p *Plugin) application() app.Application {
	from := app.Source{Path: p.Dir, Plugin: &p.Given}
	a := app.Application{Name: p.Instance, Spec: app.Spec{Source: &from, Destination: app.Destination{Namespace: cmp.Or(p.Namespace, "default")}}}
	if namespace, name, ok := strings.Cut(p.Instance, "_"); ok {
		a.Namespace, a.Name = namespace, name
	}
	return a
}

// allowForApplication lowers a finding that the Application may already have cured, with settings that a plugin
// is not told. It comes before the policy, which can raise it again.
func allowForApplication(f *rules.Finding) {
	// An ignore rule hides these, but the setting is still lost, or the value still new at each sync.
	harmfulAnyway := []string{"sync/dropped-field", "render/unstable", "couchbase/generated-secret"}
	switch {
	case f.Fixes != nil && (f.Tag == diff.TooLarge || f.Rule() == "sync/lost-entry"):
		f.Severity = report.Info
		f.Evidence = append(slices.Clip(f.Evidence), "unless the Application sets ServerSideApply=true, which a plugin cannot see")
	case f.Effect == report.NeverSyncs && !slices.Contains(harmfulAnyway, f.Rule()):
		if f.Severity == report.Error {
			f.Severity = report.Warning
		}
		f.Evidence = append(slices.Clip(f.Evidence), "unless the Application's ignoreDifferences or options cover it, which a plugin cannot see")
	}
}
