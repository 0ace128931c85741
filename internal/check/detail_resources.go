package check

import (
	"encoding/base64"
	"slices"
	"strings"

	"github.com/driftlens/driftlens/internal/detail"
	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/plan"
	"github.com/driftlens/driftlens/internal/secret"
	"github.com/driftlens/driftlens/internal/sheet"
	"github.com/driftlens/driftlens/report"
)

// resource prints an object's states. named holds the fields that findings and links name.
//
// Each pair is one object with the report's changes made in it, and not two objects: two would also differ in what
// Argo CD takes for the same, such as a default or a quantity's spelling.
func (x *examiner) resource(r *plan.Resource, listed report.Resource, named []object.Path) (out detail.Resource) {
	if r.Key.IsCRD() {
		named = append(named, schemaField)
	}
	for _, c := range slices.Concat(r.Pending.Changes, r.Pending.Hidden) {
		if listed.Live != nil && (len(listed.Live.Summary) == 0 || !c.Path.Under(schemaField)) {
			named = append(named, c.Path)
		}
	}
	switch {
	case listed.Change != nil && listed.Change.Action == report.Changed:
		out.Head, out.Base = x.pair(r, r.Head.Object, slices.Concat(r.Changes, r.Hidden), listed.Change, named, false)
	case r.Head != nil:
		out.Head = x.print(x.sheet(r.Key, r.Head.Object), named)
	case listed.Change != nil:
		out.Base = x.print(x.sheet(r.Key, r.Base.Object), named)
	}
	if listed.Live != nil && listed.Live.Action == report.Changed && !r.Foreign {
		out.Live, out.Synced = x.pair(r, withoutBookkeeping(r.Live), slices.Concat(r.Pending.Changes, r.Pending.Hidden), listed.Live, named, true)
	}
	return out
}

// pair prints an object and the state on the other side of the changes. isOld says on which side the object is.
func (x *examiner) pair(r *plan.Resource, o object.Object, changes []object.Change, listed *report.Diff, named []object.Path, isOld bool) (own, other *detail.Text) {
	paths := map[string]bool{}
	for _, field := range listed.Fields {
		paths[field.Path] = true
	}
	edits := make([]sheet.Edit, len(changes))
	for i, c := range changes {
		before, after := sheet.Value{Raw: c.Old}, sheet.Value{Raw: c.New}
		if !c.Reordered {
			before.Shown, after.Shown = x.mask.Value(r.Key, c.Path, c.Old), x.mask.Value(r.Key, c.Path, c.New)
			if c.Old != nil && object.Equal(before.Shown, after.Shown) {
				after.Shown = markChanged(after.Shown)
			}
		}
		if edits[i] = (sheet.Edit{Path: c.Path, Own: after, Other: before, Reordered: c.Reordered}); isOld {
			edits[i].Own, edits[i].Other = before, after
		}
		if label := x.label(c.Path); paths[label] {
			edits[i].Label = label
		}
	}
	first, second := x.sheet(r.Key, o).Split(edits)
	return x.print(first, named), x.print(second, named)
}

// changedMarks have no colon, with which YAML would need quotes around them.
var changedMarks = strings.NewReplacer(secret.Mask, "<masked, changed>", plan.Random, "<random, changed>")

// markChanged tells a masked value from the one before it, which is masked alike.
func markChanged(shown any) any {
	if text, ok := shown.(string); ok && changedMarks.Replace(text) != text {
		return changedMarks.Replace(text)
	}
	return changedMarks.Replace(secret.Mask)
}

// label writes a path as the report does.
func (x *examiner) label(path object.Path) string {
	return x.subject.writer.pass.Mask.Text(path.String())
}

func (x *examiner) print(s *sheet.Sheet, named []object.Path) *detail.Text {
	for _, path := range named {
		s.Label(path, x.label(path))
	}
	return s.Print()
}

func (x *examiner) sheet(key object.Key, o object.Object) *sheet.Sheet {
	if key.IsSecret() {
		// The server and the report know stringData as data.
		for name, value := range o.Map("stringData") {
			o = o.With(base64.StdEncoding.EncodeToString([]byte(object.Text(value))), "data", name)
		}
		o = o.With(nil, "stringData")
	}
	shown := x.mask.Value(key, nil, map[string]any(o))
	if key.Is("argoproj.io", "Application") || key.Is("argoproj.io", "ApplicationSet") {
		shown = withoutInputs(shown)
	}
	return sheet.New(sheet.Value{Raw: map[string]any(o), Shown: shown}, x.mask.Text)
}

// withoutInputs masks all that an Application gives to its own render. Only that render tells which of it is secret,
// and a child that the change leaves alone is not rendered.
func withoutInputs(shown any) any {
	out := shown
	object.Leaves(shown, func(path object.Path, value any) {
		_, isSwitch := value.(bool)
		under := func(keys ...string) bool {
			return slices.ContainsFunc(path, func(step object.Step) bool { return slices.Contains(keys, step.Key) })
		}
		isInput := under("values", "valuesObject", "patch", "elements", "elementsYaml", "templatePatch") || path.LastKey() == "value" ||
			under("plugin") && under("string", "map", "array")
		if !isSwitch && isInput && (path[0].Key == "spec" || path[0].Key == "operation") {
			out = object.With(out, path, secret.Mask)
		}
	})
	return out
}

func withoutBookkeeping(o object.Object) object.Object {
	o = o.With(nil, "status").With(nil, "metadata", "annotations", object.LastApplied).With(nil, "metadata", "annotations", "deployment.kubernetes.io/revision")
	for _, key := range []string{"managedFields", "resourceVersion", "uid", "generation", "creationTimestamp", "selfLink"} {
		o = o.With(nil, "metadata", key)
	}
	if len(o.Map("metadata", "annotations")) == 0 {
		return o.With(nil, "metadata", "annotations")
	}
	return o
}
