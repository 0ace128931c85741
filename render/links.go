package render

import (
	"context"

	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/render/internal/remote"
)

type linksJob struct {
	Request rendered.Request
	Renders int
}

// Links finds the fields that each of the user's values moves, in at most the given number of experiments.
func (e *Engine) Links(ctx context.Context, sources rendered.Sources, request rendered.Request, renders int) (rendered.Links, error) {
	var links rendered.Links
	err := e.pool.Call(ctx, methodLinks, linksJob{request, renders}, &links, remote.Host(ctx, sources))
	return links, err
}

func (l *loader) links() (out rendered.Links, err error) {
	head, err := l.render(true)
	if err != nil {
		return out, err
	}
	for _, u := range head.units {
		if release, ok := u.(helmUnit); ok {
			out.Links = append(out.Links, release.Links()...)
		}
	}
	out.Incomplete = l.budget.Spent
	return out, nil
}
