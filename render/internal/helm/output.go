package helm

import (
	"fmt"
	"strconv"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/releaseutil"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/render/internal/lab"
)

// collect parses the output in `helm template`'s order within a kind: CRD files, templates by name, hooks.
func (r *Release) collect(c *chart.Chart, files map[string]string) ([]lab.Doc, error) {
	out, hooks := lab.Place{Namespace: r.options.Destination}, lab.Place{Namespace: r.options.Destination}
	size := 0
	defer func() { r.cache.objects.age(size) }()
	add := func(name, text string, isTemplate bool) error {
		if size += len(text); size > maxOutputBytes {
			return fmt.Errorf("the chart prints more than the limit of %d MiB", maxOutputBytes>>20)
		}
		objects, err := r.cache.parse(text, isTemplate)
		for _, o := range objects {
			switch events := o.Annotation("helm.sh/hook"); {
			case err != nil:
			case !isTemplate || o.Get("metadata", "annotations", "helm.sh/hook") == nil:
				err = out.Add(o, name, 0)
			case r.printsHook(events):
				err = hooks.Add(o, name, 0)
			}
		}
		if err != nil {
			return fmt.Errorf("%s: what it prints is no valid manifest: %w", r.chart.placeOf(name, 0), err)
		}
		return nil
	}
	if !r.options.SkipCRDs {
		for _, crd := range c.CRDObjects() {
			if err := add(crd.Filename, r.chart.text(crd.File), false); err != nil {
				return nil, err
			}
		}
	}
	for _, name := range object.SortedKeys(files) {
		if !strings.HasSuffix(name, "NOTES.txt") {
			if err := add(name, files[name], true); err != nil {
				return nil, err
			}
		}
	}
	return append(out.Docs, hooks.Docs...), nil
}

// text returns a file as the same string each time, as a CRD runs to megabytes.
func (c *Chart) text(file *chart.File) string {
	if _, known := c.texts[file]; !known {
		c.texts[file] = string(file.Data)
	}
	return c.texts[file]
}

// printsHook reports whether Helm prints a hook; it drops one with an event that it does not know.
func (r *Release) printsHook(events string) bool {
	for event := range strings.SplitSeq(events, ",") {
		switch strings.ToLower(strings.TrimSpace(event)) {
		case "test", "test-success":
			if r.options.SkipTests {
				return false
			}
		case "pre-install", "post-install", "pre-delete", "post-delete", "pre-upgrade", "post-upgrade", "pre-rollback", "post-rollback":
		default:
			return false
		}
	}
	return !r.options.SkipHooks
}

// parse remembers its results, as most of an experiment's output is the same as before.
func (c *Cache) parse(text string, isTemplate bool) ([]object.Object, error) {
	if objects, ok := c.objects.get(text); ok || strings.TrimSpace(text) == "" {
		return objects, nil
	}
	var docs []object.Document
	if isTemplate && strings.Contains(text, "---") {
		parts := releaseutil.SplitManifests(text)
		for i := range len(parts) {
			docs = append(docs, object.Documents([]byte(parts["manifest-"+strconv.Itoa(i)]+"\n"))...)
		}
	} else if isTemplate {
		docs = object.Documents([]byte(strings.TrimSpace(text) + "\n"))
	} else {
		docs = object.Documents([]byte(text + "\n"))
	}
	var objects []object.Object
	for _, doc := range docs {
		o, err := doc.Decode()
		if err != nil {
			return nil, err
		}
		if o != nil {
			objects = append(objects, o)
		}
	}
	c.objects.put(text, objects, len(text))
	return objects, nil
}
