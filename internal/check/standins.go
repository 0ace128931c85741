package check

import (
	"context"
	"errors"
)

// inlineName is the file that causes name for Chart.Inline.
const inlineName = "values.yaml"

// StandIns returns Chart.Inline with a stand-in for each secret, so that it can be stored, shown and checked.
// Only a render tells which values reach a Secret, so values that do not render give an error, which holds no secret.
func (c *Checker) StandIns(ctx context.Context, options Options) ([]byte, error) {
	if options.Chart == nil {
		return nil, errors.New("stand-ins need a chart")
	} else if len(options.Chart.Inline) == 0 {
		return nil, nil
	}
	options.Live = nil
	r := c.newRun(options)
	defer r.session.Close()
	if err := r.open(ctx, true); err != nil {
		return nil, err
	}
	text, err := r.engine.StandIns(ctx, r.head.sources, r.head.apps[0].request(ctx))
	if ctx.Err() != nil {
		return nil, ctx.Err()
	} else if err != nil {
		return nil, errors.New(oneLine(err.Error()))
	}
	return text, nil
}
