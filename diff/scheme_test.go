package diff_test

import (
	"testing"

	// The binary links these, and loading them adds the CRD type to client-go's global scheme.
	_ "helm.sh/helm/v3/pkg/chartutil"
	_ "helm.sh/helm/v3/pkg/engine"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/client-go/kubernetes/scheme"
)

func TestCRDsStayUntypedBesideHelm(t *testing.T) {
	if !scheme.Scheme.Recognizes(extv1.SchemeGroupVersion.WithKind("CustomResourceDefinition")) {
		t.Fatal("Helm no longer registers the CRD type, so the disguise in engine.go can go")
	}
	for _, mode := range modes[:2] {
		a, target := newApp(t, mode.application), sample("CRD", "spec/names/shortNames = []", "spec/preserveUnknownFields = false")
		c := a.Compare(target, mustSync(t, a, target, nil))
		equal(t, mode.name, paths(c.Changes), "spec.names.shortNames spec.preserveUnknownFields")
	}
}
