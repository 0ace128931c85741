package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/driftlens/driftlens/internal/plan"
	"github.com/driftlens/driftlens/internal/rendered"
)

// shelf knows every app that may read a file, on head and base, checked or not. It is safe for concurrent use.
type shelf struct {
	*run
	readers []*reader
	// err is set where not all apps are known, so that no file is safe.
	err error
}

// reader is an app with what it knows to be secret.
type reader struct {
	*node
	// known is set where a whole render was at hand, which tells what the app reads without a survey.
	known bool

	once sync.Once
	// files holds the files that it takes values or objects from, with their links followed.
	files map[string]bool
	// hidden holds the secrets that its report masks wherever they stand.
	hidden []string
}

// newShelf needs an open, detailed run in which nothing is being rendered.
func (r *run) newShelf(ctx context.Context) *shelf {
	s := &shelf{run: r}
	for _, narrow := range []*side{r.head, r.base} {
		if narrow == nil {
			continue
		}
		nodes := slices.Concat(narrow.apps, narrow.boots)
		if r.flags == nil && path.Join(".", r.checkout.Subdir, strings.TrimPrefix(r.Path, "/")) != "." {
			// The apps outside the folder that is checked read files too.
			wide := r.newSide(narrow.sources.onBase)
			wide.sources = narrow.sources
			found, err := r.engine.Discover(ctx, wide.sources, ".", r.Clusters)
			if err != nil {
				s.err = errors.New("the apps that may read it cannot be listed")
			}
			wide.find(ctx, found)
			nodes = append(nodes, slices.DeleteFunc(slices.Concat(wide.apps, wide.boots), func(n *node) bool {
				return slices.ContainsFunc(nodes, func(old *node) bool {
					return old.Name == n.Name && definition(old.Application) == definition(n.Application)
				})
			})...)
		}
		for _, n := range nodes {
			s.readers = append(s.readers, &reader{node: n, known: n.result != nil && !n.result.Partial})
		}
	}
	return s
}

// reading is a file with all that its readers know to be secret.
type reading struct {
	rendered.Showing
	// givesValues is set where an app on head takes values from it.
	givesValues bool
}

// reading renders the apps that may read a file. Its error says why the file cannot be made safe.
func (s *shelf) reading(ctx context.Context, id fileID) (out reading, err error) {
	resolved := id.name
	if id.repo == "" {
		resolved = s.resolve(id.name)
	}
	var direct, near []*reader
	var nodes []*node
	for _, n := range s.readers {
		defines := id.repo == "" && n.Origin.File != "" && (n.Origin.File == id.name || n.Origin.File == resolved)
		names, holds := n.namesValues(id.name) || n.namesValues(resolved), n.holds(resolved)
		reads := defines || s.flags != nil || id.repo != "" && (names || holds)
		if !n.known && s.flags == nil {
			inputs := n.inputs(ctx)
			reads = reads || id.repo == "" && (inputs.failed || inputs.read[resolved] || inputs.elsewhere && names)
		}
		if !n.known && !reads && !names && !holds {
			continue
		}
		result, _ := n.render(ctx)
		if result != nil {
			n.once.Do(func() { n.learn(result) })
		}
		// An Application with no values of its own holds nothing that only a render could tell.
		harmless := defines && !names && !slices.ContainsFunc(n.AllSources(), hasInlineValues)
		switch {
		case result != nil && (n.files[resolved] || defines && !result.Partial):
			direct, nodes = append(direct, n), append(nodes, n.node)
		case (result == nil || result.Partial) && reads && !harmless && !n.bootstrap:
			err = fmt.Errorf("app %s may read it and does not render in full on %s, so its secrets are not known", n.Name, n.side.name())
		case result != nil && (names || holds):
			near = append(near, n)
		}
	}
	data, unread := s.content(id, nodes)
	out, whole := newReading(id, data, direct, near)
	if whole {
		unread = errors.New("all of it goes into a Secret")
	}
	return out, cmp.Or(s.err, err, unread)
}

