package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/driftlens/driftlens/internal/object"
)

// DryRun returns what the server would store if Argo CD applied the target server-side. Nothing is stored.
// Where the server refuses, the error wraps its *StatusError; a kind that it does not serve is NotFound.
func (r *Reader) DryRun(ctx context.Context, target object.Object) (object.Object, error) {
	key := target.Key()
	result, err := r.dryRun(ctx, target)
	switch {
	case err == nil:
		return result, nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case statusCode(err) != 0:
		return nil, fmt.Errorf("dry run of %s: %w", key, err)
	}
	return nil, fmt.Errorf("dry run of %s: %s", key, reason(err))
}

func (r *Reader) dryRun(ctx context.Context, target object.Object) (object.Object, error) {
	key := target.Key()
	if key.IsSecret() {
		return nil, errors.New("no Secret is sent, as the reply would show its data to anyone who may patch it")
	}
	if !nameable(key.Name) || key.Namespace != "" && !nameable(key.Namespace) {
		return nil, errors.New("it has no valid name and namespace")
	}
	res, err := r.resourceOf(ctx, target)
	if err != nil {
		return nil, err
	}
	if !res.namespaced {
		target = target.With(nil, "metadata", "namespace")
	} else if key.Namespace == "" {
		return nil, errors.New("it has no namespace")
	}
	body, err := json.Marshal(target)
	if err != nil {
		return nil, err
	}
	query := url.Values{"dryRun": {"All"}, "fieldManager": {"argocd-controller"}, "force": {"true"}}
	return r.request(ctx, http.MethodPatch, res.path(key.Namespace, key.Name), query, body)
}

// resourceOf asks the object's own API version what it serves, which is one small request.
func (r *Reader) resourceOf(ctx context.Context, target object.Object) (resource, error) {
	group, version := target.GroupVersion()
	if !nameable(version) || group != "" && !nameable(group) {
		return resource{}, errors.New("it has no valid apiVersion")
	}
	res := resource{kind: target.Key().GroupKind(), version: version}
	list, err := r.get(ctx, strings.TrimSuffix(res.path("", ""), "/"), nil)
	if err != nil && statusCode(err) != http.StatusNotFound {
		return res, err
	}
	for _, served := range list.Maps("resources") {
		if served.Kind() == res.kind.Kind && nameable(served.Str("name")) {
			res.plural, res.namespaced = served.Str("name"), served.Bool("namespaced")
			return res, nil
		}
	}
	notServed := bareStatus(http.StatusNotFound)
	notServed.ErrStatus.Message = fmt.Sprintf("the cluster does not serve %s at %s", res.kind.Kind, res.apiVersion())
	return res, notServed
}
