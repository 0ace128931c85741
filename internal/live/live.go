// Package live is an in-memory index of what a cluster holds. It does no I/O; its subpackages fill it.
package live

import (
	"cmp"
	"context"
	"regexp"
	"strconv"

	"github.com/driftlens/driftlens/internal/object"
)

// Reader is a source of live state.
type Reader interface {
	// Info reads what rendering needs: versions, the list of APIs and Argo CD's settings.
	Info(ctx context.Context) (*State, error)
	// Read reads what a check of the apps needs, Info's part included.
	Read(ctx context.Context, want Want) (*State, error)
}

// Want is what a check needs from one cluster.
type Want struct {
	Apps []AppWant
}

// AppWant is what one Application needs.
type AppWant struct {
	// Name, Namespace and Project are the Application's own.
	Name, Namespace, Project string
	// Destination is the namespace that it deploys to.
	Destination string
	// Objects are those rendered at head or base, hooks too. Where a key recurs, its first version is read.
	Objects []Ref
}

// Key returns the key of the Application itself.
func (a AppWant) Key() object.Key {
	return object.Key{Group: "argoproj.io", Kind: "Application", Namespace: a.Namespace, Name: a.Name}
}

// Ref names an object and the API version, such as "v1", that it is rendered at.
type Ref struct {
	Key     object.Key
	Version string
}

// Scope is all objects of a kind in one namespace, or everywhere if Namespace is empty.
type Scope struct {
	Kind      object.GroupKind
	Namespace string
}

// Compare orders scopes by group, kind and namespace.
func (s Scope) Compare(other Scope) int {
	return cmp.Or(compareKinds(s.Kind, other.Kind), cmp.Compare(s.Namespace, other.Namespace))
}

func compareKinds(a, b object.GroupKind) int {
	return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Kind, b.Kind))
}

// Gap is something that was wanted and could not be read.
type Gap struct {
	Kind              object.GroupKind
	Namespace, Reason string
}

func (g Gap) String() string {
	if g.Namespace == "" {
		return g.Kind.String() + ": " + g.Reason
	}
	return g.Kind.String() + " in " + g.Namespace + ": " + g.Reason
}

func (g Gap) compare(other Gap) int {
	return cmp.Or(Scope{g.Kind, g.Namespace}.Compare(Scope{other.Kind, other.Namespace}), cmp.Compare(g.Reason, other.Reason))
}

var placeholder = regexp.MustCompile(`^<masked-\d+>$`)

// Placeholder returns what a snapshot holds in place of its nth secret string.
func Placeholder(n int) string { return "<masked-" + strconv.Itoa(n) + ">" }

// IsMasked reports whether a value stands for a secret string outside Secret data.
// Within one snapshot, two placeholders are equal exactly where their strings were.
func IsMasked(value any) bool {
	text, ok := value.(string)
	return ok && placeholder.MatchString(text)
}
