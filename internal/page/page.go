// Package page holds what the service gives each web page to show.
package page

import (
	"errors"
	"time"

	"github.com/driftlens/driftlens/internal/detail"
	"github.com/driftlens/driftlens/internal/store"
	"github.com/driftlens/driftlens/report"
)

// ErrNotFound means that a page names an app, resource or view that its report lacks.
var ErrNotFound = errors.New("the report has no such part")

// Page is one of the types here that embed Frame.
type Page interface{ Surroundings() Frame }

// Frame is what every page has.
type Frame struct {
	// User is who is signed in through OIDC, or "".
	User string
	Now  time.Time
}

// Surroundings implements Page.
func (f Frame) Surroundings() Frame { return f }

// Home lists checks and watches, and has the forms that start a check.
type Home struct {
	Frame
	Checks []store.Check
	// Filter is what narrowed the list, and Next the cursor of the following page.
	Filter  store.Filter
	Next    string
	Watches []Watch
	// Clusters are the names that a request can give.
	Clusters []string
	// Form is what was entered, where Refusal says why it was not taken.
	Form    store.Request
	Refusal string
}

// Watch is what a watch last found. CheckID is empty before its first check.
type Watch struct {
	Name, Repo, Cluster, CheckID, Error string
	Checked                             time.Time
	// Apps are in the order of the report's.
	Apps []WatchedApp
}

// WatchedApp sums up an app of a watch.
type WatchedApp struct {
	Name                        string
	Errored                     bool
	Errors, Warnings, OutOfSync int
}

// Check is a check's own page: its progress, its failure, or its verdict and findings.
type Check struct {
	Frame
	Check store.Check
	// Report is nil unless the check is done. Detail is also nil where an earlier version stored the report.
	Report *report.Report
	Detail *detail.Detail
}

// App is the page of Report.Apps[Index], with its differences and values.
type App struct {
	Check
	Index int
	// Edits are the files, by name, of a what-if that could not run, and Refusal says why.
	Edits   map[string]string
	Refusal string
}

// Lines is a part of one resource's differences that the app's page leaves to be loaded on demand.
type Lines struct {
	App
	Resource int
	// View is "change", "live" or "head".
	View string
	// From and To choose rows; To is zero for the resource's whole folded body.
	From, To int
	// Bare leaves out the page around them, for a script to insert.
	Bare bool
}

// Problem is an error.
type Problem struct {
	Frame
	Status int
	Detail string
}
