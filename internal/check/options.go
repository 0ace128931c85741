// Package check is the pipeline from Git to a report. Every front end calls it, and only it.
package check

import (
	"cmp"
	"context"
	"time"

	"github.com/driftlens/driftlens/internal/app"
	"github.com/driftlens/driftlens/internal/app/appset"
	"github.com/driftlens/driftlens/internal/live"
	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/source"
	"github.com/driftlens/driftlens/render"
)

// The default limits of one render.
const (
	DefaultRenderTime   = 20 * time.Second
	DefaultRenderMemory = 768 << 20
)

// Checker runs checks. It keeps its child processes between them, and is safe for concurrent use.
type Checker struct {
	engine       *render.Engine
	renderTime   time.Duration
	renderMemory int64
}

// ServeIfChild must be the first call of a program that uses a Checker. In a child process it never returns.
func ServeIfChild() { render.ServeIfChild() }

// New returns a Checker. A zero limit means the default.
func New(renderTime time.Duration, renderMemory int64) *Checker {
	renderTime, renderMemory = cmp.Or(renderTime, DefaultRenderTime), cmp.Or(renderMemory, DefaultRenderMemory)
	return &Checker{engine: render.NewEngine(renderTime, renderMemory), renderTime: renderTime, renderMemory: renderMemory}
}

// Close ends the child processes.
func (c *Checker) Close() { c.engine.Close() }

// Options say what to check.
type Options struct {
	// Location is a folder, or a Git URL. Ref is empty for the work tree or the default branch, and Base for no base.
	Location, Ref, Base string
	// Path narrows the search for Applications to a folder under Location.
	Path string
	// Apps names the apps to check; empty means all.
	Apps []string
	// Chart is set to check one chart and no repository.
	Chart *Chart
	// Config is the path of a policy, which takes the place of the repository's .driftlens.yaml.
	Config string
	// PolicyFromBase reads .driftlens.yaml from the tip of the base, so that a change cannot switch off its own gate.
	PolicyFromBase bool

	Sources source.Options
	// Live is nil for an offline check.
	Live *Live
	// DryRun allows a server-side dry run against a real cluster.
	DryRun bool
	// ArgoCM is the text of argocd-cm, named ArgoCMName. Without it, live state's is used.
	ArgoCM     []byte
	ArgoCMName string
	// KubeVersion, APIVersions and ArgoVersion beat what live state says.
	KubeVersion string
	APIVersions []string
	ArgoVersion string
	// SkipSchemas leaves out every chart's values.schema.json.
	SkipSchemas bool
	// Clusters are those that ApplicationSets can select; nil means that they are not known.
	Clusters []appset.Cluster

	// Progress, if set, is told how far Run has come. Its calls do not overlap.
	Progress func(Progress)

	// round is set while Fix runs.
	round *rounds
	// standIns is set while WhatIf runs.
	standIns *standIns
}

// Chart is a chart with Helm's flags.
type Chart struct {
	// Name is a folder, an archive, an oci:// reference, or a name in Repo.
	Name, Repo, Version string
	// Values are paths of files.
	Values, Set, SetString []string
	Release, Namespace     string
	// Inline is values as text. It is named values.yaml, and comes after Values.
	Inline []byte
	// SyncOptions are those that an Application would have.
	SyncOptions []string
}

// Live is where live state comes from.
type Live struct {
	// Kind is "cluster", "snapshot" or "argocd".
	Kind string
	// For returns the reader for a destination, or nil where that cluster is not known.
	For func(app.Destination) (live.Reader, error)
}

// dryRunner is a live.Reader that can ask a real server.
type dryRunner interface {
	DryRun(ctx context.Context, target object.Object) (object.Object, error)
}
