package app

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"github.com/driftlens/driftlens/internal/object"
)

// Source is one source of an Application.
type Source struct {
	RepoURL        string     `json:"repoURL"`
	Path           string     `json:"path,omitempty"`
	Chart          string     `json:"chart,omitempty"`
	TargetRevision string     `json:"targetRevision,omitempty"`
	Ref            string     `json:"ref,omitempty"`
	Helm           *Helm      `json:"helm,omitempty"`
	Kustomize      *Kustomize `json:"kustomize,omitempty"`
	Directory      *Directory `json:"directory,omitempty"`
	Plugin         *Plugin    `json:"plugin,omitempty"`
}

// Helm holds a source's Helm options.
type Helm struct {
	ValueFiles              []string        `json:"valueFiles,omitempty"`
	IgnoreMissingValueFiles bool            `json:"ignoreMissingValueFiles,omitempty"`
	Values                  string          `json:"values,omitempty"`
	ValuesObject            object.Object   `json:"valuesObject,omitzero"`
	Parameters              []Parameter     `json:"parameters,omitempty"`
	FileParameters          []FileParameter `json:"fileParameters,omitempty"`
	ReleaseName             string          `json:"releaseName,omitempty"`
	Namespace               string          `json:"namespace,omitempty"`
	KubeVersion             string          `json:"kubeVersion,omitempty"`
	APIVersions             []string        `json:"apiVersions,omitempty"`
	SkipCRDs                bool            `json:"skipCrds,omitempty"`
	SkipTests               bool            `json:"skipTests,omitempty"`
	SkipSchemaValidation    bool            `json:"skipSchemaValidation,omitempty"`
	// Version and PassCredentials change no render here, but a block that has only them still chooses Helm.
	Version         string `json:"version,omitempty"`
	PassCredentials bool   `json:"passCredentials,omitempty"`
}

// Parameter is a value given as with --set, or with --set-string.
type Parameter struct {
	Name        string `json:"name"`
	Value       string `json:"value"`
	ForceString bool   `json:"forceString,omitempty"`
}

// FileParameter is a value given as with --set-file.
type FileParameter struct {
	Name string `json:"name"`
	Path string `json:"path"`
}

// Kustomize holds the edits that Argo CD makes to a kustomization.
type Kustomize struct {
	NamePrefix                string            `json:"namePrefix,omitempty"`
	NameSuffix                string            `json:"nameSuffix,omitempty"`
	Namespace                 string            `json:"namespace,omitempty"`
	Images                    []string          `json:"images,omitempty"`
	Replicas                  []object.Object   `json:"replicas,omitempty"`
	CommonLabels              map[string]string `json:"commonLabels,omitempty"`
	ForceCommonLabels         bool              `json:"forceCommonLabels,omitempty"`
	LabelWithoutSelector      bool              `json:"labelWithoutSelector,omitempty"`
	LabelIncludeTemplates     bool              `json:"labelIncludeTemplates,omitempty"`
	CommonAnnotations         map[string]string `json:"commonAnnotations,omitempty"`
	ForceCommonAnnotations    bool              `json:"forceCommonAnnotations,omitempty"`
	CommonAnnotationsEnvsubst bool              `json:"commonAnnotationsEnvsubst,omitempty"`
	Patches                   []object.Object   `json:"patches,omitempty"`
	Components                []string          `json:"components,omitempty"`
	IgnoreMissingComponents   bool              `json:"ignoreMissingComponents,omitempty"`
	KubeVersion               string            `json:"kubeVersion,omitempty"`
	APIVersions               []string          `json:"apiVersions,omitempty"`
	// Version changes no build here, but a block that has only it still chooses Kustomize.
	Version string `json:"version,omitempty"`
}

// Directory holds the options of a folder of manifests.
type Directory struct {
	Recurse bool    `json:"recurse,omitempty"`
	Include string  `json:"include,omitempty"`
	Exclude string  `json:"exclude,omitempty"`
	Jsonnet Jsonnet `json:"jsonnet,omitzero"`
}

// Jsonnet holds the arguments of Jsonnet files.
type Jsonnet struct {
	ExtVars []JsonnetVar `json:"extVars,omitempty"`
	TLAs    []JsonnetVar `json:"tlas,omitempty"`
	Libs    []string     `json:"libs,omitempty"`
}

