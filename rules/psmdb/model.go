package psmdb

import (
	_ "embed"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/yaml"

	"github.com/driftlens/driftlens/internal/object"
)

//go:embed restarts.yaml
var modelText []byte

// model is restarts.yaml, which describes its own format.
type model struct {
	Known    string
	Defaults struct{ Cluster, Member object.Object }

	Cluster, Set, ConfigServers, Member []entry
}

type entry struct {
	Fields, Restarts, May, When, Unless []string
	Operator, Inherited, Through        string
}

var loadModel = sync.OnceValues(func() (model, error) {
	var m model
	err := yaml.UnmarshalStrict(modelText, &m)
	return m, err
})

func dotted(text string) object.Path { return object.Field(strings.Split(text, ".")...) }

// match is an entry whose field is the first length steps of a path.
type match struct {
	entry
	length int
}

// matching returns the entries with the longest field that the path lies under.
func matching(entries []entry, path object.Path) []match {
	var best []match
	for _, e := range entries {
		for _, field := range e.Fields {
			pattern := dotted(field)
			if len(pattern) > len(path) || !slices.EqualFunc(pattern, path[:len(pattern)], func(want, got object.Step) bool { return want.Key == "*" || want == got }) {
				continue
			}
			if len(best) > 0 && len(pattern) > best[0].length {
				best = nil
			}
			if len(best) == 0 || len(pattern) == best[0].length {
				best = append(best, match{e, len(pattern)})
			}
		}
	}
	return best
}

// normalised returns a resource as the operator understands it: with its defaults, without what Go's types
// drop, and with quantities in one spelling.
func (m model) normalised(resource object.Object) object.Object {
	var out any = map[string]any{"metadata": map[string]any{"name": resource.Name()}, "spec": resource["spec"]}
	fill := func(at object.Path, defaults object.Object) {
		for field, value := range defaults {
			if text, ok := value.(string); ok {
				value = strings.ReplaceAll(text, "{name}", resource.Name())
			}
			if now, _ := object.At(out, at.Join(dotted(field))); now == nil || now == "" {
				out = object.With(out, at.Join(dotted(field)), value)
			}
		}
	}
	fill(specField, m.Defaults.Cluster)
	for _, member := range members(resource) {
		// A key that the operator does not know becomes the default, and an advanced affinity replaces any.
		if key := member.path.Child("affinity", "antiAffinityTopologyKey"); !slices.Contains(topologyKeys, member.spec.Str("affinity", "antiAffinityTopologyKey")) ||
			member.spec.Get("affinity", "advanced") != nil {
			out = object.Without(out, key)
		}
		fill(member.path, m.Defaults.Member)
	}
	return tidied(out, "", false).(map[string]any)
}

// tidied drops blank values, except in Kubernetes' own types, where false differs from unset.
func tidied(value any, key string, exact bool) any {
	switch v := value.(type) {
	case map[string]any:
		out := map[string]any{}
		for name, item := range v {
			inner := exact || strings.HasSuffix(name, "SecurityContext") || slices.Contains([]string{"sidecars", "sidecarVolumes", "annotations", "labels", "nodeSelector"}, name)
			if key == "limits" || key == "requests" {
				item = canonical(item)
			}
			item = tidied(item, name, inner)
			_, isScalar := item.(bool)
			if _, isText := item.(string); name == "emptyDir" || exact && (isScalar || isText) || item != "0s" && !isBlank(item) {
				out[name] = item
			}
		}
		return out
	case []any:
		out := make([]any, len(v))
		for i, item := range v {
			out[i] = tidied(item, key, exact)
		}
		return out
	}
	return value
}

func canonical(value any) any {
	quantity, err := resource.ParseQuantity(object.Text(value))
	if err != nil {
		return value
	}
	return fmt.Sprint(quantity.MilliValue(), "m")
}

// cacheSize returns the WiredTiger cache that the operator gives a member, in GB as it prints it.
func cacheSize(m member) string {
	limit, err := resource.ParseQuantity(object.Text(m.spec.Get("resources", "limits", "memory")))
	if err != nil {
		return ""
	}
	ratio := 0.5
	_, _ = fmt.Sscan(object.Text(m.set.Get("storage", "wiredTiger", "engineConfig", "cacheSizeRatio")), &ratio)
	const gib, least = 1 << 30, 0.25
	return fmt.Sprintf("%.2f", math.Max(ratio*(limit.AsApproximateFloat64()-gib)/gib, least))
}
