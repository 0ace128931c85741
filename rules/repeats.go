package rules

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/plan"
	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/report"
)

// mergeKeys are the keys by which a client-side apply merges lists, where a repeated one is still valid.
var mergeKeys = map[string][]string{
	"env": {"name"}, "ports": {"containerPort", "port"}, "hostAliases": {"ip"},
	"topologySpreadConstraints": {"topologyKey"}, "imagePullSecrets": {"name"},
}

// repeat is a merge key that a list has more than once.
type repeat struct {
	list    object.Path
	key, id string
	indices []int
}

func (r repeat) blames(key object.Key) []Blame {
	var out []Blame
	for _, i := range slices.Backward(r.indices) {
		out = append(out, Blame{Key: key, Field: r.list.Index(i)})
	}
	return out
}

// items returns the entries that have the key in some version of the object.
func (r repeat) items(o object.Object) []object.Object {
	list, _ := o.At(r.list).([]any)
	return keep(object.Object{"list": list}.Maps("list"), func(item object.Object) bool { return r.key+" "+object.Text(item[r.key]) == r.id })
}

func repeatedKeys(o object.Object) []repeat {
	if !o.Key().GroupKind().BuiltIn() || o.Key().IsCRD() {
		return nil
	}
	var out []repeat
	var walk func(path object.Path, parent object.Object)
	walk = func(path object.Path, parent object.Object) {
		for _, name := range object.SortedKeys(parent) {
			if inner := parent.Map(name); inner != nil {
				walk(path.Child(name), inner)
			}
			items := parent.Maps(name)
			for _, key := range mergeKeys[name] {
				out = append(out, repeatsIn(path.Child(name), items, key)...)
			}
			for i, item := range items {
				if name == "containers" || name == "initContainers" {
					walk(path.Child(name).Named(i, item.Str("name")), item)
				}
			}
		}
	}
	walk(nil, o)
	return out
}

func repeatsIn(list object.Path, items []object.Object, key string) []repeat {
	at := map[string][]int{}
	for i, item := range items {
		if item[key] != nil {
			id := key + " " + object.Text(item[key])
			at[id] = append(at[id], i)
		}
	}
	var out []repeat
	for _, id := range object.SortedKeys(at) {
		if len(at[id]) > 1 {
			out = append(out, repeat{list, key, id, at[id]})
		}
	}
	return out
}

func lostEntry() Rule {
	return Rule{
		ID:      "sync/lost-entry",
		Summary: "A list entry is never stored, as another has the same key.",
		Doc: "A client-side apply merges variables by name and ports by number. An object that is created with two such entries keeps both, but a second one that is " +
			"added later is lost, and Argo CD shows Synced. A variable that is given twice from the start is info: the last one counts.",
		Remedy:  "Give a variable once. For one port with two protocols, use `ServerSideApply=true`.",
		Effects: []report.Effect{report.IgnoredValue},
		Run: func(p *Pass) {
			for _, r := range p.Resources {
				if r.Outcome.Stored == nil {
					continue
				}
				for _, rep := range repeatedKeys(r.Target) {
					if !p.Explained(r.Key, rep.list) {
						p.lostEntry(r, rep)
					}
				}
			}
		},
	}
}

func (p *Pass) lostEntry(r *plan.Resource, rep repeat) {
	wanted, stored := rep.items(r.Target), rep.items(r.Outcome.Stored)
	isVariable := rep.list.LastKey() == "env"
	// What tells the entries apart; of variables, only the last counts.
	gist := func(items []object.Object) (out []string) {
		for _, item := range items {
			out = append(out, object.Text([]any{cmp.Or(item.Str("protocol"), "TCP"), item.Str("value"), len(item.Map("valueFrom")), item["hostnames"], item["whenUnsatisfiable"]}))
		}
		if isVariable && len(out) > 0 {
			return out[len(out)-1:]
		}
		slices.Sort(out)
		return slices.Compact(out)
	}
	f := Finding{Severity: report.Warning, Effect: report.IgnoredValue, Resource: r.Key, Field: rep.list, Tag: rep.id, Blame: rep.blames(r.Key),
		Advice: []string{"Give the entry only once: change the chart's own value for it, and not a second copy."}}
	switch {
	case !slices.Equal(gist(wanted), gist(stored)):
		f.Message = fmt.Sprintf("%s of %s has %s twice, and the new entry is never stored, although Argo CD shows Synced", rep.list, r.Key, rep.id)
		f.Evidence = []string{"a client-side apply merges this list by " + rep.key + ", so it takes the two entries for one"}
		if !isVariable {
			f.Advice = []string{"Apply server-side, which tells the entries apart."}
			f.Fixes = func([]rendered.Cause) []Fix { return []Fix{SyncOptionFix("ServerSideApply=true")} }
		}
	case isVariable && !object.Equal(wanted[0], wanted[len(wanted)-1]):
		f.Severity = report.Info
		f.Message = fmt.Sprintf("%s of %s has %s twice; the last counts, but a later edit of either will not settle", rep.list, r.Key, rep.id)
	default:
		return
	}
	p.Report(f)
}

func repeatedObject() Rule {
	return Rule{
		ID:      "sync/repeated-object",
		Summary: "An app renders one object twice.",
		Doc:     "Argo CD keeps the last and shows a RepeatedResourceWarning. It is info, as a later source may be meant to replace a chart's object.",
		Remedy:  "Render the object once.",
		Effects: []report.Effect{report.IgnoredValue},
		Run: func(p *Pass) {
			for _, r := range p.Resources {
				if r.Head != nil && slices.Contains(p.Head.Repeated, r.Head.Key) {
					p.Report(Finding{Severity: report.Info, Effect: report.IgnoredValue, Resource: r.Key, Causes: []rendered.Cause{r.Head.Origin},
						Message: fmt.Sprintf("%s is rendered more than once, and only the last counts", r.Key)})
				}
			}
		},
	}
}
