package rendered

import "github.com/driftlens/driftlens/internal/object"

// Inputs is what it takes to show an app's files.
type Inputs struct {
	// Files are those that give values, weakest first.
	Files   []ValuesFile `json:",omitempty"`
	Secrets Secrets
}

// ValuesFile is a file that gives values. Name and Repo are those of a Cause in it.
type ValuesFile struct {
	Name, Repo string
	// Inline is set for an Application or an override file, of which the values are a part.
	Inline bool
	// Data is its content, where it is not a file of the repository being checked.
	Data []byte `json:",omitempty"`
}

// Secrets is what renders have shown to be secret.
type Secrets struct {
	// Data lists the values that flow into a Secret, or would with other switches.
	Data []object.Path `json:",omitempty"`
	// Literals is the text of secrets.
	Literals []string `json:",omitempty"`
	// Names are public names of Secrets.
	Names []string `json:",omitempty"`
}

// Showing asks for a file's text with a stand-in for each secret.
type Showing struct {
	Data    []byte
	Secrets Secrets
	// Passwords are the literals that count wherever they stand, even if they are ordinary words.
	Passwords []string
}

// Links says what the user's values set.
type Links struct {
	Links []Link
	// Incomplete is set where the budget of renders ran out.
	Incomplete bool
}

// Link is a value with the fields that move when it does.
type Link struct {
	At     Cause
	Fields []Field
}

// Field is a field of a rendered object. An empty Path means that the object comes and goes.
type Field struct {
	Key  object.Key
	Path object.Path `json:",omitempty"`
}
