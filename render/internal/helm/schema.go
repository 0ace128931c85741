package helm

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"
	"helm.sh/helm/v3/pkg/chart"

	"github.com/driftlens/driftlens/internal/object"
)

// schemas holds compiled values.schema.json files by their text. Helm's own validation is not used,
// since it fetches any URL and reads any file that a schema refers to.
type schemas map[string]compiledSchema

type compiledSchema struct {
	schema *jsonschema.Schema
	err    error
}

// The address is left out, as it may hold a login.
var errOutsideSchema = errors.New("it refers to a URL or another file, which driftlens does not read; set helm.skipSchemaValidation, or give --skip-schema-validation")

// closedLoader is a jsonschema.URLLoader that reads nothing.
type closedLoader struct{}

// Load lets a URN accept everything, as Helm does.
func (closedLoader) Load(url string) (any, error) {
	if strings.HasPrefix(url, "urn:") {
		return true, nil
	}
	return nil, errOutsideSchema
}

func (s schemas) compile(text []byte) compiledSchema {
	compiled, known := s[string(text)]
	if known {
		return compiled
	}
	const name = "file:///values.schema.json"
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(closedLoader{})
	doc, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err == nil {
		err = compiler.AddResource(name, doc)
	}
	if err == nil {
		compiled.schema, err = compiler.Compile(name)
	}
	if compiled.err = err; errors.As(err, new(*jsonschema.LoadURLError)) {
		compiled.err = errOutsideSchema
	}
	s[string(text)] = compiled
	return compiled
}

// validate checks values against the schemas of a chart and its enabled subcharts.
func (r *Release) validate(c *chart.Chart, values map[string]any, prefix object.Path) error {
	if c.Schema != nil {
		compiled := r.chart.schemas.compile(c.Schema)
		if compiled.err != nil {
			return fmt.Errorf("values.schema.json of chart %s: %w", c.Name(), compiled.err)
		}
		if failure, ok := errors.AsType[*jsonschema.ValidationError](compiled.schema.Validate(values)); ok {
			return r.schemaError(c, failure, values, prefix)
		}
	}
	for _, sub := range c.Dependencies() {
		if own, ok := values[sub.Name()].(map[string]any); ok {
			if err := r.validate(sub, own, prefix.Child(sub.Name())); err != nil {
				return err
			}
		}
	}
	return nil
}

// schemaError words the first failure at the line of its value, without the value.
func (r *Release) schemaError(c *chart.Chart, failure *jsonschema.ValidationError, values any, prefix object.Path) error {
	for len(failure.Causes) > 0 {
		failure = slices.MinFunc(failure.Causes, func(a, b *jsonschema.ValidationError) int {
			return slices.Compare(a.InstanceLocation, b.InstanceLocation)
		})
	}
	var at object.Path
	for _, key := range failure.InstanceLocation {
		parent, _ := object.At(values, at)
		index := 0
		if _, isList := parent.([]any); isList {
			_, _ = fmt.Sscan(key, &index)
			at = at.Index(index)
		} else {
			at = at.Child(key)
		}
	}
	var reason string
	switch k := failure.ErrorKind.(type) {
	case *kind.Pattern:
		reason = "it does not match " + k.Want
	case *kind.Format:
		reason = "it is no valid " + k.Want
	case *kind.AdditionalProperties:
		at, reason = at.Child(slices.Min(k.Properties)), "the chart has no such key"
	default:
		reason = k.LocalizedString(message.NewPrinter(language.English))
	}
	at = prefix.Join(at)
	return fmt.Errorf("%s%s: the schema of chart %s refuses it: %s", place(r.Cause(at)), cmp.Or(at.String(), "the values"), c.Name(), reason)
}
