// Package rendered holds what is asked of the renderer and what it answers.
package rendered

import (
	"context"
	"io/fs"
	"strings"

	"github.com/driftlens/driftlens/internal/app"
	"github.com/driftlens/driftlens/internal/app/appset"
	"github.com/driftlens/driftlens/internal/object"
)

// Sources gives the renderer what it reads.
type Sources interface {
	// Tree returns a Git repository's or OCI artifact's files. An empty URL means the repository being checked.
	Tree(ctx context.Context, repoURL, revision string) (Tree, error)
	// Chart returns a chart's archive.
	Chart(ctx context.Context, repo, name, version string) ([]byte, error)
	URL(ctx context.Context, url string) ([]byte, error)
}

// Tree is a repository at one revision.
type Tree struct {
	Files fs.ReadLinkFS `json:"-"`
	// Repo names it for causes. It is empty for the files of the change being checked.
	Repo     string
	Revision string
	// EscapingLink is a symlink that leaves the repository, if there is one.
	EscapingLink string
	// Token, if set, promises that Files answers as it did whenever it came with this token, so that answers may be kept.
	Token string `json:",omitempty"`
}

// Request says what to render.
type Request struct {
	App app.Application
	// Instance is the name by which Argo CD tracks the app.
	Instance string
	// KubeVersion and APIVersions describe the cluster; a source's own settings beat them.
	KubeVersion string
	APIVersions Words
	// KustomizeBuildOptions is argocd-cm's, or nil where that is not known.
	KustomizeBuildOptions *string
	// Clusters are those of the configuration, for ApplicationSets; nil means that they are not known.
	Clusters []appset.Cluster
	// SkipSchemas leaves out every chart's values.schema.json.
	SkipSchemas bool `json:",omitempty"`
	// Bootstrap is set where the app stands for a folder of this repository that no Application renders.
	Bootstrap bool
	// Blank lists files of charts in Git whose content the templates are not to see.
	Blank []string `json:",omitempty"`
	// Flags holds Helm's own flags, where the app stands for a chart named on the command line.
	Flags *HelmFlags
	// AsPlugin is set where driftlens runs as the plugin of the app's source. A plain render then gives
	// every object as it was printed: repeated ones too, and with no namespace added or taken away.
	AsPlugin bool
	// Inputs asks an inspection for Result.Inputs.
	Inputs bool
	// Reads asks an inspection for Result.Reads.
	Reads bool `json:",omitempty"`
}

// Words is a list that travels as one text, as decoding a cluster's hundreds of APIs would cost more than the rest of a request.
type Words []string

