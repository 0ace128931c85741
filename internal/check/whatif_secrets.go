package check

import (
	"bytes"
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
	"github.com/driftlens/driftlens/internal/rendered"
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

// firstStandIn keeps the stand-ins that are rendered apart from those that are shown, which each file counts from one.
const firstStandIn = 500

// hide gives the secrets their stand-ins. Where a chart refuses the usual ones, as a schema may, it tries other forms.
func (w *whatIf) hide(ctx context.Context, found foundSecrets) (*standIns, error) {
	batch := standin.Batch{Files: found.inputs(), First: firstStandIn, Forms: map[string]int{}}
	for i, in := range batch.Files {
		batch.Files[i].Passwords = w.notShown(in.Name)
	}
	out, refusing, err := w.try(ctx, batch, found)
	if err != nil || len(refusing) == 0 {
		return out, err
	}
	inputs := refusing.inputs()
	secrets := slices.DeleteFunc(object.SortedKeys(out.given), func(text string) bool {
		return !slices.ContainsFunc(inputs, func(in standin.Input) bool {
			return bytes.Contains(in.Text, []byte(text)) || bytes.Contains(in.Text, []byte(encode(text)))
		})
	})
	refusal := fmt.Errorf("the chart of app %s takes no stand-in for one of its secrets, so a what-if cannot be made", refusing[0].node.Name)
	if len(secrets) == 0 || len(secrets) > maxNegotiated {
		return nil, refusal
	}
	for _, text := range secrets {
		batch.Forms[text] = standin.Unreplaced
	}
	options := out.options
	var still foundSecrets
	for _, text := range secrets {
		for batch.Forms[text] = 0; ; batch.Forms[text]++ {
			if form := batch.Forms[text]; form > standin.Unreplaced || form == standin.Unreplaced && !slices.Contains(options, text) {
				return nil, refusal
			}
			if out, still, err = w.try(ctx, batch, refusing); err != nil {
				return nil, err
			} else if len(still) == 0 {
				break
			}
		}
	}
	out.blank = found.unread()
	return out, nil
}

// maxNegotiated bounds the secrets for which other forms are tried.
const maxNegotiated = 64

// notShown lists what the page hid of a file, all of which a render must not see either.
func (w *whatIf) notShown(name string) (out []string) {
	file := w.shownFile(name, "")
	if file == nil || file.Withheld != "" {
		return nil
	}
	f := editedFile{real: w.real.headFile(name)}
	written, shown := f.realLines(), linesOf(withLF(file.Text))
	for i := 0; i < len(shown) && len(shown) == len(written); i++ {
		// Part of a secret may be an ordinary word, so only what stands whole for one stand-in counts.
		old, now := piece.FindAllString(written[i], -1), piece.FindAllString(shown[i], -1)
		for j := 0; j < len(old) && len(old) == len(now); j++ {
			if old[j] != now[j] && !strings.Contains(file.Text, old[j]) {
				out = append(out, old[j])
			}
		}
	}
	return out
}

// try returns the apps that, with the batch's stand-ins, no longer render the kinds of objects that they did.
func (w *whatIf) try(ctx context.Context, batch standin.Batch, apps foundSecrets) (*standIns, foundSecrets, error) {
	replaced, err := w.real.engine.ReplaceTogether(ctx, batch)
	if err != nil {
		return nil, nil, errors.New("the secrets in the files could not be replaced: " + oneLine(err.Error()))
	}
	out := &standIns{texts: map[version][]byte{}, given: replaced.Given, options: replaced.Options, blank: apps.unread(), edited: map[string][]byte{}}
	for i, in := range batch.Files {
		if !bytes.Equal(in.Text, replaced.Texts[i]) {
			out.texts[version{in.Name, string(in.Text)}] = replaced.Texts[i]
		}
	}
	for _, f := range w.files {
		out.changed = append(out.changed, f.path)
	}
	apps = slices.DeleteFunc(slices.Clone(apps), func(a *appSecrets) bool {
		return a.node.result == nil || a.node.side != w.real.head && a.node.side != w.real.base ||
			!slices.ContainsFunc(slices.Collect(maps.Keys(a.read)), func(v version) bool { return out.texts[v] != nil })
	})
	if len(apps) == 0 {
		return out, nil, nil
	}
	options := w.options
	options.standIns = out
	r := w.checker.newRun(options)
	defer r.session.Close()
	if err := r.open(ctx, true); err != nil {
		return nil, nil, err
	}
	nodes := r.nodes(true)
	var passed sync.Map
	each(apps, func(a *appSecrets) {
		for _, n := range nodes {
			if n.label() == a.node.label() && n.side.sources.onBase == a.node.side.sources.onBase {
				if result, err := r.engine.Render(ctx, n.side.sources, n.request(ctx)); err == nil && slices.Equal(kindsOf(result), kindsOf(a.node.result)) {
					passed.Store(a, true)
				}
			}
		}
	})
	return out, slices.DeleteFunc(apps, func(a *appSecrets) bool {
		_, ok := passed.Load(a)
		return ok
	}), ctx.Err()
}

func kindsOf(result *rendered.Result) (kinds []string) {
	for _, o := range result.Objects {
		kinds = append(kinds, o.Key.Kind)
	}
	slices.Sort(kinds)
	return kinds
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
