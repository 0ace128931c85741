package live

import (
	"regexp"

	"github.com/driftlens/driftlens/internal/object"
)

var (
	argoComponent = regexp.MustCompile(`argo-?cd-(server|repo-server|application-controller)$`)
	argoImage     = regexp.MustCompile(`/argo-?cd[^/:@]*:v?(\d+\.\d+\.\d+)`)
)

// ArgoConfig returns argocd-cm, or nil. It finds one that a chart has renamed by its label.
func (s *State) ArgoConfig() object.Object {
	if s == nil {
		return nil
	}
	var found object.Object
	for _, cm := range s.byScope[Scope{object.GroupKind{Kind: "ConfigMap"}, s.ArgoNamespace}] {
		switch {
		case cm.Name() == "argocd-cm" && (found.Name() != "argocd-cm" || cm.Namespace() == "argocd"):
			found = cm
		case cm.Label("app.kubernetes.io/name") == "argocd-cm" && found == nil:
			found = cm
		}
	}
	return found
}

// findArgo fills in what the reader did not know about Argo CD from the objects.
func (s *State) findArgo() {
	if s.ArgoNamespace == "" {
		s.ArgoNamespace = s.ArgoConfig().Namespace()
	}
	for _, kind := range []string{"Deployment", "StatefulSet"} {
		for _, workload := range s.byScope[Scope{object.GroupKind{Group: "apps", Kind: kind}, s.ArgoNamespace}] {
			if s.ArgoVersion != "" {
				return
			}
			if s.ArgoVersion = ArgoVersionOf(workload); s.ArgoVersion != "" {
				s.ArgoNamespace = workload.Namespace()
			}
		}
	}
}

// ArgoVersionOf returns the version that one of Argo CD's own workloads runs, or "".
func ArgoVersionOf(workload object.Object) string {
	if !argoComponent.MatchString(workload.Name()) && !argoComponent.MatchString(workload.Label("app.kubernetes.io/name")) {
		return ""
	}
	for _, container := range workload.Maps("spec", "template", "spec", "containers") {
		if match := argoImage.FindStringSubmatch("/" + container.Str("image")); match != nil {
			return "v" + match[1]
		}
	}
	return ""
}

// Resources returns what a live Application says that it manages, which includes what is waiting to be pruned.
func Resources(application object.Object) []Ref {
	var out []Ref
	for _, r := range application.Maps("status", "resources") {
		if r.Kind() != "" && r.Str("name") != "" {
			out = append(out, Ref{object.Key{Group: r.Str("group"), Kind: r.Kind(), Namespace: r.Str("namespace"), Name: r.Str("name")}, r.Str("version")})
		}
	}
	return out
}
