package check

import (
	"fmt"
	"slices"

	"github.com/driftlens/driftlens/internal/app"
	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/internal/source"
)

// standIns is what a run of a what-if sees in place of the real files. Its methods work on nil, which stands for a plain check.
type standIns struct {
	texts map[version][]byte
	// given holds each secret's stand-in, and options the secrets that may be a chart's own words.
	given   map[string]string
	options []string
	// blank lists, by app, the files of its chart that templates may not read, as nothing tells whether they are secret.
	blank map[string][]string
	// changed lists the edited files. edited holds their text, in the run that has the edits.
	changed []string
	edited  map[string][]byte
	// unedited is then the run without them.
	unedited *run
}

func (s *standIns) swap(name string, data []byte) []byte {
	if text, ok := s.texts[version{name, string(data)}]; ok {
		return text
	}
	return data
}

func (s *standIns) withEdits(files []*editedFile, unedited *run) *standIns {
	out := *s
	out.edited, out.unedited = map[string][]byte{}, unedited
	var public []string
	for text, name := range s.given {
		if text == name {
			public = append(public, text)
		}
	}
	for _, f := range files {
		out.edited[f.path] = f.over(s.swap(f.name, f.real), public)
	}
	return &out
}

// enter lays the stand-ins, and the edits above them, over one side of a run.
func (s *standIns) enter(r *run, from sources) sources {
	if s == nil {
		return from
	}
	if from.swap = s.swap; from.onBase {
		return from
	}
	if r.flags != nil {
		r.flags = editedFlags(swapFlags(r.flags, s.swap), s.edited)
	} else {
		from.edited = s.edited
		r.checkout.Changed = slices.Compact(slices.Sorted(slices.Values(slices.Concat(r.checkout.Changed, s.changed))))
	}
	return from
}

func (s *standIns) blankFor(n *node) []string {
	if s == nil || n.side.sources.onBase {
		return nil
	}
	return s.blank[n.Name]
}

// wantsFixes is unset for the run that the edited one is only compared with.
func (s *standIns) wantsFixes() bool { return s == nil || s.unedited != nil }

// checked reports whether the run without the edits reports on the app. It then stays in the result, even where the
// edits make it what it is on the base.
func (s *standIns) checked(n *node) bool {
	return s != nil && s.unedited != nil && slices.ContainsFunc(s.unedited.subjects, func(old *subject) bool {
		return old.checked && old.node().label() == n.label() && old.node().Spec.Destination == n.Spec.Destination
	})
}

// sameApps refuses edits that, by way of an app of apps or a generator, point an Application at other input.
func (s *standIns) sameApps(r *run) error {
	if s == nil || s.unedited == nil {
		return nil
	}
	before := map[string]bool{}
	for _, n := range s.unedited.head.apps {
		before[withoutInline(n.Application)] = true
	}
	for _, n := range r.head.apps {
		if !before[withoutInline(n.Application)] {
			return fmt.Errorf("the edits add Application %s or change more of it than its inline values, which a what-if cannot do", oneLine(n.Name))
		}
	}
	return nil
}

func withoutInline(a app.Application) string {
	a.Spec.Sources = slices.Clone(a.AllSources())
	a.Spec.Source = nil
	for i := range a.Spec.Sources {
		var options app.Helm
		if a.Spec.Sources[i].Helm != nil {
			options = *a.Spec.Sources[i].Helm
		}
		options.Values, options.ValuesObject, options.Parameters = "", nil, nil
		a.Spec.Sources[i].Helm = &options
		if plugin := a.Spec.Sources[i].Plugin; plugin.IsOwn() {
			a.Spec.Sources[i].Plugin = &app.Plugin{Name: plugin.Name, Parameters: slices.DeleteFunc(slices.Clone(plugin.Parameters), app.GivesValues)}
		}
	}
	return definition(a)
}

// swapFlags returns Helm's flags with each file and assignment passed through swap.
func swapFlags(flags *rendered.HelmFlags, swap func(string, []byte) []byte) *rendered.HelmFlags {
	out := *flags
	out.Files, out.Set, out.SetString = slices.Clone(flags.Files), slices.Clone(flags.Set), slices.Clone(flags.SetString)
	for i, file := range out.Files {
		out.Files[i].Data = swap(file.Name, file.Data)
	}
	for _, assignments := range [][]string{out.Set, out.SetString} {
		for i, text := range assignments {
			assignments[i] = string(swap(flagName, []byte(text)))
		}
	}
	return &out
}

// swappedTree passes each file through swap.
type swappedTree struct {
	*source.Tree
	swap func(name string, data []byte) []byte
	// edited files take the place of the swapped ones. They are not swapped themselves, as that would confirm a guess.
	edited map[string][]byte
}

func (t swappedTree) ReadFile(name string) ([]byte, error) {
	resolved, _ := t.Resolve(name)
	if data, ok := t.edited[resolved]; ok {
		return data, nil
	}
	data, err := t.Tree.ReadFile(name)
	if err != nil {
		return nil, err
	}
	return t.swap(name, data), nil
}
