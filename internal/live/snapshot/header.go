package snapshot

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/driftlens/driftlens/internal/live"
	"github.com/driftlens/driftlens/internal/object"
)

const formatVersion = 1

// header is a snapshot's `driftlens:` block. Kinds are spelled Kind.group.
type header struct {
	FormatVersion int      `json:"formatVersion" yaml:"formatVersion"`
	KubeVersion   string   `json:"kubeVersion,omitempty" yaml:"kubeVersion,omitempty"`
	APIVersions   []string `json:"apiVersions,omitempty" yaml:"apiVersions,omitempty"`
	ArgoVersion   string   `json:"argoVersion,omitempty" yaml:"argoVersion,omitempty"`
	ArgoNamespace string   `json:"argoNamespace,omitempty" yaml:"argoNamespace,omitempty"`
	ClusterScoped []string `json:"clusterScoped,omitempty" yaml:"clusterScoped,omitempty"`
	Covers        []entry  `json:"covers,omitempty" yaml:"covers,omitempty"`
	NotRead       []entry  `json:"notRead,omitempty" yaml:"notRead,omitempty"`
}

type entry struct {
	Kind      string `json:"kind" yaml:"kind"`
	Namespace string `json:"namespace,omitempty" yaml:"namespace,omitempty"`
	Name      string `json:"name,omitempty" yaml:"name,omitempty"`
	Reason    string `json:"reason,omitempty" yaml:"reason,omitempty"`
}

func newHeader(c live.Contents) header {
	h := header{
		FormatVersion: formatVersion, KubeVersion: c.KubeVersion, APIVersions: c.APIVersions,
		ArgoVersion: c.ArgoVersion, ArgoNamespace: c.ArgoNamespace,
	}
	for _, kind := range c.ClusterKinds {
		if !kind.ClusterScoped() {
			h.ClusterScoped = append(h.ClusterScoped, kind.String())
		}
	}
	for _, scope := range c.Scopes {
		h.Covers = append(h.Covers, entry{Kind: scope.Kind.String(), Namespace: scope.Namespace})
	}
	for _, key := range c.Keys {
		h.Covers = append(h.Covers, entry{Kind: key.GroupKind().String(), Namespace: key.Namespace, Name: key.Name})
	}
	for _, gap := range c.NotRead {
		h.NotRead = append(h.NotRead, entry{Kind: gap.Kind.String(), Namespace: gap.Namespace, Reason: gap.Reason})
	}
	return h
}

func parseHeader(block any) (header, error) {
	var h header
	fields, _ := block.(map[string]any)
	switch version, _ := object.Object(fields).Int("formatVersion"); {
	case version > formatVersion:
		return h, fmt.Errorf("the snapshot has format version %d, and this driftlens reads up to %d; upgrade driftlens", version, formatVersion)
	case version < 1:
		return h, errors.New("the driftlens block has no valid formatVersion")
	}
	if json.Unmarshal([]byte(object.Text(fields)), &h) != nil {
		return h, errors.New("the driftlens block has a field of the wrong type")
	}
	return h, nil
}

func (h header) addTo(c *live.Contents) {
	c.KubeVersion = cmp.Or(h.KubeVersion, c.KubeVersion)
	c.ArgoVersion = cmp.Or(h.ArgoVersion, c.ArgoVersion)
	c.ArgoNamespace = cmp.Or(h.ArgoNamespace, c.ArgoNamespace)
	c.APIVersions = append(c.APIVersions, h.APIVersions...)
	for _, kind := range h.ClusterScoped {
		c.ClusterKinds = append(c.ClusterKinds, parseKind(kind))
	}
	for _, e := range h.Covers {
		if kind := parseKind(e.Kind); e.Name == "" {
			c.Scopes = append(c.Scopes, live.Scope{Kind: kind, Namespace: e.Namespace})
		} else {
			c.Keys = append(c.Keys, object.Key{Group: kind.Group, Kind: kind.Kind, Namespace: e.Namespace, Name: e.Name})
		}
	}
	for _, e := range h.NotRead {
		c.NotRead = append(c.NotRead, live.Gap{Kind: parseKind(e.Kind), Namespace: e.Namespace, Reason: e.Reason})
	}
}

func parseKind(text string) object.GroupKind {
	kind, group, _ := strings.Cut(text, ".")
	return object.GroupKind{Group: group, Kind: kind}
}
