package check

import (
	"context"
	"slices"

	"github.com/driftlens/driftlens/internal/detail"
	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/plan"
	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/report"
	"github.com/driftlens/driftlens/rules"
)

// listed returns a finding's index in the report's entry, or -1 where it is silenced or switched off.
func (x *examiner) listed(f rules.Finding) int {
	w := x.subject.writer
	return slices.IndexFunc(x.entry.Findings, func(out report.Finding) bool {
		return out.Rule == f.Rule() && out.Effect == f.Effect && out.Resource != nil && *out.Resource == w.ref(f.Resource) &&
			out.Field == x.label(f.Field) && out.Message == w.pass.Mask.Text(f.Message)
	})
}

// restarts lists the loops, and then each field whose change restarts workloads.
func (x *examiner) restarts(ctx context.Context) []detail.Restart {
	w := x.subject.writer
	var out []detail.Restart
	var blames []rules.Blame
	for _, reason := range w.pass.Reasons {
		same := func(b rules.Blame) bool { return b.Key == reason.Blame.Key && b.Field.Equal(reason.Blame.Field) }
		i := slices.IndexFunc(blames, same)
		if i < 0 {
			restart := detail.Restart{Finding: -1, Resource: w.ref(reason.Blame.Key), Field: x.label(reason.Blame.Field)}
			if j := slices.IndexFunc(w.pass.Findings, func(f rules.Finding) bool { return f.Rule() == reason.Rule && slices.ContainsFunc(f.Blame, same) }); j >= 0 {
				restart.Finding = x.listed(w.pass.Findings[j])
			}
			i, blames, out = len(out), append(blames, reason.Blame), append(out, restart)
			x.name(reason.Blame.Key, reason.Blame.Field)
		}
		if reason.Sure {
			out[i].Rolls = append(out[i].Rolls, reason.Workload)
		} else {
			out[i].MayRoll = append(out[i].MayRoll, reason.Workload)
		}
	}
	for i, causes := range x.trace(ctx, blames) {
		out[i].Causes = causes
	}
	out = append(x.loops(), out...)
	for i := range out {
		out[i].Rolls = workloads(out[i].Rolls, nil)
		out[i].MayRoll = workloads(out[i].MayRoll, out[i].Rolls)
	}
	return out
}

func (x *examiner) loops() (out []detail.Restart) {
	w := x.subject.writer
	for _, f := range w.pass.Findings {
		i := x.listed(f)
		if f.Effect != report.RestartLoop || f.Severity == report.Info || i < 0 {
			continue
		}
		key, field := f.Resource, f.Field
		if len(field) == 0 && len(f.Blame) > 0 {
			key, field = f.Blame[0].Key, f.Blame[0].Field
		}
		x.name(key, field)
		loop := detail.Restart{Finding: i, Causes: x.entry.Findings[i].Causes, Resource: w.ref(key), Field: x.label(field), Loop: true}
		loop.Rolls, loop.MayRoll = w.pass.Looping(f)
		out = append(out, loop)
	}
	return out
}

// name asks for the lines of a field, if it is in one of the app's objects.
func (x *examiner) name(key object.Key, field object.Path) {
	if i := slices.IndexFunc(x.resources, func(r *plan.Resource) bool { return r.Key == key }); i >= 0 {
		x.named[i] = append(x.named[i], field)
	}
}

// trace returns the causes of each field. Most were found for the report; one that only may restart something was not.
func (x *examiner) trace(ctx context.Context, blames []rules.Blame) [][]report.Cause {
	w := x.subject.writer
	again := &writer{run: w.run, subject: w.subject, all: w.all, pass: w.pass,
		queries: map[int][]rendered.Query{}, asked: map[string]question{}, answers: map[int][][]rendered.Cause{}}
	old, fresh := make([][]question, len(blames)), make([][]question, len(blames))
	for i, blame := range blames {
		if old[i] = w.ask(blame); len(old[i]) > 0 && old[i][0].index >= len(w.answers[old[i][0].app]) {
			fresh[i] = again.ask(blame)
		}
	}
	again.trace(ctx)
	out := make([][]report.Cause, len(blames))
	for i := range blames {
		out[i] = w.causes(slices.Concat(w.answer(old[i]), again.answer(fresh[i])))
		for j := range out[i] {
			out[i][j].Text = x.mask.Text(out[i][j].Text)
		}
	}
	return out
}
