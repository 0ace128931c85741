package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

var (
	// ErrNotFound means that no check has the id, or none in the state that the call needs.
	ErrNotFound = errors.New("no such check")
	// ErrFull means that too many checks are unfinished.
	ErrFull = errors.New("too many checks are waiting")
	// ErrCursor means that a Filter's After did not come from List.
	ErrCursor = errors.New("the cursor is not valid")
)

// Status is how far a check has come.
type Status string

// The statuses.
const (
	Queued  Status = "queued"
	Running Status = "running"
	Done    Status = "done"
	// Failed means that nothing could run, so there is no report.
	Failed Status = "failed"
)

// Finished reports whether the status is final.
func (s Status) Finished() bool { return s == Done || s == Failed }

// Request says what to check: a repository, or a Chart.
type Request struct {
	Repo    string `json:"repo"`
	Ref     string `json:"ref"`
	Base    string `json:"base"`
	Path    string `json:"path"`
	Cluster string `json:"cluster"`
	Chart   *Chart `json:"chart,omitempty"`
	// Pull and Watch say who asked, where the service itself did.
	Pull  *Pull  `json:"pull,omitempty"`
	Watch string `json:"watch,omitempty"`
	// WhatIf is the id of the check whose files were edited for this one.
	WhatIf string `json:"whatIf,omitempty"`
}

// Chart is a published chart with values.
type Chart struct {
	Name    string `json:"name"`
	Repo    string `json:"repo,omitempty"`
	Version string `json:"version,omitempty"`
	// Values is YAML with stand-ins for its secrets.
	Values      string `json:"values,omitempty"`
	Release     string `json:"release,omitempty"`
	Namespace   string `json:"namespace,omitempty"`
	KubeVersion string `json:"kubeVersion,omitempty"`
}

// Pull is a pull request. The Request's Ref is its head commit, and Base its base branch.
type Pull struct {
	Forge        string `json:"forge"`
	Project      string `json:"project"`
	Number       int    `json:"number"`
	Installation int64  `json:"installation,omitempty"`
	Title        string `json:"title"`
	URL          string `json:"url"`
	Fork         bool   `json:"fork,omitempty"`
}

// Check is a request and what has come of it.
type Check struct {
	Request
	Outcome
	ID     string
	Status Status
	// Stage is what a running check is doing.
	Stage string
	// Commits is what the refs pointed to when the run began, or empty before that is known.
	Commits      string
	SupersededBy string
	// Attempts counts the starts that a shutdown did not hand back.
	Attempts          int
	Created, Finished time.Time
}

// Outcome is the end of a check: an Error, or a Report in JSON with its Verdict.
type Outcome struct {
	Error, Verdict string
	Report         []byte
	// Detail is the JSON of what the pages show beyond the report. Of the ways to read a check, only Store.Outcome sets it.
	Detail []byte
}

// details is the part of a Request that has no columns.
type details struct {
	Chart *Chart `json:"chart,omitempty"`
	Pull  *Pull  `json:"pull,omitempty"`
}

const columns = `id, status, repo, ref, base, path, cluster, watch, what_if, details, stage, commits, superseded_by, attempts, error, verdict,
	created_at, finished_at`

func scan(row interface{ Scan(...any) error }) (c Check, err error) {
	var text []byte
	var created int64
	var finished sql.NullInt64
	err = row.Scan(&c.ID, &c.Status, &c.Repo, &c.Ref, &c.Base, &c.Path, &c.Cluster, &c.Watch, &c.WhatIf, &text, &c.Stage, &c.Commits,
		&c.SupersededBy, &c.Attempts, &c.Error, &c.Verdict, &created, &finished)
	if errors.Is(err, sql.ErrNoRows) {
		return c, ErrNotFound
	} else if err != nil {
		return c, err
	}
	if c.Created = time.UnixMilli(created).UTC(); finished.Valid {
		c.Finished = time.UnixMilli(finished.Int64).UTC()
	}
	var d details
	err = json.Unmarshal(text, &d)
	c.Chart, c.Pull = d.Chart, d.Pull
	return c, err
}

// Peek returns a check without its report.
func (s *Store) Peek(ctx context.Context, id string) (Check, error) {
	return scan(s.db.QueryRowContext(ctx, `SELECT `+columns+` FROM checks WHERE id = $1`, storable(id)))
}

