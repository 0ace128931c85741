package rendered

import "context"

// Read is one question that the renderer has put to its Sources. The same answers give the same render.
type Read struct {
	Op ReadOp
	// URL and Version name a repository and its revision, a chart's repository and version, or a file on the web.
	URL, Version string `json:",omitempty"`
	// Name is a path in the repository, or the chart's name.
	Name string `json:",omitempty"`
}

// ReadOp is the kind of a Read.
type ReadOp string

// The kinds of ReadOp.
const (
	ReadTree  ReadOp = "tree"
	ReadFile  ReadOp = "read"
	ReadStat  ReadOp = "stat"
	ReadLstat ReadOp = "lstat"
	ReadLink  ReadOp = "link"
	ReadDir   ReadOp = "list"
	ReadChart ReadOp = "chart"
	ReadURL   ReadOp = "url"
	// ReadOther stands for input that cannot be asked for again: the commit's id, or an answer that was a failure.
	ReadOther ReadOp = "other"
)

// Surveyed is a Read of a survey, with what it found.
type Surveyed struct {
	Read
	// Present is set for a file that exists, and NamesApps where it looks as if it could define an Application.
	Present, NamesApps bool `json:",omitempty"`
}

// ChartDigester is Sources that can name an archive by its SHA-256, so that a renderer that has it need not get it again.
// It refuses whatever Chart would.
type ChartDigester interface {
	ChartDigest(ctx context.Context, repo, name, version string) (string, error)
}
