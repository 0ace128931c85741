package rules

import (
	"fmt"
	"strings"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/plan"
	"github.com/driftlens/driftlens/internal/rendered"
)

func inApplication(keys ...string) rendered.Cause {
	return rendered.Cause{Role: rendered.Application, Path: object.Field(keys...)}
}

// SyncOptionFix adds a sync option to the Application.
func SyncOptionFix(option string) Fix {
	return Fix{"Add " + option + " to the Application's sync options", []rendered.Edit{syncOption(option)}}
}

func syncOption(option string) rendered.Edit {
	return rendered.Edit{Op: rendered.Append, At: inApplication("spec", "syncPolicy", "syncOptions"), Value: option}
}

// IgnoreFix leaves fields to whoever else writes them: Argo CD neither compares nor applies them.
func (p *Pass) IgnoreFix(key object.Key, fields ...object.Path) Fix {
	rule := map[string]any{"kind": key.Kind, "name": key.Name}
	if key.Group != "" {
		rule["group"] = key.Group
	}
	var pointers []any
	for _, field := range fields {
		pointers = append(pointers, field.Pointer())
	}
	rule["jsonPointers"] = pointers
	fix := Fix{fmt.Sprintf("Ignore %s of %s, and respect that in syncs", List(fields), key),
		[]rendered.Edit{{Op: rendered.Append, At: inApplication("spec", "ignoreDifferences"), Value: rule}}}
	if !p.SyncOption(nil, "RespectIgnoreDifferences=true") {
		fix.Edits = append(fix.Edits, syncOption("RespectIgnoreDifferences=true"))
	}
	return fix
}

// ignoreMisses explains the ignore rules that seem meant for the fields and do not cover them.
func (p *Pass) ignoreMisses(r *plan.Resource, fields []object.Path) (evidence []string, fixes []Fix) {
	for _, match := range p.Diff.IgnoreRules(r.Target) {
		rule, at := p.Spec.IgnoreDifferences[match.Index], inApplication("spec", "ignoreDifferences")
		at.Path = at.Path.Index(match.Index)
		if !strings.EqualFold(rule.Kind, r.Key.Kind) {
			continue
		}
		hits := len(keep(fields, func(field object.Path) bool { return field.UnderAny(match.Fields) })) > 0
		switch {
		case !match.Matches && hits && rule.Group != r.Key.Group && (rule.Name == "" || rule.Name == r.Key.Name):
			evidence = append(evidence, fmt.Sprintf("%s says group %q, so it matches nothing: the group of a %s is %q", at.Path, rule.Group, r.Key.Kind, r.Key.Group))
			at.Path = at.Path.Child("group")
			fixes = append(fixes, Fix{"Correct the group of the ignore rule", []rendered.Edit{{Op: rendered.Set, At: at, Value: r.Key.Group}}})
		case !match.Matches && hits:
			evidence = append(evidence, fmt.Sprintf("%s would cover the field, but its kind, name or namespace is not this object's", at.Path))
		case match.Matches && len(match.Fields) == 0 && len(match.Managers) == 0:
			evidence = append(evidence, fmt.Sprintf("%s matches the object, but its paths name no field of it (in a JSON pointer, a / inside a key is written ~1)", at.Path))
		}
	}
	return evidence, fixes
}
