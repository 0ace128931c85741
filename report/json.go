package report

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// WriteJSON writes the report as indented JSON. A list that is always present is never null.
func (r *Report) WriteJSON(w io.Writer) error {
	out := *r
	out.SchemaVersion, out.Verdict, out.Apps = SchemaVersion, r.verdict(), list(r.Apps)
	for i := range out.Apps {
		app := &out.Apps[i]
		app.NotChecked, app.Resources = list(app.NotChecked), list(app.Resources)
		app.Restarts, app.MayRestart = list(app.Restarts), list(app.MayRestart)
		app.Findings, app.Silenced = withCauses(app.Findings), withCauses(app.Silenced)
	}
	return encode(w, out)
}

// Read reads what WriteJSON wrote. It refuses a newer schemaVersion.
func Read(in io.Reader) (*Report, error) {
	data, err := io.ReadAll(in)
	if err != nil {
		return nil, fmt.Errorf("read the report: %w", err)
	}
	// The version is read alone first, as a newer report may not fit these types.
	var header struct{ SchemaVersion int }
	switch err := json.Unmarshal(data, &header); {
	case err != nil:
		return nil, fmt.Errorf("not a driftlens report: %w", err)
	case header.SchemaVersion < 1:
		return nil, errors.New("not a driftlens report: it has no schemaVersion")
	case header.SchemaVersion > SchemaVersion:
		return nil, fmt.Errorf("the report has schemaVersion %d and this driftlens reads up to %d: upgrade driftlens", header.SchemaVersion, SchemaVersion)
	}
	var r Report
	if err := json.Unmarshal(data, &r); err != nil {
		return nil, fmt.Errorf("not a driftlens report: %w", err)
	}
	return &r, nil
}

func encode(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// list returns a copy that is never nil.
func list[T any](items []T) []T { return append([]T{}, items...) }

func withCauses(findings []Finding) []Finding {
	findings = list(findings)
	for i := range findings {
		findings[i].Causes = list(findings[i].Causes)
	}
	return findings
}
