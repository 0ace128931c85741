package cluster

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"

	"github.com/driftlens/driftlens/internal/live"
	"github.com/driftlens/driftlens/internal/object"
)

// resource is a kind at one API version.
type resource struct {
	kind            object.GroupKind
	version, plural string
	namespaced      bool
}

func (res resource) apiVersion() string {
	return schema.GroupVersion{Group: res.kind.Group, Version: res.version}.String()
}

// path returns the escaped path of a collection, or of one object in it.
func (res resource) path(namespace, name string) string {
	path := "/apis/" + res.apiVersion()
	if res.kind.Group == "" {
		path = "/api/" + res.version
	}
	if res.namespaced && namespace != "" {
		path += "/namespaces/" + url.PathEscape(namespace)
	}
	return strings.TrimSuffix(path+"/"+res.plural+"/"+url.PathEscape(name), "/")
}

// nameable reports whether a name can be a segment of a path. No object has a name that cannot.
func nameable(name string) bool {
	return name != "" && name != "." && name != ".." && !strings.ContainsAny(name, "/%")
}

// catalogue is what a cluster serves.
type catalogue struct {
	kubeVersion string
	// resources holds each kind's versions, the preferred one first.
	resources   map[object.GroupKind][]resource
	apiVersions []string
	// failed holds the versions of each group that exist and did not say what they serve.
	failed map[string][]string
}

var errNotServed = errors.New("the cluster does not serve this kind")

// find returns a kind at the given version if that is served, and else at its preferred one.
func (c *catalogue) find(kind object.GroupKind, version string) (resource, error) {
	served, failed := c.resources[kind], c.failed[kind.Group]
	if i := slices.IndexFunc(served, func(res resource) bool { return res.version == version }); i >= 0 {
		return served[i], nil
	}
	switch {
	case slices.Contains(failed, version) || len(served) == 0 && len(failed) > 0:
		return resource{}, errors.New("its API group is registered but does not answer")
	case len(served) == 0:
		return resource{}, errNotServed
	}
	return served[0], nil
}

// crdName returns the name of a custom kind's definition, or "".
func (c *catalogue) crdName(kind object.GroupKind) string {
	if served := c.resources[kind]; len(served) > 0 && !kind.BuiltIn() {
		return served[0].plural + "." + kind.Group
	}
	return ""
}

func (r *Reader) discover(ctx context.Context) (*catalogue, error) {
	if r.ahead != nil && r.ahead.served.Load() != nil {
		return r.ahead.served.Load(), nil
	}
	c := &catalogue{resources: map[object.GroupKind][]resource{}, failed: map[string][]string{}}
	first, cancel := context.WithTimeout(context.WithValue(ctx, ownDeadline{}, true), r.firstTimeout)
	defer cancel()
	version, err := r.get(first, "/version", nil)
	if err == nil {
		c.kubeVersion = version.Str("gitVersion")
		err = r.retry(ctx, func() error {
			ctx, cancel := context.WithTimeout(ctx, r.requestTimeout)
			defer cancel()
			return c.load(ctx, r.discovery)
		})
	}
	if err != nil {
		return nil, r.unreadable(ctx, err)
	}
	if r.ahead != nil && len(c.failed) == 0 {
		r.ahead.served.Store(c)
	}
	return c, nil
}

func (r *Reader) unreadable(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return fmt.Errorf("cannot read the cluster at %s: %w", r.Server(), failure(err))
}

func (c *catalogue) load(ctx context.Context, client *discovery.DiscoveryClient) error {
	groups, lists, err := client.ServerGroupsAndResourcesWithContext(ctx)
	failed, partial := discovery.GroupDiscoveryFailedErrorGroups(err)
	if err != nil && !partial {
		if code := statusCode(err); code != 0 {
			return bareStatus(code)
		}
		return err
	}
	byVersion := map[string]*metav1.APIResourceList{}
	for _, list := range lists {
		byVersion[list.GroupVersion] = list
	}
	// The client takes some refusals for an empty list, which would make every kind look absent.
	if byVersion["v1"] == nil || len(groups) < 2 {
		return errors.New("it does not list its APIs")
	}
	for gv := range failed {
		c.failed[gv.Group] = append(c.failed[gv.Group], gv.Version)
		c.apiVersions = append(c.apiVersions, gv.String())
	}
	for _, group := range groups {
		for _, v := range group.Versions {
			if list := byVersion[v.GroupVersion]; list != nil {
				c.add(group, v, list.APIResources)
			}
		}
	}
	return nil
}

func (c *catalogue) add(group *metav1.APIGroup, v metav1.GroupVersionForDiscovery, resources []metav1.APIResource) {
	c.apiVersions = append(c.apiVersions, v.GroupVersion)
	for _, served := range resources {
		if strings.Contains(served.Name, "/") {
			continue
		}
		c.apiVersions = append(c.apiVersions, v.GroupVersion+"/"+served.Kind)
		res := resource{object.GroupKind{Group: group.Name, Kind: served.Kind}, v.Version, served.Name, served.Namespaced}
		at := len(c.resources[res.kind])
		if v.Version == group.PreferredVersion.Version {
			at = 0
		}
		c.resources[res.kind] = slices.Insert(c.resources[res.kind], at, res)
	}
}

func (c *catalogue) contents() live.Contents {
	contents := live.Contents{KubeVersion: c.kubeVersion, APIVersions: c.apiVersions, SecretsKnown: true}
	for kind, served := range c.resources {
		if !served[0].namespaced {
			contents.ClusterKinds = append(contents.ClusterKinds, kind)
		}
	}
	return contents
}
