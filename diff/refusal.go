package diff

import (
	"fmt"

	"github.com/driftlens/driftlens/diff/internal/apiserver"
	"github.com/driftlens/driftlens/diff/internal/refusal"
	"github.com/driftlens/driftlens/internal/object"
)

// The reasons for a Refusal. One more, "not-served", is for an API version.
const (
	Immutable    = refusal.Immutable
	Invalid      = refusal.Invalid
	UnknownField = refusal.UnknownField
	WrongType    = refusal.WrongType
	TooLarge     = refusal.TooLarge
	DuplicateKey = refusal.DuplicateKey
)

// Refusal is one reason why the API server, or kubectl before it, turns an object down.
type Refusal struct {
	Reason string
	// Field leads into the target. It may name a field that is missing, and is empty for the object as a whole.
	Field object.Path
	// Message is in the server's words, without the rejected value.
	Message string
}

// serverRefusals reads a real server's error. It returns nil for one that is not about the object's content,
// such as a missing right or namespace.
func serverRefusals(err error, target object.Object) []Refusal {
	if err == nil || !refusal.AboutContent(err) {
		return nil
	}
	return explain(err, refusal.Request{Target: target, GoType: apiserver.NewCatalog().GoType(apiserver.GVK(target))})
}

func explain(err error, request refusal.Request) []Refusal {
	if refusals := request.Explain(err); len(refusals) > 0 {
		return exported(refusals)
	}
	return []Refusal{{Reason: Invalid, Message: "the object cannot be applied as it is written"}}
}

func exported(refusals []refusal.Refusal) []Refusal {
	var out []Refusal
	for _, r := range refusals {
		out = append(out, Refusal(r))
	}
	return out
}

// refusedError is a diff that fails over fields of the target. It is never empty.
type refusedError []Refusal

func (e refusedError) Error() string {
	text := e[0].Message
	if len(e[0].Field) > 0 {
		text = e[0].Field.String() + ": " + text
	}
	if len(e) > 1 {
		text += fmt.Sprintf(" (and %d more)", len(e)-1)
	}
	return text
}
