package cluster

import (
	"context"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/fields"

	"github.com/driftlens/driftlens/internal/object"
)

const helmRelease = "helm.sh/release.v1"

// list returns a whole collection or an error, never a part of one.
func (r *Reader) list(ctx context.Context, res resource, namespace string, selectors url.Values) ([]object.Object, error) {
	query := url.Values{"limit": {strconv.Itoa(r.pageSize)}}
	if res.kind == (object.GroupKind{Kind: "Secret"}) {
		query.Set("fieldSelector", "type!="+helmRelease)
	}
	maps.Copy(query, selectors)
	objects, err := r.pages(ctx, res, namespace, query)
	if statusCode(err) == http.StatusGone {
		// The server no longer has the revision that the list began at. One page cannot expire.
		query.Del("limit")
		query.Del("continue")
		return r.pages(ctx, res, namespace, query)
	}
	return objects, err
}

func (r *Reader) pages(ctx context.Context, res resource, namespace string, query url.Values) ([]object.Object, error) {
	var out []object.Object
	for {
		page, err := r.get(ctx, res.path(namespace, ""), query)
		if err != nil {
			return nil, err
		}
		next := page.Str("metadata", "continue")
		if _, ok := page["items"]; !ok && !strings.HasSuffix(page.Kind(), "List") || next != "" && next == query.Get("continue") {
			return nil, errNotJSON
		}
		for _, item := range page.Maps("items") {
			if item.Name() != "" && (res.kind.Kind != "Secret" || item.Str("type") != helmRelease) {
				// The items of a built-in list do not say what they are.
				item["apiVersion"], item["kind"] = res.apiVersion(), res.kind.Kind
				out = append(out, item)
			}
		}
		if next == "" {
			return out, nil
		}
		query.Set("continue", next)
	}
}

// named returns one object, or nil if there is none. It works with the right to list or the right to get.
func (r *Reader) named(ctx context.Context, res resource, namespace, name string) (object.Object, error) {
	if !nameable(name) {
		return nil, nil
	}
	objects, err := r.list(ctx, res, namespace, byName(name))
	for _, o := range objects {
		if o.Name() == name {
			return o, nil
		}
	}
	if statusCode(err) != http.StatusForbidden {
		return nil, err
	}
	o, err := r.get(ctx, res.path(namespace, name), nil)
	if statusCode(err) == http.StatusNotFound {
		return nil, nil
	}
	return o, err
}

func byName(name string) url.Values {
	return url.Values{"fieldSelector": {fields.OneTermEqualSelector("metadata.name", name).String()}}
}
