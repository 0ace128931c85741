package check

import (
	"errors"
	"testing"

	"github.com/driftlens/driftlens/internal/app"
	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/internal/worker"
)

func TestALoopIsPaidForOnce(t *testing.T) {
	r := &run{}
	on := func(base bool, name string) *node {
		return &node{Application: app.Application{Name: name}, side: &side{run: r, sources: sources{onBase: base}}}
	}
	loop, other := &worker.Stopped{OutOfTime: true}, errors.New("a syntax error")
	for i, step := range []struct {
		n    *node
		err  error
		runs bool
	}{
		{on(false, "loops"), loop, true}, {on(true, "loops"), loop, false}, {on(false, "loops"), loop, false},
		{on(true, "mended"), loop, true}, {on(false, "mended"), nil, true},
		{on(false, "broken"), other, true}, {on(true, "broken"), nil, true},
	} {
		ran, err := unlessStalled(step.n, func() (bool, error) { return true, step.err })
		if ran != step.runs || !errors.Is(err, step.err) {
			t.Errorf("step %d, for %s: ran is %t", i, step.n.Name, ran)
		}
	}
}

func TestLargeAppsDoNotCrowdOutSmallOnes(t *testing.T) {
	s := spending{renderMemory: 128 << 20}
	fit := func(weight int64) (n int) {
		for s.hold(&rendered.Result{Weight: weight}) == nil {
			n++
		}
		return n
	}
	if large, small := fit(64<<20), fit(smallApp); large != 4 || small != 256 {
		t.Errorf("%d large apps were held, and %d small ones", large, small)
	}
}
