// Package refusal turns the API server's errors into reasons and fields, free of the values that it rejected.
package refusal

import (
	"cmp"
	"errors"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/driftlens/driftlens/diff/internal/apiserver"
	"github.com/driftlens/driftlens/internal/object"
)

// The reasons for a refusal.
const (
	Immutable    = "immutable"
	Invalid      = "invalid"
	UnknownField = "unknown-field"
	WrongType    = "wrong-type"
	TooLarge     = "too-large"
	DuplicateKey = "duplicate-key"
	NotServed    = "not-served"
)

// Refusal is one reason why an object is refused.
type Refusal struct {
	Reason  string
	Field   object.Path
	Message string
}

// Request is what is known of a refused request. Only Target is needed.
type Request struct {
	Target object.Object
	GoType reflect.Type
	// Old and New are the objects that validation compared.
	Old, New object.Object
	// Unknown lists all fields of Target that the schema lacks. The server names one of them at random.
	Unknown []object.Path
}

// Explain returns, in order, the refusals in an error about the object's content, and nil for any other error.
func (r Request) Explain(err error) []Refusal {
	out := r.fromCauses(err)
	if len(out) == 0 {
		out = r.fromSchemaErrors(err.Error())
	}
	if len(out) == 0 {
		for _, misfit := range apiserver.Misfits(r.Target, r.GoType) {
			out = append(out, Refusal{WrongType, Named(misfit.Path, r.Target), "must be " + misfit.Want})
		}
	}
	if len(out) == 0 {
		out = r.fromPatchError(err.Error())
	}
	slices.SortFunc(out, func(a, b Refusal) int {
		return cmp.Or(cmp.Compare(a.Field.Pointer(), b.Field.Pointer()), cmp.Compare(a.Reason, b.Reason), cmp.Compare(a.Message, b.Message))
	})
	return slices.CompactFunc(out, func(a, b Refusal) bool { return a.Reason == b.Reason && a.Field.Equal(b.Field) })
}

var (
	immutableWords = regexp.MustCompile(`(?i)immutable|(may|can) ?not (be )?(change|update|modif)|updates to .* are forbidden`)
	typeWords      = regexp.MustCompile(`must be of type \S+: "(string|integer|number|boolean|array|object|null)"`)
)

func (r Request) fromCauses(err error) []Refusal {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || !apierrors.IsInvalid(err) || status.ErrStatus.Details == nil {
		return nil
	}
	validated := r.New
	if validated == nil {
		validated = r.Target
	}
	var out []Refusal
	for _, cause := range status.ErrStatus.Details.Causes {
		// The first is a patch that did not decode, quoted in full; the second only follows from other errors.
		if cause.Field == "patch" || strings.Contains(cause.Message, "some validation rules were not checked") {
			continue
		}
		path := Named(parsePath(cause.Field, validated), validated)
		refusal := Refusal{reason(cause), path, withoutValue(cause, validated.At(path))}
		for _, field := range r.changedFields(refusal) {
			out = append(out, Refusal{refusal.Reason, into(field, r.Target), refusal.Message})
		}
	}
	return out
}

func reason(cause metav1.StatusCause) string {
	_, detail := split(cause.Message)
	switch {
	case cause.Type == metav1.CauseTypeTooLong && slices.Contains([]string{"metadata.annotations", "data", "[]", ""}, cause.Field):
		return TooLarge
	case cause.Type == metav1.CauseTypeFieldValueDuplicate:
		return DuplicateKey
	case typeWords.MatchString(detail):
		return WrongType
	case immutableWords.MatchString(detail):
		return Immutable
	}
	return Invalid
}

