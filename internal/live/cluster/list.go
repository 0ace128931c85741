package cluster

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/fields"

	"github.com/driftlens/driftlens/internal/object"
)

const helmRelease = "helm.sh/release.v1"

// filter narrows a list: on the server, and page by page, so that a large cluster is never in memory at once.
type filter struct {
	selectors url.Values
	// keep returns what to hold of an object, or nil.
	keep func(object.Object) object.Object
	// most, if set, ends the list with errTooMany where the server says that it has more objects than that.
	most int
}

var errTooMany = errors.New("the collection is larger than was wanted")

// list returns a whole collection or an error, never a part of one.
func (r *Reader) list(ctx context.Context, res resource, namespace string, f filter) ([]object.Object, error) {
	query := url.Values{"limit": {strconv.Itoa(r.pageSize)}}
	if res.kind == (object.GroupKind{Kind: "Secret"}) {
		query.Set("fieldSelector", "type!="+helmRelease)
	}
	maps.Copy(query, f.selectors)
	objects, err := r.pages(ctx, res, namespace, query, f)
	if statusCode(err) == http.StatusGone {
		// The server no longer has the revision that the list began at. One page cannot expire.
		query.Del("limit")
		query.Del("continue")
		return r.pages(ctx, res, namespace, query, f)
	}
	return objects, err
}

func (r *Reader) pages(ctx context.Context, res resource, namespace string, query url.Values, f filter) ([]object.Object, error) {
	var out []object.Object
	limit := query.Get("limit")
	// A short first page tells how many follow. With a selector, the server does not count them.
	if f.most > 0 && limit != "" && !query.Has("fieldSelector") {
		query.Set("limit", strconv.Itoa(min(r.pageSize, manyNamespaces)))
	}
	for {
		page, err := r.get(ctx, res.path(namespace, ""), query)
		if err != nil {
			return nil, err
		}
		if left, _ := page.Get("metadata", "remainingItemCount").(int64); f.most > 0 && int(left) > f.most {
			return nil, errTooMany
		}
		next := page.Str("metadata", "continue")
		if _, ok := page["items"]; !ok && !strings.HasSuffix(page.Kind(), "List") || next != "" && next == query.Get("continue") {
			return nil, errNotJSON
		}
		for _, item := range page.Maps("items") {
			if f.keep != nil {
				item = f.keep(item)
			}
			if item.Name() != "" {
				// The items of a built-in list do not say what they are.
				item["apiVersion"], item["kind"] = res.apiVersion(), res.kind.Kind
				out = append(out, item)
			}
		}
		if next == "" {
			return out, nil
		}
		if query.Set("continue", next); limit != "" {
			query.Set("limit", limit)
		}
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

func byName(name string) filter {
	return filter{selectors: url.Values{"fieldSelector": {fields.OneTermEqualSelector("metadata.name", name).String()}}}
}