// newReading joins the secrets of the apps that take a file's content with those, as far as the file has them, of the
// apps that only have it within reach. whole is set where the file is itself a secret.
func newReading(id fileID, data []byte, direct, near []*reader) (out reading, whole bool) {
	out.Data = data
	text, onlyValues := strings.TrimSpace(string(data)), false
	var hidden []string
	for _, n := range direct {
		known, file := n.result.Inputs.Secrets, n.valuesFile(id)
		out.givesValues = out.givesValues || file.Name != "" && !n.side.sources.onBase
		onlyValues = onlyValues || file.Name != "" && !file.Inline
		out.Secrets.Data, out.Secrets.Names = append(out.Secrets.Data, known.Data...), append(out.Secrets.Names, known.Names...)
		out.Secrets.Literals, hidden = append(out.Secrets.Literals, known.Literals...), append(hidden, n.hidden...)
	}
	for _, n := range near {
		for _, literal := range n.hidden {
			if strings.Contains(text, strings.TrimSpace(literal)) {
				hidden = append(hidden, literal)
			}
		}
	}
	out.Secrets.Literals = slices.Compact(slices.Sorted(slices.Values(append(out.Secrets.Literals, hidden...))))
	if !onlyValues {
		// In a values file a secret is known by its place. Elsewhere only its text tells, even if that is a plain word.
		out.Passwords = slices.Compact(slices.Sorted(slices.Values(hidden)))
	}
	return out, len(text) > len("{}") && slices.ContainsFunc(hidden, func(literal string) bool { return strings.Contains(literal, text) })
}

func (n *reader) learn(result *rendered.Result) {
	r := n.side.run
	n.files = map[string]bool{}
	for _, file := range result.Inputs.Files {
		if n.files[file.Name] = true; file.Repo == "" {
			n.files[r.resolve(file.Name)] = true
		}
	}
	for _, file := range result.Manifests {
		n.files[r.resolve(file)] = true
	}
	// The result's own list has gained the secrets of whichever other apps were checked.
	own := *result
	own.Secrets = result.Inputs.Secrets.Literals
	mask := plan.MaskerOf(&plan.Release{Application: &n.Application, Head: &own})
	n.hidden = slices.DeleteFunc(slices.Clone(mask.Literals()), func(literal string) bool { return mask.Text(literal) == literal })
}

// namesValues reports whether the app may name a file of this path, in whatever repository, as values or a file parameter.
func (n *node) namesValues(file string) bool {
	for _, source := range n.AllSources() {
		if source.Helm = source.Restated().Helm; source.Helm == nil {
			continue
		}
		entries := slices.Clone(source.Helm.ValueFiles)
		for _, parameter := range source.Helm.FileParameters {
			entries = append(entries, parameter.Path)
		}
		for _, entry := range entries {
			pattern := path.Join(".", source.Path, entry)
			if ref, rest, _ := strings.Cut(entry, "/"); ref == "" || ref[0] == '$' {
				pattern = path.Join(".", rest)
			} else if strings.Contains(entry, "://") {
				pattern, _, _ = strings.Cut(entry, "?")
				pattern = path.Base(pattern)
			}
			if before, _, varies := strings.Cut(pattern, "$"); pattern == file || varies && strings.HasPrefix(file, before) ||
				strings.ContainsAny(pattern, "*?[") && doublestar.MatchUnvalidated(pattern, file) {
				return true
			}
		}
	}
	return false
}

// holds reports whether a file of this path lies in the folder of one of the app's sources.
func (n *node) holds(file string) bool {
	for _, source := range n.AllSources() {
		source = source.Restated()
		if dir := path.Clean(source.Path); source.Path != "" && (dir == "." || strings.HasPrefix(file, dir+"/")) {
			return true
		}
	}
	return false
}

func (s *side) name() string {
	if s.sources.onBase {
		return "the base"
	}
	return "head"
}
