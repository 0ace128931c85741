// Package rules says what a rule is, and holds the rules that apply to any chart. Each subfolder holds those
// of one operator. Rules read a plan and do no I/O.
package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/plan"
	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/report"
)

// Rule looks for one kind of fault.
type Rule struct {
	// ID is family/name.
	ID string
	// Summary is one sentence, Doc says how the fault comes about and when the rule stays silent, and Remedy what to do.
	Summary, Doc, Remedy string
	Effects              []report.Effect
	Run                  func(*Pass)
}

// Finding is what a rule reports. It names fields, and tracing finds the values behind them.
type Finding struct {
	Severity report.Severity
	Effect   report.Effect
	// Message says what will happen. Values in it, and in Evidence, come from Pass.Show.
	Message string
	// Resource is zero for a finding about values alone.
	Resource object.Key
	Field    object.Path
	// Tag tells apart findings of one rule and effect that have the same resource and field, or none.
	// A finding on the base with all of those the same makes this one not introduced.
	Tag string
	// ByChange marks a finding that the change brings about, even if the base has its like.
	ByChange bool

	// Blame lists the fields whose causes the finding names. With neither Blame nor Causes, that is Field.
	Blame []Blame
	// Causes are those that need no tracing.
	Causes []rendered.Cause
	// Explains lists further fields of Resource whose differences this finding accounts for, beside Field,
	// so that the general rules do not report them again.
	Explains []object.Path
	// Rolls lists the workloads of a restart loop, where Resource is not itself the one.
	Rolls []report.Workload

	Evidence, Advice, Links []string
	// Advise gives advice that depends on the causes; it comes before Advice.
	Advise func(causes []rendered.Cause) []string
	// Fixes proposes edits, best first. The first that a check with it applied bears out is kept.
	Fixes func(causes []rendered.Cause) []Fix

	rule string
}

// Rule returns the ID of the rule that reported the finding.
func (f Finding) Rule() string { return f.rule }

// Blame is a field to trace.
type Blame struct {
	// In is the app that renders the object; nil means the one being checked.
	In    *plan.Release
	Key   object.Key
	Field object.Path
	Ask   rendered.Ask
}

// Fix is a set of edits that may cure a finding.
type Fix struct {
	Summary string
	Edits   []rendered.Edit
}

// Pass is one run of the rules over one app. Only the pipeline reads its exported results.
type Pass struct {
	*plan.App
	Mask *plan.Masker

	Findings             []Finding
	Restarts, MayRestart []report.Workload
	Skipped              []string
	Reasons              []Reason
	Timelines            []Timeline

	rule string
}

// Run applies rules to an app, in order.
func Run(app *plan.App, rules []Rule) *Pass {
	p := &Pass{App: app, Mask: plan.NewMasker(app)}
	for _, rule := range rules {
		p.run(rule)
	}
	return p
}

func (p *Pass) run(rule Rule) {
	defer func() {
		if recover() != nil {
			p.Skip("rule %s failed on this app's objects", rule.ID)
		}
	}()
	p.rule = rule.ID
	rule.Run(p)
}

// Report adds a finding.
func (p *Pass) Report(f Finding) {
	f.rule = p.rule
	p.Findings = append(p.Findings, f)
}

// Skip records something that could not be checked, and why.
func (p *Pass) Skip(format string, args ...any) {
	p.Skipped = append(p.Skipped, fmt.Sprintf(format, args...))
}

// Explained reports whether an earlier finding accounts for a difference in the field.
func (p *Pass) Explained(key object.Key, field object.Path) bool {
	return slices.ContainsFunc(p.Findings, func(f Finding) bool {
		if f.Resource != key {
			return false
		}
		settles := f.Effect == report.NeverSyncs || f.Effect == report.LiveDrift || f.Effect == report.RestartLoop
		return field.OverlapsAny(f.Explains) || settles && len(f.Field) > 0 && field.Under(f.Field)
	})
}

// Show prints a field's value on one short line, masked.
func (p *Pass) Show(key object.Key, field object.Path, value any) string {
	if value == nil {
		return "nothing"
	}
	masked := p.Mask.Value(key, field, value)
	text := object.Text([]any{masked})
	text = text[1 : len(text)-1]
	if s, ok := masked.(string); ok && strings.HasPrefix(s, "<") && strings.HasSuffix(s, ">") && !strings.Contains(s, "\n") {
		text = s
	}
	if runes := []rune(text); len(runes) > 100 {
		return string(runes[:100]) + "…"
	}
	return text
}

// ShowName returns an object's name, with <random> for the part that differs between renders.
func (p *Pass) ShowName(key object.Key) string {
	r := p.Get(key)
	if r == nil || r.Head == nil || r.Head.Next == nil || r.Head.Next.Name() == r.Head.Object.Name() {
		return key.Name
	}
	other, same := r.Head.Next.Name(), 0
	for same < min(len(key.Name), len(other)) && key.Name[same] == other[same] {
		same++
	}
	return key.Name[:same] + plan.Random
}

// ShowLive is Show for a value of the live object, which is withheld where that is not the app's own.
func (p *Pass) ShowLive(r *plan.Resource, field object.Path, value any) string {
	if r.Foreign && value != nil {
		return plan.NotShown
	}
	return p.Show(r.Key, field, value)
}

// Blames returns a Blame for each field of an object in the app being checked.
func Blames(key object.Key, ask rendered.Ask, fields ...object.Path) []Blame {
	out := make([]Blame, len(fields))
	for i, field := range fields {
		out[i] = Blame{Key: key, Field: field, Ask: ask}
	}
	return out
}

// List words a list as "a, b and c", and says how many more there are past the first few.
func List[T any](items []T) string {
	const most = 4
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = fmt.Sprint(item)
	}
	switch n := len(texts); {
	case n > most:
		return fmt.Sprintf("%s and %d more", strings.Join(texts[:most-1], ", "), n-most+1)
	case n > 1:
		return strings.Join(texts[:n-1], ", ") + " and " + texts[n-1]
	}
	return strings.Join(texts, "")
}

func keep[T any](items []T, wanted func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !wanted(item) })
}
