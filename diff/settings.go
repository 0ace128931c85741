package diff

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/driftlens/driftlens/diff/internal/ignore"
	"github.com/driftlens/driftlens/internal/app"
	"github.com/driftlens/driftlens/internal/object"
)

// Settings are argocd-cm's. The zero value is Argo CD 3's defaults.
type Settings struct {
	// Tracking is "label", "annotation", "annotation+label", or "" where argocd-cm does not say.
	Tracking string
	LabelKey string
	// KustomizeBuildOptions is nil where the key is absent.
	KustomizeBuildOptions *string
	// ServerSideDiff is the controller-wide default. Argo CD keeps it in argocd-cmd-params-cm.
	ServerSideDiff  bool
	MaskAnnotations []string

	installationID         string
	rules                  []ignore.Rule
	knownTypes             map[object.GroupKind][]ignore.KnownType
	compare                compareOptions
	exclusions, inclusions []filter
}

type compareOptions struct {
	IgnoreAggregatedRoles     bool   `json:"ignoreAggregatedRoles"`
	IgnoreResourceStatusField string `json:"ignoreResourceStatusField"`
}

type filter struct {
	APIGroups []string `json:"apiGroups"`
	Kinds     []string `json:"kinds"`
	Clusters  []string `json:"clusters"`
}

type customization struct {
	// IgnoreDifferences is YAML inside YAML.
	IgnoreDifferences string `json:"ignoreDifferences"`
	KnownTypeFields   []struct {
		Field string `json:"field"`
		Type  string `json:"type"`
	} `json:"knownTypeFields"`
}

// ParseSettings reads the ConfigMap argocd-cm, which may be nil.
func ParseSettings(argocdCM object.Object) (Settings, error) {
	data := map[string]string{}
	for key, value := range argocdCM.Map("data") {
		if value != nil {
			data[key] = object.Text(value)
		}
	}
	s := Settings{
		Tracking:       data["application.resourceTrackingMethod"],
		LabelKey:       data["application.instanceLabelKey"],
		installationID: data["installationID"],
		ServerSideDiff: data["controller.diff.server.side"] == "true",
	}
	if !slices.Contains([]string{"", trackLabel, trackAnnotation, trackBoth}, s.Tracking) {
		// Argo CD takes any other word for its default.
		s.Tracking = trackAnnotation
	}
	if options, ok := data["kustomize.buildOptions"]; ok {
		s.KustomizeBuildOptions = &options
	}
	s.MaskAnnotations = commaList(data["resource.sensitive.mask.annotations"])
	err := cmp.Or(
		unmarshal(data["resource.compareoptions"], "resource.compareoptions", &s.compare),
		unmarshal(data["resource.exclusions"], "resource.exclusions", &s.exclusions),
		unmarshal(data["resource.inclusions"], "resource.inclusions", &s.inclusions),
		s.customize(data))
	if err != nil {
		return Settings{}, err
	}
	return s, nil
}

func commaList(text string) []string {
	var out []string
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); item != "" {
			out = append(out, item)
		}
	}
	return out
}

func unmarshal(text, key string, into any) error {
	if err := object.CheckAliases([]byte(text)); err != nil {
		return fmt.Errorf("%s: %w", key, err)
	}
	err := yaml.Unmarshal([]byte(text), into)
	if err == nil {
		return nil
	}
	if strings.Contains(err.Error(), "cannot unmarshal") {
		return fmt.Errorf("%s does not have the shape that Argo CD expects", key)
	}
	return fmt.Errorf("%s: %w", key, object.NewSyntaxError(err, 1))
}

