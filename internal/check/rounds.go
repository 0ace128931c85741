package check

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/report"
	"github.com/driftlens/driftlens/rules"
)

// maxRounds bounds the fixes that one app gets in one go.
const maxRounds = 100

// Fixed is what Fix did.
type Fixed struct {
	// Applied holds the findings that were cured, in order. Each patch builds on those before it.
	Applied []AppFinding
	// Files are those that were written.
	Files []string
	// Left is the report of a check with all of it applied.
	Left *report.Report
}

// AppFinding is a finding with its app's name.
type AppFinding struct {
	App string
	report.Finding
}

// rounds is the state of a Fix. Fixes are verified one at a time, so each round takes at most one for any app, and
// the next one checks again with those applied in memory. Its methods work on nil, which stands for a plain check.
type rounds struct {
	rules []string
	// dir is the work tree, original holds the files as they were first read, and edited as they are now.
	dir              string
	original, edited map[string][]byte
	// cured keeps two fixes that undo each other from going on for ever.
	cured map[string]bool

	mu     sync.Mutex
	offers map[*subject]offer
}

type offer struct {
	id, finding string
	fix         *report.Fix
	trial       *trial
}

func findingID(s *subject, f rules.Finding) string { return appID(s) + identity(f) }

func appID(s *subject) string {
	return fmt.Sprintln(s.head.Name, s.head.Namespace, s.head.Origin.File, s.head.Spec.Destination)
}

func (r *rounds) wants(s *subject, f rules.Finding) bool {
	if r == nil {
		return true
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	_, served := r.offers[s]
	return !served && !r.cured[findingID(s, f)] && (len(r.rules) == 0 || slices.Contains(r.rules, f.Rule()))
}

func (r *rounds) offer(s *subject, f rules.Finding, fix *report.Fix, t *trial) {
	if r != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.offers[s] = offer{appID(s), findingID(s, f), fix, t}
	}
}

// enter lays the edits so far over a run's checkout, or over its chart's values files.
func (r *rounds) enter(run *run) error {
	switch {
	case r == nil:
	case run.flags != nil:
		run.flags = editedFlags(run.flags, r.edited)
	case run.checkout.Dir == "":
		return errors.New("--write needs a work tree, so it does not go with a URL, a bare repository or --ref")
	default:
		r.dir, run.head.sources.edited = run.checkout.Dir, r.edited
		run.checkout.Changed = slices.Compact(slices.Sorted(slices.Values(slices.Concat(run.checkout.Changed, object.SortedKeys(r.edited)))))
	}
	return nil
}

// take applies those of the round's fixes that have no app and no file in common.
func (r *rounds) take(result *report.Report) (applied []AppFinding) {
	offers := slices.SortedFunc(maps.Values(r.offers), func(a, b offer) int { return slices.Compare([]string{a.id, a.finding}, []string{b.id, b.finding}) })
	busy := map[any]bool{}
	for _, o := range offers {
		var needs []any
		for id := range o.trial.after {
			needs = append(needs, id)
		}
		for _, rewrite := range o.trial.rewrites {
			needs = append(needs, rewrite.File)
		}
		if slices.ContainsFunc(needs, func(need any) bool { return busy[need] }) {
			continue
		}
		for _, need := range needs {
			busy[need] = true
		}
		for _, rewrite := range o.trial.rewrites {
			if _, known := r.original[rewrite.File]; !known {
				r.original[rewrite.File] = rewrite.Before
			}
			r.edited[rewrite.File] = rewrite.After
		}
		r.cured[o.finding] = true
		for _, a := range result.Apps {
			if i := slices.IndexFunc(a.Findings, func(f report.Finding) bool { return f.Fix == o.fix }); i >= 0 {
				applied = append(applied, AppFinding{a.Name, a.Findings[i]})
			}
		}
	}
	return applied
}

// Fix applies the verified fixes of the given rules, or of all, to the work tree. It writes every file or none.
func (c *Checker) Fix(ctx context.Context, options Options, ruleIDs []string) (*Fixed, error) {
	r := &rounds{rules: ruleIDs, original: map[string][]byte{}, edited: map[string][]byte{}, cured: map[string]bool{}}
	options.round = r
	var out Fixed
	for round := 0; ; round++ {
		r.offers = map[*subject]offer{}
		var err error
		if out.Left, err = c.Run(ctx, options); err != nil {
			return nil, err
		}
		if len(r.offers) == 0 || round == maxRounds {
			break
		}
		out.Applied = append(out.Applied, r.take(out.Left)...)
	}
	out.Files = object.SortedKeys(r.edited)
	return &out, writeAll(r.dir, r.original, r.edited)
}
