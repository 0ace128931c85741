// Package report is the result of a check, and its text, JSON, Markdown and SARIF views.
// Secrets are masked before anything enters a Report, so no view needs to mask.
package report

import "slices"

// SchemaVersion is the version of the JSON form.
const SchemaVersion = 1

// Report is the result of one check.
type Report struct {
	SchemaVersion int     `json:"schemaVersion"`
	Verdict       Verdict `json:"verdict"`
	// Repo, Revision and Base say what was checked; Revision is empty for a work tree.
	Repo     string `json:"repo,omitempty"`
	Revision string `json:"revision,omitempty"`
	Base     string `json:"base,omitempty"`
	// Live is "cluster", "snapshot" or "argocd", and empty where nothing was compared with live state.
	Live string `json:"live,omitempty"`
	Apps []App  `json:"apps"`
	// Unaffected names the apps that the change cannot touch, which were not checked.
	Unaffected []string `json:"unaffected,omitempty"`
	// NotChecked says what was left out that belongs to no one app.
	NotChecked []string `json:"notChecked,omitempty"`
}

// Verdict sums up a check.
type Verdict string

// The verdicts.
const (
	Pass Verdict = "pass"
	Warn Verdict = "warn"
	Fail Verdict = "fail"
	// Errored means that an app could not be checked.
	Errored Verdict = "error"
)

// Severity says how sure and how bad a finding is.
type Severity string

// The severities.
const (
	// Error is harm that will happen.
	Error Severity = "error"
	// Warning is harm that is likely, or a value that does nothing.
	Warning Severity = "warning"
	Info    Severity = "info"
)

// AtLeast reports whether s is as bad as other, or worse.
func (s Severity) AtLeast(other Severity) bool {
	order := []Severity{Info, Warning, Error}
	return slices.Index(order, s) >= slices.Index(order, other)
}

// Effect is what happens to the user.
type Effect string

// The effects.
const (
	NeverSyncs    Effect = "never-syncs"
	RestartLoop   Effect = "restart-loop"
	Rollout       Effect = "rollout"
	ApplyFails    Effect = "apply-fails"
	OperatorFails Effect = "operator-fails"
	IgnoredValue  Effect = "ignored-value"
	DataLoss      Effect = "data-loss"
	LiveDrift     Effect = "live-drift"
)

// App is the result for one Application.
type App struct {
	Name string `json:"name"`
	// Namespace and Cluster are its destination.
	Namespace string `json:"namespace"`
	Cluster   string `json:"cluster,omitempty"`
	// File and Line say where it is defined.
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
	// Action is "added" or "removed" where the change adds or deletes the Application itself.
	Action Action `json:"action,omitempty"`
	// Error is set only where the app could not be checked.
	Error      string   `json:"error,omitempty"`
	NotChecked []string `json:"notChecked"`
	// Restarts is what a sync of head restarts; MayRestart is what cannot be decided.
	Restarts   []Workload `json:"restarts"`
	MayRestart []Workload `json:"mayRestart"`
	Findings   []Finding  `json:"findings"`
	// Silenced lists the findings that a comment in the repository silences.
	Silenced  []Finding  `json:"silenced,omitempty"`
	Resources []Resource `json:"resources"`
}

// Workload is something that runs pods.
type Workload struct {
	Kind      string `json:"kind"`
	Name      string `json:"name"`
	Namespace string `json:"namespace,omitempty"`
	// Pods is how many pods restart, where that is known.
	Pods int `json:"pods,omitempty"`
	// Note says more, such as that a primary steps down.
	Note string `json:"note,omitempty"`
}