// MarshalText implements encoding.TextMarshaler.
func (w Words) MarshalText() ([]byte, error) { return []byte(strings.Join(w, " ")), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (w *Words) UnmarshalText(text []byte) error {
	*w = strings.Fields(string(text))
	return nil
}

// HelmFlags are the values given with -f, --set and --set-string.
type HelmFlags struct {
	Files          []File
	Set, SetString []string
	// Archive is the chart, where it was named as a file.
	Archive []byte
}

// File is a file's name and content.
type File struct {
	Name string
	Data []byte
}

// Result is an app's render. Where it was made for a check, random and time-dependent output is held still,
// so that the same input gives the same Result.
type Result struct {
	Objects []Object
	// Weight is about how many bytes of memory the objects take.
	Weight int64
	// Repeated lists the objects that were rendered more than once; the last one counts.
	Repeated []object.Key
	// Notes say what is wrong with the values.
	Notes []Note
	// Secrets lists the secret values, for masking.
	Secrets []string
	// SecretValues lists their values paths.
	SecretValues []object.Path
	// NotChecked says what could not be rendered, and why.
	NotChecked []string
	// Partial is set where objects are missing for that reason.
	Partial bool
	// ValuesFiles lists the values files of this repository that went in.
	ValuesFiles []string
	// Values lists the paths of the user's values.
	Values []object.Path
	// Given holds those that stand at the top of a chart, for rules that know a chart to discard one.
	Given []Given
	// Manifests lists the files of this repository that went in as objects.
	Manifests []string
	// PluginReports names the ConfigMaps of findings that driftlens's own plugin adds, which are not among the objects.
	PluginReports []string `json:",omitempty"`
	// Children are the Applications among the objects, and those of the ApplicationSets among them.
	Children Found
	// Inputs is filled in only where the request asks for it.
	Inputs Inputs
	// Reads lists all that was asked of the sources, where the request asks for that.
	Reads []Read `json:",omitempty"`
}

// Given is a value of the user's, as text, with the name of the chart or subchart that it is for.
type Given struct {
	Chart string
	At    Cause
	Value string
}

// Object is a rendered object, with its destination namespace.
type Object struct {
	// Key is the object's own, except that one with only a generateName gets a numbered name.
	Key    object.Key
	Object object.Object
	// Origin is the template or manifest.
	Origin Cause
	// Unstable lists the fields that differ between renders, and Next is the object in another render.
	Unstable []Unstable    `json:",omitempty"`
	Next     object.Object `json:",omitempty"`
	// Secret lists the fields that move when a secret value changes.
	Secret []object.Path `json:",omitempty"`
}

// Instability is why output differs between renders.
type Instability string

// The kinds of Instability.
const (
	Random Instability = "random"
	Clock  Instability = "time"
	// Calendar is output that changes only with the month or the year.
	Calendar Instability = "calendar"
	Order    Instability = "order"
)

// Unstable is a field that differs between renders of the same input.
type Unstable struct {
	Field object.Path
	Kind  Instability
	// Func is the template function behind it, and Site the place that calls it.
	Func string
	Site Cause
	// Lookup is set where the chart also called lookup, which finds nothing under Argo CD.
	Lookup bool
}

// Role is the part that a Cause plays.
type Role string

// The kinds of Role.
const (
	// UserValue is a value that the user wrote.
	UserValue Role = "value"
	// DefaultValue is a value from a chart's own values.yaml.
	DefaultValue Role = "default"
	// UnsetValue is a value that a template reads and nobody has set.
	UnsetValue Role = "unset"
	// RemovedValue is a value that the change takes away.
	RemovedValue Role = "removed"
	Template     Role = "template"
	Manifest     Role = "manifest"
	// Application is a field of the Application itself.
	Application Role = "application"
)

// Cause is a place in the inputs.
type Cause struct {
	Role Role
	// Path is a values path, or a field of a manifest or Application.
	Path object.Path `json:",omitempty"`
	// File is relative to the root of the repository being checked, or of Repo where that is set.
	File string `json:",omitempty"`
	Repo string `json:",omitempty"`
	Line int    `json:",omitempty"`
	// Text is that line as it is written, secrets included.
	Text string `json:",omitempty"`
	// Source is the index of the Application's source.
	Source int `json:",omitempty"`
	// Cure is set where changing this value makes unstable output stable. It is the value to give a switch,
	// or "" for a value that the user has to choose.
	Cure *string `json:",omitempty"`
}

// Query asks what causes a field of a rendered object. An empty Field means the object as a whole.
// A Field may go on below a string that holds YAML, to one of its keys.
type Query struct {
	Key   object.Key
	Field object.Path
	Ask   Ask
}

// Ask is the kind of question.
type Ask int

// The kinds of Ask.
const (
	// WhatSets asks for the values that decide the field at head.
	WhatSets Ask = iota
	// WhatChanged asks for the differences between base and head that move the field.
	WhatChanged
	// WhatSteadies asks for the values that would stop the field from differing between renders.
	WhatSteadies
	// WhereInApplication asks for the line of a field of the Application; Key is not used.
	WhereInApplication
	// WhereWritten asks for the line of the value whose path is Field, in the source that renders Key.
	WhereWritten
)

// Trace answers queries, in their order.
type Trace struct {
	Causes [][]Cause
	// Incomplete is set where the budget of renders ran out.
	Incomplete bool
}

// NoteKind is the kind of a Note.
type NoteKind string

// The kinds of Note.
const (
	// Unread is a value that no template reads.
	Unread NoteKind = "unread"
	// Overridden is a value that a later file or parameter replaces.
	Overridden NoteKind = "overridden"
	// Swallowed is a zero or false that a template's default function treats as unset.
	Swallowed NoteKind = "swallowed"
	// Misread is text that Helm reads otherwise than it was meant.
	Misread NoteKind = "misread"
	// Helm4 is input that Helm 3 and Helm 4 read differently.
	Helm4 NoteKind = "helm4"
)

// Note is a remark on a value.
type Note struct {
	Kind NoteKind
	// Causes starts with the value that the note is about.
	Causes []Cause
	// Detail says what happens, in a sentence that holds no secret.
	Detail string
	// Harmless is set where the note is true but nothing is lost, such as an unread value that equals the default.
	Harmless bool
	// Twice is set where a later entry with the same key takes the place of this one.
	Twice bool `json:",omitempty"`
	// Helm3Only is set where Helm 4 reads the value as it was meant.
	Helm3Only bool
	// Printed is the value as the template prints it, which may be a secret.
	Printed string
	// Suggestion is the path that was probably meant.
	Suggestion object.Path `json:",omitempty"`
	// Edits would mend it.
	Edits []Edit `json:",omitempty"`
}

// Op is what an Edit does.
type Op string

// The kinds of Op.
const (
	// Set gives Path the Value.
	Set Op = "set"
	// Remove takes Path out.
	Remove Op = "remove"
	// Move puts what is at Path under To.
	Move Op = "move"
	// Append adds Value to the list at Path.
	Append Op = "append"
	// Quote puts the text at Path in quotes.
	Quote Op = "quote"
	// Clean replaces the typographic quotes and spaces on the line with plain ones.
	Clean Op = "clean"
	// Join makes one map of a key that is written twice.
	Join Op = "join"
)

// Edit is a change of a file that the user keeps.
type Edit struct {
	Op Op
	// At is the value, manifest field or Application field to change. Where it is not in a file of the user's,
	// the edit goes to the app's last values file.
	At    Cause
	To    object.Path `json:",omitempty"`
	Value any         `json:",omitempty"`
}

// Found is what a search of a folder for Applications turns up.
type Found struct {
	Apps []app.Application
	// Broken lists Applications and ApplicationSets that cannot be read.
	Broken []Broken
	// Skipped lists ApplicationSets that cannot be expanded in full.
	Skipped []Broken
	// Bootstraps are charts and kustomizations that hold Applications; they count unless an app renders them.
	Bootstraps []app.Source
}

// Broken names an Application or ApplicationSet and what is wrong with it.
type Broken struct {
	Name   string
	Origin app.Origin
	Reason string
}

// Add joins another search's results to these.
func (f *Found) Add(other Found) {
	f.Apps, f.Bootstraps = append(f.Apps, other.Apps...), append(f.Bootstraps, other.Bootstraps...)
	f.Broken, f.Skipped = append(f.Broken, other.Broken...), append(f.Skipped, other.Skipped...)
}

// Rewrite is a file before and after an Edit.
type Rewrite struct {
	File          string
	Before, After []byte
	// SecretLines are the lines of either that give a secret by its name or place, trimmed.
	SecretLines []string
}
