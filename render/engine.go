// Package render turns Argo CD Applications into objects, as Argo CD does, and traces fields to their causes.
// Charts and values are untrusted, so all of it runs in limited child processes of the same program.
package render

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"time"

	"github.com/driftlens/driftlens/internal/app/appset"
	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/internal/worker"
	"github.com/driftlens/driftlens/render/internal/remote"
)

// Engine renders in child processes. It is safe for concurrent use.
// A program that uses one must call ServeIfChild before anything else.
type Engine struct{ pool *worker.Pool }

const maxChildren = 8

// NewEngine starts an engine in which one render may take the given time and bytes of memory.
func NewEngine(timeout time.Duration, memory int64) *Engine {
	return &Engine{worker.NewPool(min(runtime.GOMAXPROCS(0), maxChildren), worker.Limits{Time: timeout, Memory: memory})}
}

// Close ends the child processes.
func (e *Engine) Close() { e.pool.Close() }

// The methods of a child.
const (
	methodDiscover = "discover"
	methodParse    = "parse"
	methodSurvey   = "survey"
	methodRender   = "render"
	methodInspect  = "inspect"
	methodTrace    = "trace"
	methodShow     = "show"
	methodLinks    = "links"
	methodEdit     = "edit"
	methodStandIns = "stand-ins"
)

// Discover finds the Applications that are written under a folder of the repository, and expands its ApplicationSets.
func (e *Engine) Discover(ctx context.Context, sources rendered.Sources, dir string, clusters []appset.Cluster) (rendered.Found, error) {
	return e.NewDiscoverer(clusters).Discover(ctx, sources, dir)
}

// discover halves a search that kills its child, so that one bad file costs only its own Applications.
func (e *Engine) discover(ctx context.Context, sources rendered.Sources, s search) (rendered.Found, error) {
	var found rendered.Found
	err := e.pool.Call(ctx, methodDiscover, s, &found, remote.Host(ctx, sources))
	if err == nil || ctx.Err() != nil || len(s.Files) == 0 {
		return found, err
	}
	if len(s.Files) == 1 {
		return rendered.Found{Broken: []rendered.Broken{brokenFile(s.Files[0], nil, 0, s.Files[0]+": "+err.Error())}}, nil
	}
	// Halving would pay for a loop at every level. Memory may have been used up by the files before.
	if stopped, ok := errors.AsType[*worker.Stopped](err); ok && stopped.OutOfTime && slices.Contains(s.Files, stopped.Step) {
		s.Files = slices.DeleteFunc(slices.Clone(s.Files), func(file string) bool { return file == stopped.Step })
		found, err = e.discover(ctx, sources, s)
		found.Broken = append(found.Broken, brokenFile(stopped.Step, nil, 0, stopped.Step+": "+stopped.Error()))
		return found, err
	}
	for _, files := range [][]string{s.Files[:len(s.Files)/2], s.Files[len(s.Files)/2:]} {
		part := s
		part.Files = files
		more, err := e.discover(ctx, sources, part)
		if err != nil {
			return found, err
		}
		found.Add(more)
	}
	return found, nil
}

// Render returns the app's objects as Argo CD would get them, random output included.
func (e *Engine) Render(ctx context.Context, sources rendered.Sources, request rendered.Request) (*rendered.Result, error) {
	var result rendered.Result
	return &result, e.pool.Call(ctx, methodRender, request, &result, remote.Host(ctx, sources))
}

// Inspect renders for a check: unstable output is held still and listed, secrets are followed, and the values are proofread.
func (e *Engine) Inspect(ctx context.Context, sources rendered.Sources, request rendered.Request) (*rendered.Result, error) {
	var result rendered.Result
	return &result, e.pool.Call(ctx, methodInspect, request, &result, remote.Host(ctx, sources))
}

// StandIns returns the last values file of a request's flags, with a stand-in for each secret.
func (e *Engine) StandIns(ctx context.Context, sources rendered.Sources, request rendered.Request) ([]byte, error) {
	var text []byte
	err := e.pool.Call(ctx, methodStandIns, request, &text, remote.Host(ctx, sources))
	return text, err
}

type traceJob struct {
	Head    rendered.Request
	Base    *rendered.Request
	Queries []rendered.Query
}

// Trace finds the causes of fields by experiment. base is nil where there is none.
func (e *Engine) Trace(ctx context.Context, headSources, baseSources rendered.Sources, head rendered.Request, base *rendered.Request, queries []rendered.Query) (rendered.Trace, error) {
	var trace rendered.Trace
	err := e.pool.Call(ctx, methodTrace, traceJob{head, base, queries}, &trace, remote.Host(ctx, headSources, baseSources))
	return trace, err
}

type editJob struct {
	Request rendered.Request
	Edits   []rendered.Edit
	Shared  []string
}

// Edit returns the files that the edits would change, without writing them.
// A value that is not set yet goes into none of the shared files.
func (e *Engine) Edit(ctx context.Context, sources rendered.Sources, request rendered.Request, edits []rendered.Edit, shared []string) ([]rendered.Rewrite, error) {
	var rewrites []rendered.Rewrite
	err := e.pool.Call(ctx, methodEdit, editJob{request, edits, shared}, &rewrites, remote.Host(ctx, sources))
	return rewrites, err
}