// IsZero lets omitzero leave out a block that has only empty lists.
func (j Jsonnet) IsZero() bool { return len(j.ExtVars)+len(j.TLAs)+len(j.Libs) == 0 }

// JsonnetVar is an external variable or a top-level argument.
type JsonnetVar struct {
	Name  string `json:"name"`
	Value string `json:"value"`
	Code  bool   `json:"code,omitempty"`
}

// normalise drops empty blocks, as Argo CD does, so that they do not choose the source's type.
func (s *Source) normalise() {
	if object.Text(s.Helm) == "{}" {
		s.Helm = nil
	}
	if s.Kustomize != nil {
		// These only say how labels and annotations are added, so they count for nothing alone.
		k := *s.Kustomize
		k.ForceCommonLabels, k.LabelWithoutSelector, k.LabelIncludeTemplates = false, false, false
		k.ForceCommonAnnotations, k.CommonAnnotationsEnvsubst = false, false
		if object.Text(k) == "{}" {
			s.Kustomize = nil
		}
	}
	if object.Text(s.Directory) == "{}" {
		s.Directory = nil
	}
}

// Overridden lays a .argocd-source file over the source. Where the source comes from cannot be changed.
func (s Source) Overridden(override object.Object) (Source, error) {
	own, err := json.Marshal(s)
	if err != nil {
		return s, err
	}
	// Argo CD decodes the result over the source, so a null removes no option.
	for block := range override {
		for option, value := range override.Map(block) {
			if value == nil {
				override = override.With(nil, block, option)
			}
		}
		if override[block] == nil {
			override = override.With(nil, block)
		}
	}
	merged, err := jsonpatch.MergePatch(own, []byte(object.Text(override)))
	if err != nil {
		return s, err
	}
	var out Source
	// Argo CD reads this file itself, and takes its keys in any case.
	if err := json.Unmarshal(merged, &out); err != nil {
		return s, reworded(err)
	}
	out.RepoURL, out.Path, out.Chart, out.TargetRevision, out.Ref = s.RepoURL, s.Path, s.Chart, s.TargetRevision, s.Ref
	return out, nil
}

// ExplicitType returns "helm", "kustomize", "directory" or "plugin" where the source has such a block.
func (s Source) ExplicitType() (string, error) {
	var types []string
	for _, block := range []struct {
		name string
		set  bool
	}{{"helm", s.Helm != nil}, {"kustomize", s.Kustomize != nil}, {"directory", s.Directory != nil}, {"plugin", s.Plugin != nil}} {
		if block.set {
			types = append(types, block.name)
		}
	}
	if len(types) > 1 {
		return "", fmt.Errorf("the source has both a %s block and a %s block; Argo CD allows one", types[0], types[1])
	}
	return strings.Join(types, ""), nil
}

// Env is Argo CD's build environment.
type Env map[string]string

// BuildEnv returns the variables that Argo CD expands in a source's options.
func (a *Application) BuildEnv(s Source, instance, revision string) Env {
	return Env{
		"ARGOCD_APP_NAME":                   instance,
		"ARGOCD_APP_NAMESPACE":              a.Spec.Destination.Namespace,
		"ARGOCD_APP_PROJECT_NAME":           a.Spec.Project,
		"ARGOCD_APP_REVISION":               revision,
		"ARGOCD_APP_REVISION_SHORT":         revision[:min(7, len(revision))],
		"ARGOCD_APP_REVISION_SHORT_8":       revision[:min(8, len(revision))],
		"ARGOCD_APP_SOURCE_REPO_URL":        s.RepoURL,
		"ARGOCD_APP_SOURCE_PATH":            s.Path,
		"ARGOCD_APP_SOURCE_TARGET_REVISION": s.TargetRevision,
	}
}

// Expand replaces $NAME and ${NAME}. An unknown name becomes empty and is returned; $$ gives $.
func (e Env) Expand(text string) (expanded string, unknown []string) {
	expanded = os.Expand(text, func(name string) string {
		value, ok := e[name]
		if name == "$" {
			return "$"
		} else if !ok {
			unknown = append(unknown, name)
		}
		return value
	})
	return expanded, unknown
}

// Subst is Expand without the unknown names.
func (e Env) Subst(text string) string {
	expanded, _ := e.Expand(text)
	return expanded
}