// Get returns a check with its report.
func (s *Store) Get(ctx context.Context, id string) (Check, error) {
	c, err := s.Peek(ctx, id)
	if err != nil || c.Status != Done {
		return c, err
	}
	err = s.db.QueryRowContext(ctx, `SELECT report FROM reports WHERE id = $1`, id).Scan(&c.Report)
	if errors.Is(err, sql.ErrNoRows) {
		err = ErrNotFound // It has just expired.
	}
	return c, err
}

// Filter narrows a list of checks. An empty field matches all.
type Filter struct {
	Repo, Status, Verdict, Watch string
	// Search is a part of the repository, ref, chart's name or pull request's title, in any case.
	Search string
	Pull   int
	// After is the cursor that List returned.
	After string
	// Limit defaults to 50.
	Limit int
}

// List returns checks without their reports, newest first, and a cursor where there are more. It leaves out what-ifs.
func (s *Store) List(ctx context.Context, f Filter) (checks []Check, next string, err error) {
	if f.Limit <= 0 {
		f.Limit = 50
	}
	where, args, err := f.condition()
	if err != nil {
		return nil, "", err
	}
	rows, err := s.db.QueryContext(ctx, `SELECT `+columns+` FROM checks WHERE `+where+` ORDER BY created_at DESC, id DESC LIMIT `+strconv.Itoa(f.Limit+1), args...)
	if err != nil {
		return nil, "", err
	}
	defer rows.Close()
	for rows.Next() {
		if len(checks) == f.Limit {
			last := checks[f.Limit-1]
			return checks, fmt.Sprintf("%d-%s", last.Created.UnixMilli(), last.ID), nil
		}
		c, err := scan(rows)
		if err != nil {
			return nil, "", err
		}
		checks = append(checks, c)
	}
	return checks, "", rows.Err()
}

func (f Filter) condition() (where string, args []any, err error) {
	where = "what_if = ''"
	and := func(condition string, values ...any) {
		for _, value := range values {
			args = append(args, value)
			condition = strings.Replace(condition, "?", "$"+strconv.Itoa(len(args)), 1)
		}
		where += " AND " + condition
	}
	for _, equal := range [][2]string{{"repo", f.Repo}, {"status", f.Status}, {"verdict", f.Verdict}, {"watch", f.Watch}} {
		if equal[1] != "" {
			and(equal[0]+" = ?", storable(equal[1]))
		}
	}
	if f.Pull != 0 {
		and("pull = ?", f.Pull)
	}
	if f.Search != "" {
		literal := strings.NewReplacer("!", "!!", "%", "!%", "_", "!_").Replace(storable(f.Search))
		and(`lower(repo || ' ' || ref || ' ' || title) LIKE lower(?) ESCAPE '!'`, "%"+literal+"%")
	}
	if f.After != "" {
		text, id, _ := strings.Cut(f.After, "-")
		created, err := strconv.ParseInt(text, 10, 64)
		if err != nil || id == "" {
			return "", nil, ErrCursor
		}
		and("(created_at, id) < (?, ?)", created, storable(id))
	}
	return where, args, nil
}

// Counts sums up the queue of all replicas. oldestQueued is zero where none waits.
func (s *Store) Counts(ctx context.Context) (queued, running int, oldestQueued time.Time, err error) {
	var oldest sql.NullInt64
	err = s.db.QueryRowContext(ctx, `
		SELECT count(*) FILTER (WHERE status = 'queued'), count(*) FILTER (WHERE status = 'running'), min(created_at) FILTER (WHERE status = 'queued')
		FROM checks WHERE `+unfinished).Scan(&queued, &running, &oldest)
	if oldest.Valid {
		oldestQueued = time.UnixMilli(oldest.Int64)
	}
	return queued, running, oldestQueued, err
}

// Expire has a check deleted after a while, even if others are kept for longer.
func (s *Store) Expire(ctx context.Context, id string, after time.Duration) error {
	_, err := s.db.ExecContext(ctx, `UPDATE checks SET expires_at = `+s.now+` + $1 WHERE id = $2`, after.Milliseconds(), id)
	return err
}