// split parts a message such as `Invalid value: "x": must be …` into the value and the rest.
func split(message string) (value, detail string) {
	kind, rest, _ := strings.Cut(message, ": ")
	switch kind {
	case "Invalid value", "Unsupported value", "Duplicate value", "Not found", "Too many":
	default:
		return "", message
	}
	if startsWithWord(rest) {
		detail = rest
	} else if end := indexOutside(rest, ": "); end >= 0 {
		value, detail = rest[:end], rest[end+2:]
	}
	if kind != "Invalid value" || detail == "" {
		detail = strings.TrimSuffix(kind+": "+detail, ": ")
	}
	return value, detail
}

var twoWords = regexp.MustCompile(`^[^\s"{\[(:]+ `)

// startsWithWord tells prose from a value, for the server leaves out the value of a map or list.
func startsWithWord(text string) bool { return twoWords.MatchString(text) }

// maxMessage cuts the few messages that go on to list every allowed value or quote a whole pattern.
const maxMessage = 300

func withoutValue(cause metav1.StatusCause, rejected any) string {
	value, detail := split(cause.Message)
	// What follows the first line is a diff of the two objects.
	detail, _, _ = strings.Cut(detail, "\n")
	if _, rest, ok := strings.Cut(detail, " in body "); ok {
		detail = rest
	}
	if typeWords.MatchString(detail) {
		return detail
	}
	hide := func(text string) {
		detail = strings.ReplaceAll(detail, strconv.Quote(text), "…")
		// A shorter one would match the server's own words.
		if len(text) >= 4 {
			detail = strings.ReplaceAll(detail, text, "…")
		}
	}
	if text, err := strconv.Unquote(value); err == nil && text != "" {
		hide(text)
	}
	// A CRD's own messages can quote any value below the field.
	object.Leaves([]any{rejected}, func(path object.Path, leaf any) {
		if text, ok := leaf.(string); ok && text != "" && (len(path) == 1 || len(text) >= 8 && !immutableWords.MatchString(detail)) {
			hide(text)
		}
	})
	detail, _, _ = strings.Cut(detail, " (e.g. ")
	if runes := []rune(detail); len(runes) > maxMessage {
		return string(runes[:maxMessage]) + "…"
	}
	return strings.TrimSpace(detail)
}

// mutable lists, by kind, the fields that may change inside a part that the server refuses as a whole.
var mutable = map[string][]string{
	"StatefulSet": {"spec.replicas", "spec.ordinals", "spec.template", "spec.updateStrategy", "spec.revisionHistoryLimit",
		"spec.persistentVolumeClaimRetentionPolicy", "spec.minReadySeconds"},
	"PersistentVolumeClaim": {"spec.resources.requests", "spec.volumeAttributesClassName"},
	"Pod":                   {"spec.containers.image", "spec.initContainers.image", "spec.activeDeadlineSeconds", "spec.tolerations"},
}

// changedFields narrows an immutable part down to the fields that differ in it.
func (r Request) changedFields(refusal Refusal) []object.Path {
	if r.Target.Key().Is("", "Service") && refusal.Field.Under(object.Field("spec", "clusterIPs")) && r.Target.Get("spec", "clusterIPs") == nil {
		return []object.Path{object.Field("spec", "clusterIP")}
	}
	if refusal.Reason != Immutable || r.Old == nil || r.New == nil {
		return []object.Path{refusal.Field}
	}
	var fixed, all []object.Path
	for _, change := range object.Changes(r.Old.At(refusal.Field), r.New.At(refusal.Field)) {
		path := refusal.Field.Join(change.Path)
		keys := slices.DeleteFunc(slices.Clone(path), func(step object.Step) bool { return step.Item })
		all = append(all, path)
		if r.GoType == nil || !slices.ContainsFunc(mutable[r.Target.Kind()], func(field string) bool { return keys.Under(object.Field(strings.Split(field, ".")...)) }) {
			fixed = append(fixed, path)
		}
	}
	switch {
	case len(fixed) > 0:
		return fixed
	case len(all) > 0:
		return all
	}
	return []object.Path{refusal.Field}
}

