package apiserver

import (
	"errors"
	"reflect"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/driftlens/driftlens/internal/object"
)

const (
	// libraryMinor is the Kubernetes release whose code this package runs.
	libraryMinor = 37
	// strictAddressesMinor is the release that began to refuse sloppy IP addresses and ranges.
	strictAddressesMinor = 36
)

type removable interface{ APILifecycleRemoved() (major, minor int) }

// removedWithTypes holds the release that dropped each version whose Go types have since been deleted.
var removedWithTypes = map[string]int{
	"extensions/v1beta1":  22,
	"policy/v1beta1":      25,
	"autoscaling/v2beta1": 25,
	"autoscaling/v2beta2": 26,
}

// Unserved reports whether a cluster of the given minor version is sure not to serve a kind of a built-in group.
func (c *Catalog) Unserved(gvk schema.GroupVersionKind, minor int) bool {
	if minor == 0 || !(object.GroupKind{Group: gvk.Group, Kind: gvk.Kind}).BuiltIn() {
		return false
	}
	if goType := c.GoType(gvk); goType != nil {
		retired, ok := reflect.New(goType).Interface().(removable)
		if !ok {
			return false
		}
		_, removed := retired.APILifecycleRemoved()
		return minor >= removed
	}
	if removed, ok := removedWithTypes[gvk.GroupVersion().String()]; ok {
		return minor >= removed
	}
	// Stable versions are never dropped, so the libraries know every one up to their own release.
	return minor <= libraryMinor && !strings.Contains(gvk.Version, "alpha") && !strings.Contains(gvk.Version, "beta")
}

// withoutLaterRules takes out of a validation error what the cluster may be too old to refuse.
func (e Endpoint) withoutLaterRules(err error) error {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || !apierrors.IsInvalid(err) || e.goType == nil || e.Minor >= strictAddressesMinor {
		return err
	}
	details := status.ErrStatus.Details
	details.Causes = slices.DeleteFunc(details.Causes, func(cause metav1.StatusCause) bool {
		return slices.ContainsFunc([]string{"must not have leading 0s", "must not have bits set beyond the prefix length", "IPv4-mapped IPv6 address"},
			func(rule string) bool { return strings.Contains(cause.Message, rule) })
	})
	if len(details.Causes) == 0 {
		return nil
	}
	return err
}

// withoutNewDefaults removes from stored the defaults that live's own server does not set: those that reading
// live added to give defaulted, and that the request left alone. It edits stored.
func withoutNewDefaults(stored, defaulted, live, body any) any {
	switch s := stored.(type) {
	case map[string]any:
		d, _ := defaulted.(map[string]any)
		l, ok := live.(map[string]any)
		b, _ := body.(map[string]any)
		if !ok {
			return stored
		}
		for key, value := range s {
			if _, had := l[key]; had {
				withoutNewDefaults(value, d[key], l[key], b[key])
			} else if b[key] == nil && d[key] != nil && object.Equal(value, d[key]) {
				delete(s, key)
			}
		}
	case []any:
		for i, item := range s {
			withoutNewDefaults(item, counterpart(defaulted, item, i), counterpart(live, item, i), counterpart(body, item, i))
		}
	}
	return stored
}

// counterpart returns the item of list that has item's name, or else its position.
func counterpart(list, item any, i int) any {
	items, _ := list.([]any)
	name := func(item any) string { m, _ := item.(map[string]any); return object.Object(m).Str("name") }
	if i >= len(items) || name(items[i]) != name(item) {
		i = slices.IndexFunc(items, func(other any) bool { return name(other) != "" && name(other) == name(item) })
	}
	if i < 0 {
		return nil
	}
	return items[i]
}

// Convert returns a built-in object in another version of its kind, if the libraries have both.
func (c *Catalog) Convert(o object.Object, to schema.GroupVersionKind) (object.Object, bool) {
	scheme := c.schemeOf(to)
	if scheme == nil || c.schemeOf(GVK(o)) != scheme {
		return nil, false
	}
	hub, err := typedCodec{scheme, GVK(o)}.decode(o)
	if err != nil {
		return nil, false
	}
	converted, err := typedCodec{scheme, to}.encode(hub)
	return converted, err == nil
}
