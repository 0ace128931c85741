package check

import (
	"fmt"

	"sigs.k8s.io/yaml"

	"github.com/driftlens/driftlens/internal/app/appset"
)

// ReadClusters reads a file that lists the clusters which ApplicationSets can select.
func ReadClusters(name string) ([]appset.Cluster, error) {
	data, err := ReadFile(name)
	if err != nil {
		return nil, err
	}
	var clusters []appset.Cluster
	// The parser's error may quote the file, and Argo CD's cluster Secrets are easily given by mistake.
	if yaml.UnmarshalStrict(data, &clusters) != nil {
		return nil, fmt.Errorf("%s is not a YAML list of clusters with name, server, labels and annotations", name)
	}
	for i, c := range clusters {
		if c.Name == "" || c.Server == "" {
			return nil, fmt.Errorf("%s: cluster %d needs a name and a server", name, i+1)
		}
	}
	// An empty list says that there are none, and nil that they are not known.
	return append([]appset.Cluster{}, clusters...), nil
}
