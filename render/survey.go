package render

import (
	"bytes"
	"context"

	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/render/internal/lab"
	"github.com/driftlens/driftlens/render/internal/remote"
)

// surveys is the reply for a batch. Apps mostly read the same files, so each lists its own by their place in Reads.
type surveys struct {
	Reads []rendered.Surveyed
	Apps  [][]int
}

// Surveys returns the files that each app's render would read, without rendering, and passes over whatever fails to load.
// It fails for all or for none.
func (e *Engine) Surveys(ctx context.Context, sources rendered.Sources, requests []rendered.Request) ([][]rendered.Surveyed, error) {
	var reply surveys
	if err := e.pool.Call(ctx, methodSurvey, requests, &reply, remote.Host(ctx, sources)); err != nil {
		return nil, err
	}
	out := make([][]rendered.Surveyed, len(reply.Apps))
	for i, places := range reply.Apps {
		out[i] = make([]rendered.Surveyed, len(places))
		for j, place := range places {
			out[i][j] = reply.Reads[place]
		}
	}
	return out, nil
}

func (c *child) surveys(requests []rendered.Request, budget *lab.Budget) surveys {
	var out surveys
	sources, places := c.sources(0), map[rendered.Read]int{}
	for _, request := range requests {
		budget.Tick()
		l := &loader{sources: sources, charts: c.charts, request: request, budget: budget}
		var own []int
		for _, read := range sources.Log(l.survey) {
			if _, known := places[read]; !known {
				data, present := sources.Content(read)
				places[read] = len(out.Reads)
				out.Reads = append(out.Reads, rendered.Surveyed{Read: read, Present: present,
					NamesApps: bytes.Contains(data, []byte("repoURL")) || bytes.Contains(data, []byte("argoproj.io/v1alpha1"))})
			}
			own = append(own, places[read])
		}
		out.Apps = append(out.Apps, own)
	}
	return out
}

// inspect is result for a check, with its reads where they are asked for.
func (l *loader) inspect() (result *rendered.Result, err error) {
	if !l.request.Reads {
		return l.result(true)
	}
	reads := l.sources.Log(func() { result, err = l.result(true) })
	if err == nil {
		result.Reads = reads
	}
	return result, err
}
