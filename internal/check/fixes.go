package check

import (
	"context"
	"errors"
	"maps"
	"path"
	"regexp"
	"slices"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/report"
	"github.com/driftlens/driftlens/rules"
)

// fixBudget is how many checks of an app may be spent on verifying one app's fixes.
const fixBudget = 48

var errFixBudget = errors.New("the budget for verifying fixes ran out")

// fixer is what a writer keeps while it verifies fixes.
type fixer struct {
	spent int
	// trials holds what came of each list of edits; it is nil for one that could not be made or checked.
	trials map[string]*trial
	// unedited holds the other apps as they are without any edit, by their ID.
	unedited map[int]*rules.Pass
}

// fix returns the first of a finding's fixes that a check with it applied bears out, or nil.
func (w *writer) fix(ctx context.Context, f rules.Finding, causes []rendered.Cause) *report.Fix {
	if f.Fixes == nil || f.Severity == report.Info || w.subject.head == nil || !w.standIns.wantsFixes() || !w.round.wants(w.subject, f) {
		return nil
	}
	for _, proposed := range f.Fixes(causes) {
		t := w.try(ctx, proposed.Edits)
		if t == nil || !t.cures(w.pass.ID, f) {
			continue
		}
		patch, remarks := w.patch(t)
		summary := w.pass.Mask.Text(proposed.Summary)
		for _, remark := range slices.Concat(t.consequences(w.pass.ID), remarks) {
			summary += "; " + w.pass.Mask.Text(remark)
		}
		fix := &report.Fix{Summary: summary, Patch: patch, Verified: true}
		w.round.offer(w.subject, f, fix, t)
		return fix
	}
	return nil
}

func (w *writer) try(ctx context.Context, edits []rendered.Edit) *trial {
	if w.fixer.trials == nil {
		w.fixer.trials, w.fixer.unedited = map[string]*trial{}, map[int]*rules.Pass{w.pass.ID: w.pass}
	}
	id := object.Text(edits)
	t, known := w.fixer.trials[id]
	if !known {
		var err error
		if t, err = w.trial(ctx, edits); errors.Is(err, errFixBudget) {
			w.pass.Skip("some fixes: %v", err)
		}
		w.fixer.trials[id] = t
	}
	return t
}

func (w *writer) spend(checks int) error {
	if w.fixer.spent+checks > fixBudget {
		return errFixBudget
	}
	w.fixer.spent += checks
	return nil
}

// rewrite makes the edits, and names each file by the path that is left after following symlinks.
func (w *writer) rewrite(ctx context.Context, edits []rendered.Edit) ([]rendered.Rewrite, error) {
	n := w.subject.head
	var shared []string
	if slices.ContainsFunc(edits, func(e rendered.Edit) bool {
		return e.At.Role == rendered.DefaultValue || e.At.Role == rendered.UnsetValue
	}) {
		files := slices.Clone(w.pass.Head.ValuesFiles)
		for _, source := range n.AllSources() {
			files = append(files, path.Join(source.Restated().Path, "values.yaml"))
		}
		shared = slices.DeleteFunc(files, func(file string) bool { return len(w.readers(ctx, w.resolve(file))) < 2 })
	}
	rewrites, err := w.engine.Edit(ctx, n.side.sources, n.request(ctx), edits, shared)
	if err != nil {
		return nil, err
	}
	seen := map[string]bool{}
	for i := range rewrites {
		file := w.resolve(rewrites[i].File)
		if seen[file] || w.inSubmodule(file) {
			return nil, errors.New(file + " cannot be edited")
		}
		rewrites[i].File, seen[file] = file, true
	}
	return rewrites, nil
}

func (r *run) resolve(file string) string {
	if r.flags == nil {
		if resolved, err := r.checkout.Head.Resolve(file); err == nil {
			return resolved
		}
	}
	return file
}

var submodulePath = regexp.MustCompile(`(?m)^\s*path\s*=\s*"?(.*?)"?\s*$`)

func (r *run) inSubmodule(file string) bool {
	if r.flags != nil {
		return false
	}
	modules, _ := r.checkout.Head.ReadFile(".gitmodules")
	return slices.ContainsFunc(submodulePath.FindAllSubmatch(modules, -1), func(match [][]byte) bool {
		dir := path.Clean(string(match[1])) + "/"
		return len(file) > len(dir) && file[:len(dir)] == dir
	})
}

// readers returns the IDs of the apps that read a file, whether they are being checked or not.
func (w *writer) readers(ctx context.Context, file string) []int {
	if w.flags != nil || len(w.all) == 1 {
		return []int{w.pass.ID}
	}
	w.head.surveyedAll.Do(func() { w.head.survey(ctx, w.head.apps) })
	var ids []int
	for id, s := range w.all {
		if s.head != nil && (s.head.inputs(ctx).failed || s.head.inputs(ctx).read[file]) {
			ids = append(ids, id)
		}
	}
	return ids
}

// withEdits returns the head's sources with the files rewritten.
func (r *run) withEdits(rewrites []rendered.Rewrite) sources {
	edited := r.head.sources
	edited.edited = map[string][]byte{}
	maps.Copy(edited.edited, r.head.sources.edited)
	for _, rewrite := range rewrites {
		edited.edited[rewrite.File] = rewrite.After
	}
	return edited
}

// editedFlags returns Helm's flags with the edited values files in place of those on disk.
func editedFlags(flags *rendered.HelmFlags, edited map[string][]byte) *rendered.HelmFlags {
	out := *flags
	out.Files = slices.Clone(flags.Files)
	for i, file := range out.Files {
		if data, ok := edited[file.Name]; ok {
			out.Files[i].Data = data
		}
	}
	return &out
}
