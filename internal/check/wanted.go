package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/driftlens/driftlens/internal/rendered"
)

// wanted reports whether the user asks for the app, by its name or as NAMESPACE/NAME.
func (r *run) wanted(n *node) bool {
	return len(r.Apps) == 0 || slices.Contains(r.Apps, n.Name) || slices.Contains(r.Apps, r.fullName(n))
}

func (r *run) fullName(n *node) string { return cmp.Or(n.Namespace, r.argoNamespace) + "/" + n.Name }

// wantedBroken is wanted for a definition that cannot be read, whose namespace is not known.
func (r *run) wantedBroken(b rendered.Broken) bool {
	return len(r.Apps) == 0 || slices.ContainsFunc(r.Apps, func(wanted string) bool { return mayName(wanted, b) })
}

func mayName(wanted string, b rendered.Broken) bool {
	return wanted == b.Name || strings.HasSuffix(wanted, "/"+b.Name)
}

// checkFound refuses a run with nothing to check, which must not pass for one with nothing wrong.
func (r *run) checkFound(dir string) error {
	var apps []*node
	var broken, skipped []rendered.Broken
	for _, s := range []*side{r.head, r.base} {
		if s != nil {
			apps, broken, skipped = append(apps, s.apps...), append(broken, s.broken...), append(skipped, s.skipped...)
		}
	}
	if len(apps)+len(broken)+len(skipped) == 0 {
		return fmt.Errorf("%w in %s; to check a chart by itself, use --chart", ErrNoApps, strings.TrimSuffix(r.checkout.Name+"/"+dir, "/."))
	}
	for _, wanted := range r.Apps {
		if !slices.ContainsFunc(apps, func(n *node) bool { return wanted == n.Name || wanted == r.fullName(n) }) &&
			!slices.ContainsFunc(slices.Concat(broken, skipped), func(b rendered.Broken) bool { return mayName(wanted, b) }) {
			return r.noSuchApp(wanted, apps, broken)
		}
	}
	return nil
}

func (r *run) noSuchApp(wanted string, apps []*node, broken []rendered.Broken) error {
	var names []string
	for _, n := range apps {
		if strings.Contains(wanted, "/") {
			names = append(names, r.fullName(n))
		} else {
			names = append(names, n.Name)
		}
	}
	for _, b := range broken {
		names = append(names, b.Name)
	}
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	return fmt.Errorf("there is no app %q; the repository has %s", wanted, cmp.Or(strings.Join(names[:min(len(names), 20)], ", "), "none that can be listed"))
}

// blameLost fails the apps that the user names and that head has lost sight of, as what is broken above them is not reported.
func (r *run) blameLost(lost []*node) {
	for _, n := range lost {
		if len(r.Apps) > 0 && r.wanted(n) && !slices.ContainsFunc(r.head.broken, func(b rendered.Broken) bool { return b.Name == n.Name }) {
			r.head.broken = append(r.head.broken, rendered.Broken{Name: n.Name, Origin: n.Origin,
				Reason: "the change breaks its definition, or that of an app above it; a check without --app says how"})
		}
	}
}
