package check

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/driftlens/driftlens/internal/detail"
	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/report"
)

// FileEdit is the user's edit of a detail.File. Shown is the Text that the user saw.
type FileEdit struct{ Name, Shown, Edited string }

// maxEditBytes is the limit for a values file.
const maxEditBytes = 4 << 20

// WhatIf is Examine with the edits in place. Files and live state get stand-ins for their secrets first, so that
// nothing an edit does depends on one. It writes nothing, and makes no dry run.
func (c *Checker) WhatIf(ctx context.Context, options Options, edits []FileEdit) (*report.Report, *detail.Detail, error) {
	options.DryRun, options.Progress = false, nil
	w := &whatIf{checker: c, options: options, real: c.newRun(options)}
	defer w.real.session.Close()
	var err error
	if w.plain, w.shown, err = w.real.examine(ctx); err != nil {
		return nil, nil, err
	}
	for _, edit := range edits {
		if err := w.accept(ctx, edit); err != nil {
			return nil, nil, err
		}
	}
	result, details, err := w.check(ctx, false)
	if errors.Is(err, errMoreApps) {
		result, details, err = w.check(ctx, true)
	}
	if ctx.Err() != nil {
		return nil, nil, ctx.Err()
	}
	return result, details, err
}

// whatIf is one call of WhatIf.
type whatIf struct {
	checker *Checker
	options Options
	// real is the check without stand-ins or edits, plain its report, and shown its detail.
	real  *run
	plain *report.Report
	shown *detail.Detail
	files []*editedFile
}

func (w *whatIf) shownFile(name, repo string) *detail.File {
	if i := slices.IndexFunc(w.shown.Files, func(f detail.File) bool { return f.Name == name && f.Repo == repo }); i >= 0 {
		return &w.shown.Files[i]
	}
	return nil
}

func (w *whatIf) accept(ctx context.Context, edit FileEdit) error {
	file := w.shownFile(edit.Name, "")
	f := &editedFile{name: edit.Name, path: w.real.resolve(edit.Name), shown: withLF(edit.Shown), typed: withLF(edit.Edited)}
	switch {
	case file == nil || !file.Editable:
		return fmt.Errorf("%s is not a file that a what-if can change", oneLine(edit.Name))
	case withLF(file.Text) != f.shown:
		return fmt.Errorf("%s has changed since this check, as the branch has moved; check again, and edit that", edit.Name)
	case slices.ContainsFunc(w.files, func(other *editedFile) bool { return other.path == f.path }):
		return fmt.Errorf("%s is edited twice", edit.Name)
	case len(f.typed) > maxEditBytes:
		return fmt.Errorf("%s is larger than the limit of %d MiB for a values file", edit.Name, maxEditBytes>>20)
	case f.typed == f.shown:
		return nil
	}
	if f.real = w.real.headFile(edit.Name); len(f.realLines()) != len(linesOf(f.shown)) {
		return fmt.Errorf("%s is not shown line for line, so a what-if cannot change it", edit.Name)
	}
	if err := w.real.engine.Vet(ctx, rendered.Rewrite{File: f.name, Before: []byte(f.shown), After: []byte(f.typed)}); err != nil {
		return errors.New(oneLine(err.Error()))
	}
	w.files = append(w.files, f)
	return nil
}

// errMoreApps says that the edits brought in an app whose secrets had not been looked for.
var errMoreApps = errors.New("the edits reach an app whose secrets are not known")

// check runs with stand-ins, without the edits and with them. all is set to look for the secrets of every app,
// and not only of those that the plain check rendered.
func (w *whatIf) check(ctx context.Context, all bool) (*report.Report, *detail.Detail, error) {
	secrets := secretsOf(ctx, w.real.nodes(all))
	hidden, err := w.hide(ctx, secrets)
	if err != nil {
		return nil, nil, err
	}
	states := &liveStandIns{real: w.real, given: hidden.given}
	options := w.options
	options.Live, options.standIns = states.source(options.Live), hidden
	unedited := w.checker.newRun(options)
	defer unedited.session.Close()
	states.unedited = unedited
	before, err := unedited.report(ctx)
	if err == nil {
		err = w.replaced(ctx, secrets, unedited)
	}
	if err != nil {
		return nil, nil, err
	}

	options.standIns = hidden.withEdits(w.files, unedited)
	edited := w.checker.newRun(options)
	defer edited.session.Close()
	after, details, err := edited.examine(ctx)
	if err == nil {
		err = secrets.cover(edited)
	}
	if err != nil {
		return nil, nil, err
	}
	w.keepFiles(after, details)
	w.admitLosses(before, after)
	if err := w.show(ctx, edited, details); err != nil {
		return nil, nil, err
	}
	details.WhatIf = w.summary(before, after)
	return after, details, nil
}

