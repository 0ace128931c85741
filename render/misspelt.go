package render

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/driftlens/driftlens/internal/app"
	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/yamlpos"
)

const argoVersion = "argoproj.io/v1alpha1"

// misspelling says what is wrong with the apiVersion or kind of an object that is meant as an Application or an
// ApplicationSet. Unless its group and kind are right, that takes a whole spec, and both lines nearly right or one of them absent.
func misspelling(o object.Object) error {
	version, kind, meant := o.Str("apiVersion"), o.Kind(), kindByShape(o)
	switch {
	case app.IsApplication(o) || app.IsSet(o):
		meant = kind
	case meant == "", o.Name() == "", version+kind == "", version != "" && !nearArgoVersion(version), kind != "" && !nearArgoKind(kind):
		return nil
	}
	for _, line := range []struct{ key, want string }{{"apiVersion", argoVersion}, {"kind", meant}} {
		if got := o.Str(line.key); got == "" {
			return fmt.Errorf("this looks like an Argo CD %s, but lacks the line %s: %s%s", meant, line.key, line.want, nearKey(o, line.key))
		} else if got != line.want {
			return fmt.Errorf("this looks like an Argo CD %s, but its %s is %.60q; write %s", meant, line.key, got, line.want)
		}
	}
	return nil
}

// nearKey names a key that was written for the wanted one, if there is one.
func nearKey(o object.Object, want string) string {
	for _, key := range object.SortedKeys(o) {
		if key != want && near(key, want, 2) {
			return fmt.Sprintf("; it has the key %q", key)
		}
	}
	return ""
}

func near(written, want string, slips int) bool {
	return max(len(written)-len(want), len(want)-len(written)) <= slips &&
		levenshtein.ComputeDistance(strings.ToLower(written), strings.ToLower(want)) <= slips
}

func nearArgoKind(kind string) bool {
	return near(kind, "Application", 2) || near(kind, "ApplicationSet", 2)
}

// nearArgoVersion also takes the domain of Argo CD's annotations for the group.
func nearArgoVersion(version string) bool {
	group, _, _ := strings.Cut(version, "/")
	return near(strings.TrimPrefix(group, "argocd."), "argoproj.io", 2) || near(version, argoVersion, 3)
}

var (
	valueInText = regexp.MustCompile(`:[ \t]*["']?([\w./-]+)`)
	// Argo CD's own CRDs have all of an Application's words.
	crdInText = regexp.MustCompile(`(?m)^kind:\s*["']?CustomResourceDefinition\b`)
)

// resemblesApplication is the test by text for what misspelling may refuse. It keeps other files from being parsed,
// and other charts from being rendered.
func resemblesApplication(data []byte) bool {
	text := yamlpos.Text(data)
	return bytes.Contains(text, []byte("repoURL")) && slices.ContainsFunc(object.Documents(text), func(doc object.Document) bool {
		has := func(word string) bool { return bytes.Contains(doc.Text, []byte(word)) }
		if !has("repoURL") || !has("destination") || crdInText.Match(doc.Text) {
			return false
		}
		version, kind := false, false
		for _, match := range valueInText.FindAllSubmatch(doc.Text, -1) {
			version, kind = version || nearArgoVersion(string(match[1])), kind || nearArgoKind(string(match[1]))
		}
		return version && (kind || !has("kind:")) || !has("apiVersion") && applicationKind.Match(doc.Text)
	})
}
