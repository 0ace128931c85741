package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/driftlens/driftlens/internal/detail"
	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/standin"
	"github.com/driftlens/driftlens/render"
)

// version is a file's name and content. The same name has other content on the base, or in another repository.
type version struct{ name, content string }

// flagName is the name of the version that holds a --set.
const flagName = "--set"

// appSecrets is what one app reads on one side, and where that holds secrets.
type appSecrets struct {
	render.Secrets
	node *node
	read map[version]bool
	err  error
}

type foundSecrets []*appSecrets

// label names an app in every run of a what-if.
func (n *node) label() string {
	if n.bootstrap {
		return n.Spec.Source.Path
	}
	return n.Namespace + "/" + n.Name
}

// nodes lists a run's apps and folders of apps: all of them, or those that it has rendered.
func (r *run) nodes(all bool) (out []*node) {
	for _, s := range r.sides {
		for _, id := range object.SortedKeys(s.known) {
			if n := s.known[id]; all || n.result != nil || n.err != nil {
				out = append(out, n)
			}
		}
	}
	return out
}

func secretsOf(ctx context.Context, nodes []*node) foundSecrets {
	found := make(foundSecrets, len(nodes))
	for i, n := range nodes {
		found[i] = &appSecrets{node: n, read: map[version]bool{}}
	}
	each(found, func(a *appSecrets) {
		var mu sync.Mutex
		n, r := a.node, a.node.side.run
		from := n.side.sources
		note := func(name string, data []byte) []byte {
			mu.Lock()
			defer mu.Unlock()
			a.read[version{name, string(data)}] = true
			return data
		}
		if r.standIns == nil {
			from.swap = note
		}
		a.Secrets, a.err = r.engine.Secrets(ctx, from, n.request(ctx))
		if r.standIns != nil {
			return
		}
		// An ApplicationSet's generators read files, whose content may become inline values.
		if n.result != nil && len(n.result.Children.Apps) > 0 {
			_, _ = r.engine.Render(ctx, from, n.request(ctx))
		}
		if n.parent == nil && n.Origin.Generated && slices.ContainsFunc(n.AllSources(), hasInlineValues) {
			_, _ = r.engine.Discover(ctx, from, n.Origin.File, r.Clusters)
		}
		if r.flags != nil {
			swapFlags(r.flags, note)
		} else if n.Origin.File != "" {
			_, _ = from.readOwn(n.Origin.File)
		}
	})
	// An app above another holds that one's inline values.
	for _, a := range found {
		for above := a.node.parent; above != nil; above = above.parent {
			if i := slices.Index(nodes, above); i >= 0 {
				found[i].Literals = append(found[i].Literals, a.Literals...)
			}
		}
	}
	return found
}

// cover refuses a run that has rendered an app whose secrets were not found.
func (found foundSecrets) cover(r *run) error {
	for _, n := range r.nodes(false) {
		i := slices.IndexFunc(found, func(a *appSecrets) bool {
			return a.node.label() == n.label() && a.node.side.sources.onBase == n.side.sources.onBase
		})
		if i < 0 {
			return errMoreApps
		} else if found[i].err != nil && n.result != nil {
			return fmt.Errorf("app %s does not load without the edits, so its secrets cannot be told from its other values", n.Name)
		}
	}
	return nil
}

// replaced refuses an app that edits can reach and that still has a real secret, from a place that no stand-in got to.
func (w *whatIf) replaced(ctx context.Context, found foundSecrets, unedited *run) error {
	for _, n := range unedited.nodes(false) {
		for _, a := range found {
			if n.result == nil || a.node.result == nil || a.node.label() != n.label() || a.node.side.sources.onBase {
				continue
			}
			if slices.ContainsFunc(a.node.result.Inputs.Secrets.Literals, func(text string) bool {
				return slices.Contains(n.result.Secrets, text) && standin.Needed(text) && !slices.Contains(a.Names, text) && unedited.standIns.given[text] != text
			}) && w.reaches(ctx, n) {
				return fmt.Errorf("app %s has a secret that cannot be given a stand-in, so a what-if cannot be made", n.Name)
			}
		}
	}
	return nil
}

// inputs lists every version of the files. All versions of one get the same knowledge, so that head and base stay alike.
func (found foundSecrets) inputs() (out []standin.Input) {
	known, versions := map[string]standin.Input{}, map[version]bool{}
	for _, a := range found {
		maps.Copy(versions, a.read)
		for v := range a.read {
			in := known[v.name]
			in.Data, in.Literals, in.Names = append(in.Data, a.Data...), append(in.Literals, a.Literals...), append(in.Names, a.Names...)
			for _, at := range a.Data {
				if len(at) > 1 && path.Base(path.Dir(v.name)) == at[0].Key {
					in.Data = append(in.Data, at[1:]) // The defaults of a subchart.
				}
			}
			in.Whole = in.Whole || slices.Contains(a.Files, v.name)
			known[v.name] = in
		}
	}
	for _, v := range slices.SortedFunc(maps.Keys(versions), func(a, b version) int {
		return cmp.Or(strings.Compare(a.name, b.name), strings.Compare(a.content, b.content))
	}) {
		in := known[v.name]
		in.Name, in.Text, in.Literals = v.name, []byte(v.content), slices.Compact(slices.Sorted(slices.Values(in.Literals)))
		out = append(out, in)
	}
	return out
}

// unread lists, by app, the files of its chart that its output on head does not depend on.
func (found foundSecrets) unread() map[string][]string {
	out := map[string][]string{}
	for _, a := range found {
		if !a.node.side.sources.onBase {
			out[a.node.Name] = append(out[a.node.Name], a.Unread...)
		}
	}
	return out
}

// show gives the result's files the stand-ins that the user has seen, and new ones for new secrets, so that the
// text can be edited again.
func (w *whatIf) show(ctx context.Context, edited *run, details *detail.Detail) error {
	var known standin.Known
	if len(w.files) > 0 {
		for _, a := range secretsOf(ctx, slices.DeleteFunc(edited.nodes(false), func(n *node) bool { return !w.reaches(ctx, n) })) {
			known = standin.Known{Data: append(known.Data, a.Data...), Literals: append(known.Literals, a.Literals...), Names: append(known.Names, a.Names...)}
		}
	}
	for _, f := range w.files {
		batch := standin.Batch{Files: []standin.Input{{Name: "values.yaml", Text: []byte(f.typed), Known: known}}, Keep: f.standIns()}
		replaced, err := edited.engine.ReplaceTogether(ctx, batch)
		if err != nil {
			return errors.New(f.name + ": " + oneLine(err.Error()))
		}
		if err := f.settle(string(replaced.Texts[0])); err != nil {
			return err
		}
	}
	for i := range details.Files {
		file := &details.Files[i]
		first := w.shownFile(file.Name, file.Repo)
		if file.Editable = first != nil && first.Editable; first != nil {
			file.Text, file.Withheld = first.Text, first.Withheld
		}
		for _, f := range w.files {
			if file.Repo == "" && w.real.resolve(file.Name) == f.path {
				file.Text = f.result
			}
		}
	}
	return nil
}

// reaches reports whether an edited file may go into the app.
func (w *whatIf) reaches(ctx context.Context, n *node) bool {
	return len(w.files) > 0 && !n.side.sources.onBase && (w.real.flags != nil || n.parent != nil || slices.ContainsFunc(w.files, func(f *editedFile) bool {
		return w.real.resolve(n.Origin.File) == f.path || n.inputs(ctx).failed || n.inputs(ctx).read[f.path]
	}))
}