// customizations returns them by "group/Kind". A key of its own replaces that part of the older single key.
func customizations(data map[string]string) (map[string]customization, error) {
	const prefix = "resource.customizations"
	all := map[string]customization{}
	if err := unmarshal(data[prefix], prefix, &all); err != nil {
		return nil, err
	}
	if all == nil {
		all = map[string]customization{}
	}
	for _, key := range object.SortedKeys(data) {
		rest, ok := strings.CutPrefix(key, prefix+".")
		topic, kind, named := strings.Cut(rest, ".")
		if !ok || !named {
			continue
		}
		if kind = strings.Replace(kind, "_", "/", 1); kind == "all" {
			kind = "*/*"
		}
		entry := all[kind]
		switch topic {
		case "ignoreDifferences":
			entry.IgnoreDifferences = data[key]
		case "knownTypeFields":
			entry.KnownTypeFields = nil
			if err := unmarshal(data[key], key, &entry.KnownTypeFields); err != nil {
				return nil, err
			}
		}
		all[kind] = entry
	}
	return all, nil
}

func (s *Settings) customize(data map[string]string) error {
	all, err := customizations(data)
	if err != nil {
		return err
	}
	s.knownTypes = map[object.GroupKind][]ignore.KnownType{}
	for _, name := range object.SortedKeys(all) {
		group, kind := object.SplitAPIVersion(name)
		for _, field := range all[name].KnownTypeFields {
			if known, ok := ignore.NewKnownType(field.Field, field.Type); ok {
				gk := object.GroupKind{Group: group, Kind: kind}
				s.knownTypes[gk] = append(s.knownTypes[gk], known)
			}
		}
		if all[name].IgnoreDifferences == "" {
			continue
		}
		var entry app.IgnoreRule
		if err := unmarshal(all[name].IgnoreDifferences, "ignoreDifferences of "+name, &entry); err != nil {
			return err
		}
		entry.Group, entry.Kind, entry.Name, entry.Namespace = group, kind, "", ""
		rule, err := ignore.Compile(entry)
		if err != nil {
			return fmt.Errorf("ignoreDifferences of %s: %w", name, err)
		}
		s.rules = append(s.rules, rule)
	}
	return nil
}

func (s Settings) labelKey() string { return cmp.Or(s.LabelKey, object.InstanceLabel) }

func (s Settings) ignoresStatus(key object.Key) bool {
	switch s.compare.IgnoreResourceStatusField {
	case "crd":
		return key.IsCRD()
	case "none", "off", "false":
		return false
	}
	return true
}

func (s Settings) knownTypesOf(gk object.GroupKind) []ignore.KnownType {
	if s.knownTypes[gk] == nil && gk == (object.GroupKind{Group: "argoproj.io", Kind: "Rollout"}) {
		podSpec, _ := ignore.NewKnownType("spec.template.spec", "core/v1/PodSpec")
		return []ignore.KnownType{podSpec}
	}
	return s.knownTypes[gk]
}

// Excluded reports whether Argo CD leaves a kind alone on a cluster, which is given by its address or as app.InCluster.
func (s Settings) Excluded(gk object.GroupKind, cluster string) bool {
	if cluster == app.InCluster {
		cluster = "https://kubernetes.default.svc"
	}
	always := []filter{
		{APIGroups: []string{"events.k8s.io", "metrics.k8s.io"}},
		{APIGroups: []string{""}, Kinds: []string{"Event"}},
		{APIGroups: []string{"coordination.k8s.io"}, Kinds: []string{"Lease"}},
	}
	onCluster := func(f filter) bool { return anyGlob(f.Clusters, cluster) }
	covers := func(f filter) bool {
		return onCluster(f) && anyGlob(f.APIGroups, gk.Group) && (len(f.Kinds) == 0 || slices.Contains(f.Kinds, "*") || slices.Contains(f.Kinds, gk.Kind))
	}
	return slices.ContainsFunc(append(always, s.exclusions...), covers) ||
		slices.ContainsFunc(s.inclusions, onCluster) && !slices.ContainsFunc(s.inclusions, covers)
}

func anyGlob(patterns []string, text string) bool {
	return len(patterns) == 0 || slices.ContainsFunc(patterns, func(pattern string) bool { return ignore.Glob(pattern, text) })
}
