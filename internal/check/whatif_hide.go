package check

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/internal/standin"
)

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
