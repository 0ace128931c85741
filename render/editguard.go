package render

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/internal/secret"
	"github.com/driftlens/driftlens/internal/yamlpos"
)

var (
	errDecision = errors.New("that is the user's decision")
	protection  = regexp.MustCompile(`(?i)^(m?tls|ssl|auth(entication|orization)?|rbac|networkPolic(y|ies)|\w*securityContext|security|\w*encryption|runAsNonRoot|readOnlyRootFilesystem)$`)
)

// needsDecision refuses an edit that makes up a password, or takes away or switches off a protection, whichever rule
// proposes it. old is the value that is written at the edit's path.
func needsDecision(edit rendered.Edit, old any) (err error) {
	path, value := edit.At.Path, edit.Value
	switch edit.Op {
	case rendered.Remove:
		value = old
	case rendered.Move:
		path, value = edit.To, old
	case rendered.Set, rendered.Append:
	default:
		return nil
	}
	protects := func(step object.Step) bool { return protection.MatchString(step.Key) }
	root := object.With(nil, path.Positional(), value)
	object.Leaves(root, func(at object.Path, leaf any) {
		isSwitch := protection.MatchString(at.LastKey()) || slices.Contains([]string{"enabled", "enable", "mode"}, at.LastKey())
		off := slices.Contains([]string{"false", "disabled", "disable", "off", "none"}, strings.ToLower(fmt.Sprint(leaf)))
		switch {
		case (edit.Op == rendered.Set || edit.Op == rendered.Append) && secret.Holds(root, at, leaf):
			err = fmt.Errorf("%s is a secret: %w", at, errDecision)
		// Under unsafeFlags and its like, false is the safe value.
		case !slices.ContainsFunc(at, protects) || strings.Contains(strings.ToLower(at.String()), "unsafe"):
		case edit.Op == rendered.Remove && leaf != nil && !off, edit.Op != rendered.Remove && isSwitch && off:
			err = fmt.Errorf("%s is a security setting: %w", at, errDecision)
		}
	})
	return err
}

// secretLines returns the lines of a file that give a secret by its name or place, without their indentation.
// They may be another app's, or run over several lines, so that the app's own list of secrets would miss them.
func secretLines(data []byte) []string {
	var found []string
	yamlpos.Scalars(data, func(root any, path object.Path, value any, lines []string) {
		top, _ := root.(map[string]any)
		text, _ := value.(string)
		if isValuesText(path, func() any { return object.Object(top).At(path.Parent().Child("name")) }) {
			found = append(found, secretLines([]byte(text))...)
		} else if secret.Holds(root, path, value) || secret.IsData(object.Object(top).Key(), path) || secret.Embeds(text) {
			for _, line := range lines {
				found = append(found, strings.TrimSpace(line))
			}
		}
	})
	return found
}
