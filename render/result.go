package render

import (
	"errors"
	"fmt"
	"slices"

	"github.com/driftlens/driftlens/internal/app"
	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/render/internal/lab"
)

// output is an Application's render, with the source behind each object.
type output struct {
	units []unit
	// docs holds the last of repeated objects, and from the index of its unit.
	docs     map[object.Key]lab.Doc
	from     map[object.Key]int
	repeated []object.Key
	// printed holds every object, in the order and form in which it came.
	printed []rendered.Object
	extent  object.Extent
}

func (l *loader) render(steady bool) (*output, error) {
	units, err := l.units()
	if err != nil {
		return nil, err
	}
	out := &output{units: units, docs: map[object.Key]lab.Doc{}, from: map[object.Key]int{}}
	for i, u := range units {
		if u == nil {
			continue
		}
		before := len(l.found.NotChecked)
		docs, err := u.build(steady)
		if reason, ok := errors.AsType[notChecked](err); ok {
			l.leaveOut(string(reason))
			units[i] = nil
		} else if err != nil {
			return nil, err
		}
		if err := l.vetPlugin(i, docs, l.found.NotChecked[before:]); err != nil {
			return nil, err
		}
		if err := out.admit(u, docs); err != nil {
			return nil, err
		}
		for _, doc := range docs {
			if _, seen := out.docs[doc.Key]; seen && !slices.Contains(out.repeated, doc.Key) {
				out.repeated = append(out.repeated, doc.Key)
			}
			out.docs[doc.Key], out.from[doc.Key] = doc, i
			out.printed = append(out.printed, rendered.Object{Key: doc.Key, Object: doc.Printed})
		}
	}
	return out, nil
}

func (l *loader) result(inspect bool) (*rendered.Result, error) {
	out, err := l.render(inspect)
	if err != nil {
		return nil, err
	}
	result := &l.found
	result.Repeated, result.Weight = out.repeated, out.weight()
	for key, doc := range out.docs {
		origin := out.units[out.from[key]].origin(doc)
		if isEncrypted(doc) {
			l.leaveOut(fmt.Sprintf("%s in %s is encrypted with SOPS", key, origin.File))
			continue
		}
		origin.Source = out.from[key]
		result.Objects = append(result.Objects, rendered.Object{Key: key, Object: doc.Object, Origin: origin})
	}
	if l.request.AsPlugin && !inspect {
		result.Objects = out.printed
		return result, nil
	}
	slices.SortFunc(result.Objects, func(a, b rendered.Object) int { return a.Key.Compare(b.Key) })
	children := finder{sources: l.sources, clusters: l.request.Clusters}
	for _, o := range result.Objects {
		// A plugin has no use for them, and an ApplicationSet's generators would fetch repositories.
		if !l.request.AsPlugin {
			children.add(o.Object, childOrigin(o.Origin))
		}
	}
	result.Children = children.Found
	for i, u := range out.units {
		if u == nil || !inspect {
			continue
		}
		own := map[object.Key]*rendered.Object{}
		for j, o := range result.Objects {
			if o.Origin.Source == i {
				own[o.Key] = &result.Objects[j]
			}
		}
		before := len(result.Notes)
		u.inspect(result, own)
		for _, note := range result.Notes[before:] {
			for j := range note.Edits {
				note.Edits[j].At.Source = i
			}
		}
	}
	if inspect && l.request.Inputs {
		result.Inputs = out.inputs(result)
	}
	slices.Sort(result.NotChecked)
	result.NotChecked = slices.Compact(result.NotChecked)
	return result, nil
}

func isEncrypted(doc lab.Doc) bool { return doc.Object.Str("sops", "mac") != "" }

func childOrigin(origin rendered.Cause) app.Origin {
	if origin.Repo != "" {
		return app.Origin{}
	}
	return app.Origin{File: origin.File, Line: origin.Line, Generated: origin.Role != rendered.Manifest}
}
