package kustomize

import (
	"errors"

	"github.com/driftlens/driftlens/internal/object"
)

// checkInline is object.CheckAliases for YAML inside a string, whose lines are not the file's.
func checkInline(text string) error {
	if syntax, ok := errors.AsType[*object.SyntaxError](object.CheckAliases([]byte(text))); ok {
		return errors.New(syntax.Reason)
	}
	return nil
}
