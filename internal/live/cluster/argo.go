package cluster

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"sync"

	"github.com/driftlens/driftlens/internal/live"
	"github.com/driftlens/driftlens/internal/object"
)

// readArgo adds Argo CD's settings and version. The hints are namespaces that it may run in, the likeliest first.
// They may be forbidden or absent. An outage is an error, as other settings would give another result.
func (r *Reader) readArgo(ctx context.Context, c *catalogue, hints []string, contents *live.Contents) error {
	kind := object.GroupKind{Kind: "ConfigMap"}
	configMaps, err := c.find(kind, "v1")
	var config object.Object
	if err == nil {
		config, err = r.findArgoConfig(ctx, configMaps, append(hints, "argocd", "openshift-gitops", r.namespace))
	}
	if passing(err) {
		return err
	} else if err != nil {
		contents.NotRead = append(contents.NotRead, live.Gap{Kind: kind, Reason: "argocd-cm, Argo CD's settings: " + reason(err)})
	}
	if config == nil {
		return nil
	}
	namespace := config.Namespace()
	contents.ArgoNamespace, contents.Objects = namespace, append(contents.Objects, config)
	var wg sync.WaitGroup
	var params object.Object
	var paramsErr error
	wg.Go(func() { params, paramsErr = r.named(ctx, configMaps, namespace, "argocd-cmd-params-cm") })
	contents.ArgoVersion, err = r.argoVersion(ctx, c, namespace)
	if wg.Wait(); passing(paramsErr) {
		return paramsErr
	} else if params != nil {
		contents.Objects = append(contents.Objects, params)
	}
	return err
}

func (r *Reader) findArgoConfig(ctx context.Context, res resource, hints []string) (object.Object, error) {
	var unique []string
	for _, hint := range hints {
		if nameable(hint) && !slices.Contains(unique, hint) {
			unique = append(unique, hint)
		}
	}
	found, err := r.list(ctx, res, "", byName("argocd-cm"))
	if err == nil && len(found) == 0 {
		found, err = r.list(ctx, res, "", filter{selectors: url.Values{"labelSelector": {"app.kubernetes.io/name=argocd-cm"}}})
	}
	if statusCode(err) == http.StatusForbidden {
		for _, namespace := range unique {
			if config, err := r.named(ctx, res, namespace, "argocd-cm"); config != nil || passing(err) {
				return config, err
			}
		}
	}
	if len(found) == 0 {
		return nil, err
	}
	for _, namespace := range unique {
		if i := slices.IndexFunc(found, func(o object.Object) bool { return o.Namespace() == namespace }); i >= 0 {
			return found[i], nil
		}
	}
	return found[0], nil
}

// argoVersion returns "" where the workloads may not be read, or their images have no version.
func (r *Reader) argoVersion(ctx context.Context, c *catalogue, namespace string) (string, error) {
	for _, kind := range []string{"Deployment", "StatefulSet"} {
		res, err := c.find(object.GroupKind{Group: "apps", Kind: kind}, "v1")
		if err != nil {
			continue
		}
		workloads, err := r.list(ctx, res, namespace, filter{})
		if passing(err) {
			return "", err
		}
		for _, workload := range workloads {
			if version := live.ArgoVersionOf(workload); version != "" {
				return version, nil
			}
		}
	}
	return "", nil
}

// readApplications adds the live Applications, and returns for each app what Argo CD says that it manages.
func (r *Reader) readApplications(ctx context.Context, c *catalogue, apps []live.AppWant, contents *live.Contents) [][]live.Ref {
	managed := make([][]live.Ref, len(apps))
	kind := live.AppWant{}.Key().GroupKind()
	res, err := c.find(kind, "v1alpha1")
	if err != nil {
		if !errors.Is(err, errNotServed) {
			contents.NotRead = append(contents.NotRead, live.Gap{Kind: kind, Reason: reason(err)})
		}
		return managed
	}
	keys, q := make([]object.Key, len(apps)), &query{res: res, namespaces: map[string]bool{}}
	for i, app := range apps {
		app.Namespace = cmp.Or(app.Namespace, contents.ArgoNamespace, "argocd")
		keys[i], q.namespaces[app.Namespace] = app.Key(), true
	}
	result := r.run(ctx, q)
	contents.NotRead = append(contents.NotRead, result.gaps(kind)...)
	found := live.New(live.Contents{Objects: result.objects, Scopes: result.scopes})
	for i, key := range keys {
		if application := found.Get(key); application != nil {
			contents.Objects, managed[i] = append(contents.Objects, application), live.Resources(application)
		} else if found.Covers(key) {
			contents.Keys = append(contents.Keys, key)
		}
	}
	return managed
}
