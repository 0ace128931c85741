package appset

import (
	"cmp"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/driftlens/driftlens/internal/app"
	"github.com/driftlens/driftlens/internal/object"
)

const (
	localServer = "https://kubernetes.default.svc"
	// secretType is a label that every cluster's Secret has.
	secretType = "argocd.argoproj.io/secret-type"
)

func (e *expander) clusters(spec object.Object, at object.Path) ([]params, error) {
	selector, err := clusterSelector(spec.Map("selector"))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", at.Child("selector"), err)
	}
	switch {
	case e.in.ClustersKnown:
	case selector.Empty():
		e.note(at, "no clusters are configured, so it gives only in-cluster")
	default:
		e.note(at, "no clusters are configured, so its selector matches none")
	}
	sets := e.selectClusters(selector)
	for _, p := range sets {
		if err := e.addValues(p, spec, at); err != nil {
			return nil, err
		}
	}
	if spec.Bool("flatList") {
		return []params{{"clusters": sets}}, nil
	}
	return sets, nil
}

func clusterSelector(spec object.Object) (labels.Selector, error) {
	given, err := decodeSelector(spec)
	if err != nil {
		return nil, err
	}
	return metav1.LabelSelectorAsSelector(given)
}

// selectClusters lists clusters by name. Argo CD's own comes last if it has no Secret, and then no selector takes it.
func (e *expander) selectClusters(selector labels.Selector) []params {
	var sets []params
	addLocal := selector.Empty()
	for _, cluster := range slices.SortedFunc(slices.Values(e.in.Clusters), func(a, b Cluster) int { return cmp.Compare(a.Name, b.Name) }) {
		if cluster.Name == app.InCluster {
			cluster.Server = cmp.Or(cluster.Server, localServer)
		}
		addLocal = addLocal && cluster.Server != localServer
		all := labels.Merge(cluster.Labels, labels.Set{secretType: "cluster"})
		if !selector.Matches(all) {
			continue
		}
		p, metadata := clusterParams(cluster.Name, cluster.Server), map[string]any{"labels": map[string]string(all)}
		if len(cluster.Annotations) > 0 {
			metadata["annotations"] = map[string]string(labels.Merge(cluster.Annotations, nil))
		}
		if e.engine.goTemplate {
			p["metadata"] = metadata
		} else {
			flatten(p, "metadata.", metadata)
		}
		sets = append(sets, p)
	}
	if addLocal {
		sets = append(sets, clusterParams(app.InCluster, localServer))
	}
	return sets
}

func clusterParams(name, server string) params {
	return params{"name": name, "nameNormalized": normalize(name), "server": server, "project": ""}
}
