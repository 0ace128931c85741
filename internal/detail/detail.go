// Package detail is what the web pages show beyond a report: whole files and objects, and what links them.
// As in a report, secrets are masked before anything enters it. It is stored as JSON, so fields are only ever added.
package detail

import (
	"time"

	"github.com/driftlens/driftlens/report"
)

// Detail goes with one report.
type Detail struct {
	Files []File `json:"files,omitempty"`
	// Apps has one entry for each of the report's, in the same order.
	Apps []App `json:"apps"`
	// WhatIf is set where the report is of edited files.
	WhatIf *WhatIf `json:"whatIf,omitempty"`
}

// File is a file that the user keeps, at head. Name and Repo are those of a report.Cause in it.
type File struct {
	Name string `json:"name"`
	Repo string `json:"repo,omitempty"`
	// Text has the file's own lines, with a stand-in for each secret.
	Text string `json:"text"`
	// Withheld says why Text is empty, where the file cannot be shown safely.
	Withheld string `json:"withheld,omitempty"`
	// Editable is set where a what-if may change the file.
	Editable bool `json:"editable,omitempty"`
	// Changed lists the lines that differ from the base's.
	Changed []int `json:"changed,omitempty"`
}

// App goes with a report.App.
type App struct {
	// Files are indexes into Detail.Files: the values files in their order, then other files that hold a cause.
	Files []int `json:"files,omitempty"`
	// Resources has one entry for each of the app's, in the same order.
	Resources []Resource `json:"resources,omitempty"`
	// Ignored lists the lines that do nothing, such as an unread or overridden value with all that is under it.
	Ignored []Ignored `json:"ignored,omitempty"`
	// Links say what values set, whether or not they have changed.
	Links []Link `json:"links,omitempty"`
	// Unlinked is set where the budget of renders ran out, so that a line without a Link may still set something.
	Unlinked  bool       `json:"unlinked,omitempty"`
	Restarts  []Restart  `json:"restarts,omitempty"`
	Timelines []Timeline `json:"timelines,omitempty"`
}

// Span is a run of lines, counted from one. To is the last of them.
type Span struct {
	From int `json:"from"`
	To   int `json:"to"`
}

// Ignored is a run of lines in Detail.Files[File].
type Ignored struct {
	File int `json:"file"`
	Span
	Why string `json:"why"`
}

// Resource is an object in its several states. Base to Head is the change, and Live to Synced is what a sync does.
// A line differs between the two only within a field that the report lists, or a CRD's summary, and every such field
// has a line that differs, even where it is masked.
type Resource struct {
	// Head is absent for an object that is removed.
	Head *Text `json:"head,omitempty"`
	// Base is set where the report's Change is changed or removed.
	Base *Text `json:"base,omitempty"`
	// Live and Synced are set where the report's Live is changed, and live content may be shown.
	Live   *Text `json:"live,omitempty"`
	Synced *Text `json:"synced,omitempty"`
}

// Text is an object as YAML.
type Text struct {
	YAML string `json:"yaml"`
	// Fields places each path that the report or a Link names in this object, where it is there.
	Fields map[string]Span `json:"fields,omitempty"`
}

// Field is a field of App.Resources[Resource], with its path as the report writes it. An empty path is the whole object.
type Field struct {
	Resource int    `json:"resource"`
	Path     string `json:"path,omitempty"`
}

// Link is a line of Detail.Files[File], with the fields that move when its value does.
type Link struct {
	File   int     `json:"file"`
	Line   int     `json:"line"`
	Fields []Field `json:"fields"`
}

// Restart is one reason for which workloads restart: values move a field, and the field rolls them.
type Restart struct {
	// Finding is an index into the report.App's findings, or -1 where none is listed.
	Finding  int               `json:"finding"`
	Causes   []report.Cause    `json:"causes,omitempty"`
	Resource report.Ref        `json:"resource"`
	Field    string            `json:"field,omitempty"`
	Rolls    []report.Workload `json:"rolls,omitempty"`
	MayRoll  []report.Workload `json:"mayRoll,omitempty"`
	// Loop is set where it happens again and again.
	Loop bool `json:"loop,omitempty"`
}

// Timeline is the history of a workload that keeps rolling.
type Timeline struct {
	Workload report.Workload `json:"workload"`
	// Finding is an index into the report.App's findings, or -1.
	Finding int `json:"finding"`
	// Revisions are oldest first.
	Revisions []Revision `json:"revisions"`
	Flips     []Flip     `json:"flips"`
}

// Revision is one pod template that a workload has had.
type Revision struct {
	Number int64  `json:"number"`
	Name   string `json:"name"`
	// Created is when the template was first seen; one that comes back gets a new Number only.
	Created time.Time `json:"created,omitzero"`
}

// Flip is a field that differs between revisions.
type Flip struct {
	Path string `json:"path"`
	// Values has the field in each revision: "" where it is absent, and masked values numbered so that equal ones show as such.
	Values []string `json:"values"`
}

// WhatIf says how edited files differ from those in Git, and what that does.
type WhatIf struct {
	// Patch is a unified diff that applies to the real files. Remark says what it leaves out.
	Patch  string `json:"patch"`
	Remark string `json:"remark,omitempty"`
	// Cleared holds the findings that the files have without the edits and lose with them, and Gained the reverse.
	Cleared []AppFinding `json:"cleared,omitempty"`
	Gained  []AppFinding `json:"gained,omitempty"`
}

// AppFinding is a finding with its app's name.
type AppFinding struct {
	App string `json:"app"`
	report.Finding
}
