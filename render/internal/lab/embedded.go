package lab

import (
	"strings"

	"github.com/driftlens/driftlens/internal/object"
)

// At returns the value at a path. The path may go on below a string of several lines that holds YAML, such as
// a settings file in a ConfigMap; embedded reports that it did.
func At(value any, path object.Path) (found any, embedded bool) {
	for i := range path {
		if text, ok := value.(string); ok && strings.Contains(text, "\n") {
			inner, _ := object.Document{Text: []byte(text)}.Decode()
			return inner.At(path[i:]), true
		}
		value, _ = object.At(value, path[i:i+1])
	}
	return value, false
}
