package render

import (
	"errors"
	"fmt"

	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/internal/standin"
	"github.com/driftlens/driftlens/internal/worker"
	"github.com/driftlens/driftlens/render/internal/helm"
	"github.com/driftlens/driftlens/render/internal/lab"
	"github.com/driftlens/driftlens/render/internal/remote"
)

// experimentBudget is how many renders one call may spend on experiments.
const experimentBudget = 600

// ServeIfChild returns at once in an ordinary process. In a child of an Engine it serves, and never returns.
func ServeIfChild() {
	worker.Serve(func(parent *worker.Parent) worker.Handler {
		return (&child{parent: parent, charts: &helm.Cache{}}).serve
	})
}

// child is what a child process keeps between calls.
type child struct {
	parent *worker.Parent
	charts *helm.Cache
	store  remote.Store
}

func (c *child) sources(side int) *remote.Sources { return remote.New(c.parent, &c.store, side) }

func (c *child) loader(side int, request rendered.Request, budget *lab.Budget) *loader {
	return &loader{sources: c.sources(side), charts: c.charts, request: request, budget: budget}
}

func (c *child) serve(method string, decode func(any) error) (reply any, err error) {
	defer func() {
		// The panic's value may quote the input.
		if recover() != nil {
			err = errors.New("the renderer failed on this input")
		}
	}()
	c.store.Trim()
	budget := &lab.Budget{Left: experimentBudget, Tick: c.parent.Tick}
	switch method {
	case methodDiscover:
		return answer(decode, func(s search) (any, error) { return discover(c.sources(0), s) })
	case methodParse:
		return answer(decode, func(job parseJob) (any, error) { return parseFiles(c.sources(0), job) })
	case methodSurvey:
		return answer(decode, func(batch []rendered.Request) (any, error) { return c.surveys(batch, budget), nil })
	case methodRender:
		return answer(decode, func(r rendered.Request) (any, error) { return c.loader(0, r, budget).result(false) })
	case methodInspect:
		return answer(decode, func(r rendered.Request) (any, error) { return c.loader(0, r, budget).inspect() })
	case methodStandIns:
		return answer(decode, func(r rendered.Request) (any, error) { return c.standIns(r, budget) })
	case methodSecrets:
		return answer(decode, func(r rendered.Request) (any, error) { return c.loader(0, r, budget).secrets() })
	case methodTogether:
		return answer(decode, func(b standin.Batch) (any, error) { return standin.Together(b), nil })
	case methodVet:
		return answer(decode, func(r rendered.Rewrite) (any, error) { return nil, vet(r) })
	case methodShow:
		return answer(decode, func(job rendered.Showing) (any, error) { return show(job) })
	case methodLinks:
		return answer(decode, func(job linksJob) (any, error) {
			budget.Left = job.Renders
			return c.loader(0, job.Request, budget).links()
		})
	case methodEdit:
		return answer(decode, func(job editJob) (any, error) { return c.loader(0, job.Request, budget).edit(job.Edits, job.Shared) })
	case methodTrace:
		return answer(decode, func(job traceJob) (any, error) {
			var base *loader
			if job.Base != nil {
				base = c.loader(1, *job.Base, budget)
			}
			return c.loader(0, job.Head, budget).trace(base, job.Queries)
		})
	}
	return nil, fmt.Errorf("no method %q", method)
}

func answer[T any](decode func(any) error, run func(T) (any, error)) (any, error) {
	var argument T
	if err := decode(&argument); err != nil {
		return nil, err
	}
	return run(argument)
}
