package argocd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"

	"sigs.k8s.io/yaml"

	"github.com/driftlens/driftlens/internal/live"
	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/outage"
)

// Info reads Argo CD's version and settings, and the cluster's version if the token may see it.
func (r *reader) Info(ctx context.Context) (*live.State, error) {
	contents, err := r.info(ctx)
	if err != nil {
		return nil, err
	}
	return live.New(contents), nil
}

func (r *reader) info(ctx context.Context) (live.Contents, error) {
	var version, settings, clusters object.Object
	var versionErr, settingsErr, clustersErr error
	var wg sync.WaitGroup
	wg.Go(func() { version, versionErr = r.get(ctx, "/api/version", nil) })
	wg.Go(func() { settings, settingsErr = r.get(ctx, "/api/v1/settings", nil) })
	wg.Go(func() { clusters, clustersErr = r.get(ctx, "/api/v1/clusters", nil) })
	wg.Wait()
	var c live.Contents
	if _, replied := errors.AsType[*apiError](versionErr); ctx.Err() != nil || versionErr != nil && !replied {
		return c, r.unreadable(ctx, versionErr)
	}
	// Only the list of clusters insists on a valid token.
	if answered(clustersErr, http.StatusUnauthorized) {
		return c, r.unreadable(ctx, clustersErr)
	}
	// Each may be refused. But to go on after an outage would render and compare with other settings than usual.
	for _, err := range []error{versionErr, settingsErr, clustersErr} {
		if err != nil && outage.In(err.Error()) {
			return c, r.unreadable(ctx, err)
		}
	}
	c.ArgoVersion, _, _ = strings.Cut(version.Str("Version"), "+")
	c.ArgoNamespace = settings.Str("controllerNamespace")
	if settingsErr == nil {
		c.Objects = append(c.Objects, configMap(settings))
	} else {
		c.NotRead = append(c.NotRead, live.Gap{Kind: object.GroupKind{Kind: "ConfigMap"}, Reason: "argocd-cm, Argo CD's settings: " + settingsErr.Error()})
	}
	// With several clusters there is no telling which one the apps go to.
	if items := clusters.Maps("items"); len(items) == 1 {
		c.KubeVersion, c.APIVersions = items[0].Str("info", "serverVersion"), items[0].Strings("info", "apiVersions")
	}
	return c, nil
}

func (r *reader) unreadable(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return fmt.Errorf("cannot read Argo CD at %s: %w", r.server, err)
}

// configMap puts the settings that the API shows back into the form of argocd-cm, so that all sources look alike.
func configMap(settings object.Object) object.Object {
	data := map[string]any{}
	set := func(key, value string) {
		if value != "" {
			data[key] = value
		}
	}
	set("application.instanceLabelKey", settings.Str("appLabelKey"))
	set("application.resourceTrackingMethod", settings.Str("trackingMethod"))
	set("installationID", settings.Str("installationID"))
	set("kustomize.buildOptions", cmp.Or(settings.Str("kustomizeOptions", "BuildOptions"), settings.Str("kustomizeOptions", "buildOptions")))
	for kind := range settings.Map("resourceOverrides") {
		override, suffix := settings.Map("resourceOverrides", kind), strings.ReplaceAll(kind, "/", "_")
		if kind == "*/*" {
			suffix = "all"
		}
		if rules := override.Str("ignoreDifferences"); ignoresAnything(rules) {
			set("resource.customizations.ignoreDifferences."+suffix, rules)
		}
		if fields := override.List("knownTypeFields"); len(fields) > 0 {
			set("resource.customizations.knownTypeFields."+suffix, object.YAML(fields))
		}
	}
	return object.Object{"apiVersion": "v1", "kind": "ConfigMap", "data": data,
		"metadata": map[string]any{"name": "argocd-cm", "namespace": cmp.Or(settings.Str("controllerNamespace"), "argocd")}}
}

// ignoresAnything tells real rules from the empty lists that the API prints for a kind that only has a health check.
func ignoresAnything(rules string) bool {
	var lists map[string][]string
	if yaml.Unmarshal([]byte(rules), &lists) != nil {
		return true
	}
	for _, list := range lists {
		if len(list) > 0 {
			return true
		}
	}
	return false
}
