package policy

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/plan"
	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/report"
	"github.com/driftlens/driftlens/rules"
)

const (
	// anything matches every group or kind.
	anything = "*"
	// ruleTime is what one rule may take for one app. The cost limit, which does not vary, is normally reached first.
	ruleTime = 5 * time.Second
)

// custom is a team's own rule.
type custom struct {
	id, group, kind string
	removed         bool
	expression      *expression
	field           object.Path
	severity        report.Severity
	effect          report.Effect
	message         string
	advice          []string
}

func (c *custom) matches(r *plan.Resource) bool {
	return (c.group == anything || c.group == r.Key.Group) && (c.kind == anything || c.kind == r.Key.Kind) &&
		(r.Head != nil || c.removed && r.Leaves())
}

func (c *custom) run(p *rules.Pass) {
	ctx, cancel := context.WithTimeout(context.Background(), ruleTime)
	defer cancel()
	failed := map[string][]string{}
	for _, r := range p.Resources {
		if !c.matches(r) {
			continue
		}
		err := c.check(ctx, p, r)
		if errors.Is(err, errCost) || errors.Is(err, errTime) {
			p.Skip("rule %s, from %s %s on: %v", c.id, r.Key.Kind, p.ShowName(r.Key), err)
			break
		} else if err != nil {
			failed[err.Error()] = append(failed[err.Error()], r.Key.Kind+" "+p.ShowName(r.Key))
		}
	}
	for _, reason := range object.SortedKeys(failed) {
		p.Skip("rule %s, for %s: %s", c.id, rules.List(failed[reason]), reason)
	}
}

func (c *custom) check(ctx context.Context, p *rules.Pass, r *plan.Resource) error {
	variables := map[string]any{"object": orNull(r.Now()), "base": orNull(baseOf(r)), "live": nil, "app": describe(p)}
	if c.expression.reads["live"] != nil && r.Live != nil {
		if r.Foreign {
			return errors.New("the live object is not this app's")
		}
		variables["live"] = withoutSecrets(p, r)
	}
	if fires, err := c.expression.holds(ctx, variables); err != nil || !fires {
		return err
	}
	fields := c.fields(r, func(o object.Object) bool {
		trial := maps.Clone(variables)
		trial["object"] = orNull(o)
		fires, _ := c.expression.holds(ctx, trial)
		return fires
	})
	// The tag makes a finding that spreads to another list item a new one.
	f := rules.Finding{Severity: c.severity, Effect: c.effect, Message: c.message, Advice: c.advice, Resource: r.Key, Tag: fmt.Sprint(fields)}
	changed := slices.DeleteFunc(slices.Clone(fields), func(field object.Path) bool {
		return c.expression.reads["base"] == nil || r.Base == nil || object.Equal(baseOf(r).At(field), r.Now().At(field))
	})
	switch {
	case r.Head == nil && r.Base == nil:
		f.Causes = []rendered.Cause{}
	case r.Head == nil:
		f.Blame = rules.Blames(r.Key, rendered.WhatChanged, nil)
	case len(changed) > 0:
		f.Field, f.Blame = changed[0], rules.Blames(r.Key, rendered.WhatChanged, changed...)
	case len(fields) > 0:
		f.Field, f.Blame = fields[0], rules.Blames(r.Key, rendered.WhatSets, fields...)
	}
	p.Report(f)
	return nil
}

// fields returns the fields of the rendered object that a finding is about.
func (c *custom) fields(r *plan.Resource, fires func(object.Object) bool) (fields []object.Path) {
	paths := c.expression.reads["object"]
	if c.field != nil {
		paths = []object.Path{c.field}
	}
	for _, path := range paths {
		for _, field := range expand(r.Now(), path, fires) {
			if len(field) > 0 && len(fields) < maxFields && !slices.ContainsFunc(fields, field.Equal) {
				fields = append(fields, field)
			}
		}
	}
	return fields
}

func baseOf(r *plan.Resource) object.Object {
	if r.Base == nil {
		return nil
	}
	return r.Base.Object
}

// orNull keeps CEL from reading a nil map as an empty one.
func orNull(o object.Object) any {
	if o == nil {
		return nil
	}
	return map[string]any(o)
}

func describe(p *rules.Pass) map[string]any {
	return map[string]any{
		"name": p.Name, "project": p.Spec.Project, "file": p.Origin.File,
		"namespace": p.Spec.Destination.Namespace, "cluster": p.Spec.Destination.Cluster(),
		"annotations": p.Annotations, "syncOptions": p.Spec.SyncPolicy.SyncOptions,
		"selfHeal": p.SelfHeals(), "prune": p.AutoPrunes(), "deleted": p.Deleted,
	}
}

// withoutSecrets masks the live object, as whether a rule fires would give a secret away bit by bit.
// A value that Git has too stays, so that comparing with the render still works.
func withoutSecrets(p *rules.Pass, r *plan.Resource) any {
	masked := p.Mask.Value(r.Key, nil, map[string]any(r.Live))
	out := masked
	object.Leaves(masked, func(path object.Path, shown any) {
		value := r.Live.At(path)
		if value != nil && !object.Equal(value, shown) && (object.Equal(value, r.Now().At(path)) || object.Equal(value, baseOf(r).At(path))) {
			out = object.With(out, path, value)
		}
	})
	return out
}