var schemaError = regexp.MustCompile(`(?m)(?:^|: |^  )(\.\S.*?): (field not declared in schema|duplicate entries for key (\[.*\])|expected (\w+)|element (\d+): associative list[a-z ]+)`)

// fromSchemaErrors reads the errors of server-side apply's check against the schema.
func (r Request) fromSchemaErrors(text string) []Refusal {
	const undeclared = "field not declared in schema"
	var out []Refusal
	if strings.Contains(text, undeclared) {
		for _, path := range r.Unknown {
			out = append(out, Refusal{UnknownField, Named(path, r.Target), undeclared})
		}
		if len(out) > 0 {
			return out
		}
	}
	for _, match := range schemaError.FindAllStringSubmatch(text, -1) {
		field, refusal := match[1], Refusal{Reason: UnknownField, Message: undeclared}
		switch {
		case match[3] != "":
			field, refusal = field+match[3], Refusal{Reason: DuplicateKey, Message: "duplicate entries for one key"}
		case match[4] != "":
			refusal = Refusal{Reason: WrongType, Message: "expected " + match[4]}
		case match[5] != "":
			field, refusal = field+"["+match[5]+"]", Refusal{Reason: Invalid, Message: "the list item lacks the key by which the list is merged"}
		}
		refusal.Field = Named(parsePath(field, r.Target), r.Target)
		out = append(out, refusal)
	}
	return out
}

var (
	missingMergeKey = regexp.MustCompile(`does not contain declared merge key: (\w+)`)
	missingField    = regexp.MustCompile(`unable to find api field in struct \w+ for the json field "([^"]+)"`)
)

// fromPatchError reads the errors of a strategic merge, which quote whole lists.
func (r Request) fromPatchError(text string) []Refusal {
	if match := missingField.FindStringSubmatch(text); match != nil {
		refusal := Refusal{Reason: UnknownField, Message: "no patch can be made for a field that the type lacks"}
		if i := slices.IndexFunc(r.Unknown, func(path object.Path) bool { return path.LastKey() == match[1] }); i >= 0 {
			refusal.Field = Named(r.Unknown[i], r.Target)
		}
		return []Refusal{refusal}
	}
	if match := missingMergeKey.FindStringSubmatch(text); match != nil {
		return []Refusal{{Invalid, r.findItem(func(list []any, i int) bool {
			return keyOf(list[i], match[1]) == nil && slices.ContainsFunc(list, func(item any) bool { return keyOf(item, match[1]) != nil })
		}), "a list item lacks its merge key, " + match[1]}}
	}
	if strings.Contains(text, "$setElementOrder") {
		return []Refusal{{DuplicateKey, r.findItem(repeatsKey), "no patch can be made for a list in which a key is repeated"}}
	}
	return nil
}

func keyOf(item any, key string) any {
	fields, _ := item.(map[string]any)
	return fields[key]
}

func repeatsKey(list []any, i int) bool {
	for _, key := range []string{"mountPath", "containerPort", "port", "name"} {
		if value := keyOf(list[i], key); value != nil {
			return slices.ContainsFunc(list[:i], func(item any) bool { return object.Equal(keyOf(item, key), value) })
		}
	}
	return false
}

// findItem returns the path of the first list item in the target that fits, or nil.
func (r Request) findItem(fits func(list []any, i int) bool) (found object.Path) {
	object.Leaves(r.Target, func(path object.Path, _ any) {
		for n, step := range path {
			if found == nil && step.Item && fits(r.Target.At(path[:n]).([]any), step.Index) {
				found = Named(path[:n+1], r.Target)
			}
		}
	})
	return found
}

var contentWords = regexp.MustCompile(`failed to create typed patch object|failed to convert new object|cannot be handled as a`)

// AboutContent tells a real server's verdict on an object from a failure to get one.
func AboutContent(err error) bool {
	return apierrors.IsInvalid(err) || contentWords.MatchString(err.Error())
}