// Ref names an object.
type Ref struct {
	Group     string `json:"group"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

func (r Ref) String() string {
	if r.Namespace == "" {
		return r.Kind + " " + r.Name
	}
	return r.Kind + " " + r.Namespace + "/" + r.Name
}

// Finding is one thing that a rule found.
type Finding struct {
	Rule     string   `json:"rule"`
	Severity Severity `json:"severity"`
	Effect   Effect   `json:"effect"`
	// Message says what will happen.
	Message string `json:"message"`
	// Introduced is false where the finding is already there on the base. Without a base it is always true.
	Introduced bool     `json:"introduced"`
	Resource   *Ref     `json:"resource,omitempty"`
	Field      string   `json:"field,omitempty"`
	Causes     []Cause  `json:"causes"`
	Evidence   []string `json:"evidence,omitempty"`
	// Advice says what to do; where that is a decision, each entry is one choice.
	Advice []string `json:"advice,omitempty"`
	Links  []string `json:"links,omitempty"`
	Fix    *Fix     `json:"fix,omitempty"`
	// Reason is why a silenced finding was silenced.
	Reason string `json:"reason,omitempty"`
}

// Cause is a place in the inputs that decides a field.
type Cause struct {
	// Path is a values path, or a field of a manifest or Application. It is empty for a template.
	Path string `json:"path"`
	// Role is "value", "default", "unset", "removed", "template", "manifest" or "application".
	Role string `json:"role"`
	// File is relative to the repository's root, or lies in Repo, another repository or a chart, where that is set.
	File string `json:"file,omitempty"`
	Repo string `json:"repo,omitempty"`
	Line int    `json:"line,omitempty"`
	// Text is that line.
	Text string `json:"text,omitempty"`
}

// Fix is an edit that cures a finding.
type Fix struct {
	Summary string `json:"summary"`
	// Patch is a unified diff from the repository's root.
	Patch string `json:"patch"`
	// Verified means that a check with the patch applied lost the finding and gained no worse one.
	Verified bool `json:"verified"`
}

// Resource is an object of an app, with its differences.
type Resource struct {
	Ref
	// Hook is the phase of a hook, or "never" for one that Argo CD does not run. Hooks have no Sync.
	Hook string `json:"hook,omitempty"`
	// Sync is Argo CD's status against live state. It is empty where live state does not cover the object.
	Sync Sync `json:"sync,omitempty"`
	// Change is base to head, and Live is live to head. Each is absent where nothing differs.
	Change *Diff `json:"change,omitempty"`
	Live   *Diff `json:"live,omitempty"`
}

// Sync is an object's status against live state.
type Sync string

// The statuses.
const (
	Synced    Sync = "synced"
	OutOfSync Sync = "out-of-sync"
	// Unknown means that the comparison itself fails.
	Unknown Sync = "unknown"
)

// Action is what happens to an object or field.
type Action string

// The actions.
const (
	Added     Action = "added"
	Changed   Action = "changed"
	Removed   Action = "removed"
	Reordered Action = "reordered"
)

// Diff is how one object differs between two states.
type Diff struct {
	Action Action  `json:"action"`
	Fields []Field `json:"fields,omitempty"`
	// Object is the YAML of an added or removed object.
	Object string `json:"object,omitempty"`
	// Summary stands in for the fields of a CustomResourceDefinition's schema.
	Summary []string `json:"summary,omitempty"`
	// Causes says why a whole object is added or removed, or why Summary's changes come about.
	Causes []Cause `json:"causes,omitempty"`
}

// Field is one difference.
type Field struct {
	Path   string `json:"path"`
	Action Action `json:"action"`
	// Before and After are YAML. A secret is "<masked>" and unstable output "<random>".
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
	// Lines stands in for Before and After where both are text of several lines: it is their unified diff.
	Lines string `json:"lines,omitempty"`
	// Hidden is set where an ignore rule keeps Argo CD from seeing the difference.
	Hidden bool `json:"hidden,omitempty"`
	// Drift is set, in a difference from live state, where the change being checked did not bring it about.
	Drift bool `json:"drift,omitempty"`
	// Manager is who last wrote the live field, where that was not Argo CD.
	Manager string  `json:"manager,omitempty"`
	Causes  []Cause `json:"causes,omitempty"`
}

// Count returns how many findings of a severity count towards the verdict.
func (r *Report) Count(severity Severity) int {
	n := 0
	for _, app := range r.Apps {
		for _, f := range app.Findings {
			if f.Introduced && f.Severity == severity {
				n++
			}
		}
	}
	return n
}

// Judge returns the verdict that follows from the apps.
func (r *Report) Judge() Verdict {
	switch {
	case slices.ContainsFunc(r.Apps, func(app App) bool { return app.Error != "" }):
		return Errored
	case r.Count(Error) > 0:
		return Fail
	case r.Count(Warning) > 0:
		return Warn
	}
	return Pass
}
