package object

import (
	"math"
	"unicode/utf8"

	"go.yaml.in/yaml/v2"
)

// decodePlain reads a map that holds only what JSON holds too, with the parser that Kubernetes uses. That spares the
// way through JSON text. It returns nil for anything else, errors included.
func decodePlain(text []byte) Object {
	var parsed any
	if yaml.Unmarshal(text, &parsed) != nil {
		return nil
	}
	value, _ := asJSON(parsed)
	out, _ := value.(map[string]any)
	return out
}

func asJSON(value any) (any, bool) {
	switch v := value.(type) {
	case nil, bool:
		return v, true
	case int:
		return int64(v), true
	case float64:
		// JSON prints a whole number without a point, and so turns it into an integer.
		return value, v != math.Trunc(v) && !math.IsNaN(v)
	case string:
		return value, utf8.ValidString(v)
	case []any:
		for i, item := range v {
			var ok bool
			if v[i], ok = asJSON(item); !ok {
				return nil, false
			}
		}
		return value, true
	case map[any]any:
		out := make(map[string]any, len(v))
		for key, item := range v {
			name, ok := key.(string)
			if ok = ok && utf8.ValidString(name); ok {
				out[name], ok = asJSON(item)
			}
			if !ok {
				return nil, false
			}
		}
		return out, true
	}
	return nil, false
}
