package check

import (
	"fmt"

	yamlv3 "go.yaml.in/yaml/v3"
	"sigs.k8s.io/yaml"

	"github.com/driftlens/driftlens/internal/app/appset"
	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/yamlpos"
)

// ReadClusters reads a file that lists the clusters which ApplicationSets can select, in one or several documents.
func ReadClusters(name string) ([]appset.Cluster, error) {
	data, err := ReadFile(name)
	if err != nil {
		return nil, err
	}
	if err := object.CheckAliases(data); err != nil {
		return nil, object.InFile(name, err)
	}
	// An empty list says that there are none, and nil that they are not known.
	clusters := []appset.Cluster{}
	for _, doc := range object.Documents(yamlpos.Text(data)) {
		listed, err := yaml.YAMLToJSON(doc.Text)
		if err == nil {
			// A forgotten dash repeats a key. Unlike a strict reading, this lets a key replace one from an anchor.
			err = yamlv3.Unmarshal(doc.Text, new(any))
		}
		if err != nil {
			return nil, object.InFile(name, object.NewSyntaxError(err, doc.Line))
		}
		var more []appset.Cluster
		// The decoder's error may quote the file, and Argo CD's cluster Secrets are easily given by mistake.
		if yaml.UnmarshalStrict(listed, &more) != nil {
			return nil, fmt.Errorf("%s is not a YAML list of clusters with name, server, labels and annotations", name)
		}
		clusters = append(clusters, more...)
	}
	for i, c := range clusters {
		if c.Name == "" || c.Server == "" {
			return nil, fmt.Errorf("%s: cluster %d needs a name and a server", name, i+1)
		}
	}
	return clusters, nil
}
