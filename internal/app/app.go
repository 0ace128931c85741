// Package app declares the parts of an Argo CD Application that a check reads.
package app

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	kjson "sigs.k8s.io/json"

	"github.com/driftlens/driftlens/internal/object"
)

const (
	group = "argoproj.io"
	// SyncOptions is the annotation that holds an object's own sync options.
	SyncOptions = "argocd.argoproj.io/sync-options"
	// CompareOptions is the annotation that holds an Application's or an object's compare options.
	CompareOptions = "argocd.argoproj.io/compare-options"
)

// Application is an Argo CD Application.
type Application struct {
	Name        string            `json:"name"`
	Namespace   string            `json:"namespace,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
	Finalizers  []string          `json:"finalizers,omitempty"`
	Spec        Spec              `json:"spec"`
	Origin      Origin            `json:"origin"`
}

// Origin says where an Application is written.
type Origin struct {
	// File is relative to the repository's root. It is empty where the Application comes from elsewhere.
	File string `json:"file,omitempty"`
	// Line is where its document starts.
	Line int `json:"line,omitempty"`
	// Root leads from the document to the Application: empty for a plain one, spec.template in an ApplicationSet.
	Root object.Path `json:"root,omitempty"`
	// Generated is set where the text in File is a template of the Application and not the Application itself.
	Generated bool `json:"generated,omitempty"`
}

// Spec is an Application's spec.
type Spec struct {
	Project           string       `json:"project,omitempty"`
	Destination       Destination  `json:"destination"`
	Source            *Source      `json:"source,omitempty"`
	Sources           []Source     `json:"sources,omitempty"`
	SyncPolicy        SyncPolicy   `json:"syncPolicy"`
	IgnoreDifferences []IgnoreRule `json:"ignoreDifferences,omitempty"`
}

// Destination is the cluster and namespace of an Application.
type Destination struct {
	Server    string `json:"server,omitempty"`
	Name      string `json:"name,omitempty"`
	Namespace string `json:"namespace,omitempty"`
}

// InCluster is the name of the cluster that Argo CD runs in.
const InCluster = "in-cluster"

// Cluster returns the destination's name or address, and InCluster for either spelling of that one.
func (d Destination) Cluster() string {
	cluster := cmp.Or(d.Name, strings.TrimRight(d.Server, "/"), InCluster)
	if cluster == "https://kubernetes.default.svc" {
		return InCluster
	}
	return cluster
}

// SyncPolicy says when and how Argo CD syncs.
type SyncPolicy struct {
	Automated   *Automated `json:"automated,omitempty"`
	SyncOptions []string   `json:"syncOptions,omitempty"`
}

// Automated is an automated sync policy.
type Automated struct {
	Enabled  *bool `json:"enabled,omitempty"`
	Prune    bool  `json:"prune,omitempty"`
	SelfHeal bool  `json:"selfHeal,omitempty"`
}

// IgnoreRule is one entry of ignoreDifferences.
type IgnoreRule struct {
	Group                 string   `json:"group,omitempty"`
	Kind                  string   `json:"kind"`
	Name                  string   `json:"name,omitempty"`
	Namespace             string   `json:"namespace,omitempty"`
	JSONPointers          []string `json:"jsonPointers,omitempty"`
	JQPathExpressions     []string `json:"jqPathExpressions,omitempty"`
	ManagedFieldsManagers []string `json:"managedFieldsManagers,omitempty"`
}

// IsApplication reports whether the object is an Argo CD Application.
func IsApplication(o object.Object) bool { return o.Key().Is(group, "Application") }

// IsSet reports whether the object is an ApplicationSet.
func IsSet(o object.Object) bool { return o.Key().Is(group, "ApplicationSet") }

// FromObject reads an Application.
func FromObject(o object.Object) (Application, error) {
	var raw struct {
		Metadata struct {
			Annotations map[string]string `json:"annotations"`
			Finalizers  []string          `json:"finalizers"`
		} `json:"metadata"`
		Spec Spec `json:"spec"`
	}
	err := decode(o, &raw)
	// A hydrator renders its dry source and commits the result, which is then what is synced.
	if dry := o.Map("spec", "sourceHydrator", "drySource"); dry != nil && err == nil {
		raw.Spec.Source, raw.Spec.Sources = &Source{}, nil
		err = decode(dry, raw.Spec.Source)
	}
	// Argo CD leaves the entries of sources as they are, so there an empty block does choose the type.
	if raw.Spec.Source != nil {
		raw.Spec.Source.normalise()
	}
	return Application{
		Name: o.Name(), Namespace: o.Namespace(), Spec: raw.Spec,
		Annotations: raw.Metadata.Annotations, Finalizers: raw.Metadata.Finalizers,
	}, err
}

// decode minds the case of keys, as the API server does: valuefiles is no valueFiles, and never reaches Argo CD.
func decode(value, into any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return reworded(kjson.UnmarshalCaseSensitivePreserveInts(data, into))
}

// reworded puts a value of the wrong type in the terms of YAML.
func reworded(err error) error {
	wrong, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok {
		return err
	}
	got, _, _ := strings.Cut(wrong.Value, " ")
	if nested := map[string]string{"object": "map", "array": "list"}[got]; nested != "" {
		got = nested
	} else if wrong.Type.Kind() == reflect.String {
		return fmt.Errorf("%s must be a string, but YAML reads it as a %s; put it in quotes", wrong.Field, got)
	}
	return fmt.Errorf("%s cannot be a YAML %s", wrong.Field, got)
}

// AllSources returns the sources in order; sources beats source.
func (a *Application) AllSources() []Source {
	if len(a.Spec.Sources) > 0 || a.Spec.Source == nil {
		return a.Spec.Sources
	}
	return []Source{*a.Spec.Source}
}

// SourcePath returns the path of the i-th source in the Application.
func (a *Application) SourcePath(i int) object.Path {
	if len(a.Spec.Sources) > 0 {
		return object.Field("spec", "sources").Index(i)
	}
	return object.Field("spec", "source")
}

// InstanceName is the name by which Argo CD tracks the Application's objects.
func (a *Application) InstanceName(argoNamespace string) string {
	if a.Namespace == "" || argoNamespace == "" || a.Namespace == argoNamespace {
		return a.Name
	}
	return a.Namespace + "_" + a.Name
}

// SyncOption reports whether the Application, or the object if there is one, has an option such as "Replace=true".
func (a *Application) SyncOption(o object.Object, option string) bool {
	if name, ok := strings.CutSuffix(option, "=true"); ok && o.Option(SyncOptions, name+"=false") {
		return false
	}
	return o.Option(SyncOptions, option) || slices.Contains(a.Spec.SyncPolicy.SyncOptions, option)
}

// CompareOption reports whether the Application has a compare option such as "ServerSideDiff=true".
func (a *Application) CompareOption(option string) bool {
	return slices.ContainsFunc(strings.Split(a.Annotations[CompareOptions], ","),
		func(item string) bool { return strings.TrimSpace(item) == option })
}

// autoSyncs reports whether Argo CD syncs the Application by itself.
func (a *Application) autoSyncs() bool {
	automated := a.Spec.SyncPolicy.Automated
	return automated != nil && (automated.Enabled == nil || *automated.Enabled)
}

// AutoPrunes reports whether an automated sync deletes objects that left the render.
func (a *Application) AutoPrunes() bool { return a.autoSyncs() && a.Spec.SyncPolicy.Automated.Prune }

// SelfHeals reports whether Argo CD syncs again when the cluster drifts.
func (a *Application) SelfHeals() bool { return a.autoSyncs() && a.Spec.SyncPolicy.Automated.SelfHeal }

// Cascades reports whether deleting the Application deletes its objects.
func (a *Application) Cascades() bool {
	return slices.ContainsFunc(a.Finalizers, func(name string) bool {
		return strings.HasPrefix(name, "resources-finalizer.argocd.argoproj.io")
	})
}
