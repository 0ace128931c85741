package check

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/driftlens/driftlens/internal/policy"
	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/internal/secret"
	"github.com/driftlens/driftlens/report"
	"github.com/driftlens/driftlens/rules"
)

// readPolicy reads the file that the user names, or else those at the repository's root and in the folder being checked.
func (r *run) readPolicy() error {
	files, err := r.policyFiles()
	if err != nil {
		return err
	}
	parsed, err := policy.Parse(Rules(), files...)
	if err == nil {
		r.policy = *parsed
	}
	return err
}

func (r *run) policyFiles() (files []policy.File, err error) {
	if r.Config != "" {
		data, err := ReadFile(r.Config)
		if err != nil {
			return nil, fmt.Errorf("--config: %w", err)
		}
		return []policy.File{{Name: r.Config, Data: data}}, nil
	}
	if r.Chart != nil {
		return nil, nil
	}
	tree, side := fs.ReadFileFS(r.checkout.Head), ""
	if r.plugin != nil {
		tree = r.head.sources.folder
	} else if r.tip.tree != nil {
		tree, side = r.tip.tree, "on the base, "
	}
	for _, dir := range slices.Compact([]string{".", path.Join(r.checkout.Subdir, strings.TrimPrefix(r.Path, "/"))}) {
		name := path.Join(dir, policy.FileName)
		data, err := tree.ReadFile(name)
		if errors.Is(err, fs.ErrNotExist) {
			name = strings.TrimSuffix(name, ".yaml") + ".yml"
			data, err = tree.ReadFile(name)
		}
		if err == nil {
			files = append(files, policy.File{Name: side + name, Dir: dir, Data: data})
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("%s%w", side, err)
		}
	}
	return files, nil
}

// rules includes those that are off: they still say what restarts, and keep later rules from reporting the same fault.
func (r *run) rules() []rules.Rule { return slices.Concat(Rules(), r.policy.Rules()) }

// admit applies the policy to a finding, and reports whether it still counts.
func (w *writer) admit(f *report.Finding, causes []rendered.Cause) bool {
	if f.Severity = w.policy.Severity(w.pass.Application, *f); f.Severity == policy.Off {
		return false
	}
	var remarks []string
	for _, c := range w.ignoreComments(causes) {
		where := fmt.Sprintf("the ignore comment at %s:%d", c.file, c.Line)
		switch {
		case !slices.Contains(c.Rules, f.Rule):
			if w.misspells(c.Comment, f.Rule) {
				remarks = append(remarks, fmt.Sprintf("%s names no rule; did you mean %s?", where, f.Rule))
			}
		case w.policy.NoComments:
			remarks = append(remarks, where+" does not count, as the policy sets ignoreComments to false")
		case c.Reason == "":
			remarks = append(remarks, where+" gives no reason, so it silences nothing")
		default:
			f.Reason = oneLine(w.pass.Mask.Text(secret.ScrubNamed(c.Reason)))
			w.entry.Silenced = append(w.entry.Silenced, *f)
			return false
		}
	}
	slices.Sort(remarks)
	f.Evidence = append(f.Evidence, slices.Compact(remarks)...)
	return true
}

func (w *writer) misspells(c policy.Comment, id string) bool {
	return slices.ContainsFunc(c.Rules, func(written string) bool {
		return policy.Suggest(written, []string{id}) != "" && !slices.ContainsFunc(w.rules(), func(r rules.Rule) bool { return r.ID == written })
	})
}

type comment struct {
	policy.Comment
	file string
}

// ignoreComments returns the comments at the causes, and the Application's where no cause is a line that the user set.
func (w *writer) ignoreComments(causes []rendered.Cause) (out []comment) {
	add := func(file string, comments []policy.Comment) {
		for _, c := range comments {
			out = append(out, comment{c, file})
		}
	}
	own := false
	for _, c := range causes {
		// The line of a removed value is one of the base.
		if c.Repo == "" && c.Line > 0 && c.Role != rendered.RemovedValue {
			add(c.File, w.commentsIn(c.File).At(c.Line))
			own = own || c.Role == rendered.UserValue || c.Role == rendered.Manifest
		}
	}
	if origin := w.pass.Origin; !own && !w.pass.Deleted && origin.File != "" {
		add(origin.File, w.commentsIn(origin.File).InDocument(origin.Line))
	}
	return out
}

func (r *run) commentsIn(file string) *policy.Comments {
	known, ok := r.comments.Load(file)
	if !ok {
		known, _ = r.comments.LoadOrStore(file, policy.ReadComments(r.headFile(file)))
	}
	return known.(*policy.Comments)
}

// headFile returns a file that a cause names. One that cannot be read is empty, and so silences nothing.
func (r *run) headFile(name string) (data []byte) {
	if r.flags != nil {
		if i := slices.IndexFunc(r.flags.Files, func(f rendered.File) bool { return f.Name == name }); i >= 0 {
			return r.flags.Files[i].Data
		}
	}
	if r.plugin != nil {
		data, _ = r.head.sources.folder.ReadFile(name)
	} else if r.checkout.Head != nil {
		data, _ = r.head.sources.readOwn(name)
	}
	return data
}