// keepFiles gives an app the edited files that it no longer reads, and one that the edits break all that it had, so
// that they can be edited on. An edited file stays in the result even without an app, as the next what-if starts from it.
func (w *whatIf) keepFiles(result *report.Report, details *detail.Detail) {
	keep := func(file detail.File) int {
		at := slices.IndexFunc(details.Files, func(f detail.File) bool { return f.Name == file.Name && f.Repo == file.Repo })
		if at < 0 {
			file.Changed = nil
			at, details.Files = len(details.Files), append(details.Files, file)
		}
		return at
	}
	for i, a := range result.Apps {
		first := entryOf(a, w.plain)
		if first < 0 {
			continue
		}
		for _, index := range w.shown.Apps[first].Files {
			file := w.shown.Files[index]
			if a.Error == "" && !slices.ContainsFunc(w.files, func(f *editedFile) bool { return f.name == file.Name && file.Repo == "" }) {
				continue
			}
			if at := keep(file); !slices.Contains(details.Apps[i].Files, at) {
				details.Apps[i].Files = append(details.Apps[i].Files, at)
			}
		}
	}
	for _, f := range w.files {
		keep(*w.shownFile(f.name, ""))
	}
}

// entryOf returns an app's index in another report, or -1. A definition that cannot be read has no destination.
func entryOf(a report.App, in *report.Report) int {
	return slices.IndexFunc(in.Apps, func(b report.App) bool {
		return a.Name == b.Name && a.File == b.File && (a.Cluster == b.Cluster && a.Namespace == b.Namespace || a.Cluster == "" || b.Cluster == "")
	})
}

// admitLosses names the rules whose findings the stand-ins alone take away, so that the result does not pass for clean.
func (w *whatIf) admitLosses(before, after *report.Report) {
	for i, a := range after.Apps {
		plain, hidden := entryOf(a, w.plain), entryOf(a, before)
		if plain < 0 || hidden < 0 {
			continue
		}
		left := map[string]int{}
		for _, f := range w.plain.Apps[plain].Findings {
			left[f.Rule]++
		}
		for _, f := range before.Apps[hidden].Findings {
			left[f.Rule]--
		}
		for _, rule := range object.SortedKeys(left) {
			if left[rule] > 0 {
				after.Apps[i].NotChecked = append(after.Apps[i].NotChecked, "a finding of "+rule+" that needs the real secrets, and may well remain")
			}
		}
	}
}

func (w *whatIf) summary(before, after *report.Report) *detail.WhatIf {
	out := &detail.WhatIf{Cleared: onlyIn(before, after), Gained: onlyIn(after, before)}
	var remarks []string
	for _, f := range w.files {
		patch, more := f.patch()
		out.Patch, remarks = out.Patch+patch, append(remarks, more...)
	}
	out.Remark = strings.Join(remarks, "; ")
	return out
}

// onlyIn lists the findings of one report that the other lacks. An app that the other could not check has lost none,
// and nor has one that it lacks while another, which may be the one that defines it, is newly broken.
func onlyIn(one, other *report.Report) (out []detail.AppFinding) {
	broke := slices.ContainsFunc(other.Apps, func(b report.App) bool {
		i := entryOf(b, one)
		return b.Error != "" && (i < 0 || one.Apps[i].Error == "")
	})
	for _, a := range one.Apps {
		left := slices.Clone(a.Findings)
		if i := entryOf(a, other); i < 0 && broke || i >= 0 && other.Apps[i].Error != "" {
			continue
		} else if i >= 0 {
			left = unmatched(left, slices.Concat(other.Apps[i].Findings, other.Apps[i].Silenced))
		}
		for _, f := range left {
			out = append(out, detail.AppFinding{App: a.Name, Finding: f})
		}
	}
	return out
}

// unmatched pairs findings by their wording first, and then by what they are about, as a message may quote a value.
func unmatched(findings, others []report.Finding) []report.Finding {
	about := func(f report.Finding) string {
		subject := f.Field
		if f.Resource != nil {
			subject += fmt.Sprint(*f.Resource)
		} else if len(f.Causes) > 0 {
			subject += f.Causes[0].Path
		}
		return fmt.Sprint(f.Rule, f.Severity, f.Effect, subject)
	}
	for _, id := range []func(report.Finding) string{func(f report.Finding) string { return about(f) + f.Message }, about} {
		findings = slices.DeleteFunc(findings, func(f report.Finding) bool {
			i := slices.IndexFunc(others, func(other report.Finding) bool { return id(other) == id(f) })
			if i >= 0 {
				others = slices.Delete(others, i, i+1)
			}
			return i >= 0
		})
	}
	return findings
}
