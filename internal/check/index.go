package check

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"sync"

	"github.com/driftlens/driftlens/internal/app"
	"github.com/driftlens/driftlens/internal/index"
	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/internal/source"
)

// memory is a run's use of the index. It is nil for a run without one.
type memory struct {
	// index is decoded while the repository is searched.
	index func() *index.Index
	name  string
	// settings holds, by cluster, the digest of all in a request but the app.
	settings sync.Map
}

// openIndex leaves out the runs that see other files than the repository has.
func (r *run) openIndex(dir string) {
	if !r.indexed || r.round != nil || r.standIns != nil {
		return
	}
	if build := buildID(); build != "" {
		name := fmt.Sprintf("index %s %q %q %q %d %d", build, r.checkout.Name, r.checkout.Dir, dir, r.Sources.URLTime, r.spending.renderMemory)
		data := r.session.Recall(name)
		r.memory = &memory{index: sync.OnceValue(func() *index.Index { return index.Decode(data) }), name: name}
		go r.memory.index()
	}
}

func (m *memory) save(session *source.Session) {
	if m == nil {
		return
	}
	if data := m.index().Encode(); data != nil {
		session.Remember(m.name, data)
	}
}

// buildID tells this program from any other build, or is empty. The linker puts a digest of the program near its start.
func buildID() string {
	program, err := os.Executable()
	if err != nil {
		return ""
	}
	file, err := os.Open(program)
	if err != nil {
		return ""
	}
	defer file.Close()
	hash := sha256.New()
	info, err := file.Stat()
	if _, unread := io.CopyN(hash, file, 64<<10); err != nil || unread != nil {
		return ""
	}
	build, _ := debug.ReadBuildInfo()
	fmt.Fprint(hash, info.Size(), build)
	return fmt.Sprintf("%x", hash.Sum(nil))
}

// indexable reports whether the index can tell all that the app reads. A source without a URL reads the repository
// in the way that is otherwise only for the lines of the Application, which no entry depends on.
func (n *node) indexable() bool {
	return n.side.run.memory != nil && !slices.ContainsFunc(n.AllSources(), func(s app.Source) bool { return s.RepoURL == "" || s.Restated().RepoURL == "" })
}

func (n *node) surveyQuestion() index.Digest {
	return sha256.Sum256([]byte("survey\x00" + n.side.run.instance(n.Application) + "\x00" + n.definition()))
}

func (n *node) renderQuestion(ctx context.Context) index.Digest {
	m, cluster := n.side.run.memory, n.Spec.Destination.Cluster()
	settings, known := m.settings.Load(cluster)
	if !known {
		request := n.side.run.request(ctx, n.Application)
		request.App, request.Instance = app.Application{}, ""
		settings = sha256.Sum256([]byte(object.Text(request)))
		m.settings.Store(cluster, settings)
	}
	return sha256.Sum256(fmt.Appendf(nil, "render\x00%x%x", settings, n.surveyQuestion()))
}

// recallSurvey takes the app's survey from the index, if that has it.
func (n *node) recallSurvey(ctx context.Context) {
	if !n.indexable() {
		return
	}
	if facts, ok := n.side.run.memory.index().Find(n.surveyQuestion(), n.side.surveyAnswers.from(ctx, ownOnly{n.side.sources})); ok {
		n.survey.CompareAndSwap(nil, n.side.newSurvey(ctx, facts.Reads))
	}
}

func (n *node) rememberSurvey(ctx context.Context, reads []rendered.Surveyed) {
	if n.indexable() {
		n.side.run.memory.index().Add(n.surveyQuestion(), n.side.surveyAnswers.from(ctx, ownOnly{n.side.sources}), index.Facts{Reads: storable(reads)})
	}
}

// recallOutline returns a result with nothing but the keys of the app's objects and its values files, or nil.
func (n *node) recallOutline(ctx context.Context) *rendered.Result {
	if !n.indexable() {
		return nil
	}
	facts, ok := n.side.run.memory.index().Find(n.renderQuestion(ctx), n.side.renderAnswers.from(ctx, n.side.sources))
	if !ok {
		return nil
	}
	outline := &rendered.Result{ValuesFiles: facts.ValuesFiles}
	for _, key := range facts.Keys {
		outline.Objects = append(outline.Objects, rendered.Object{Key: key, Object: object.Object{}})
	}
	return outline
}

func (n *node) rememberOutline(ctx context.Context, result *rendered.Result) {
	facts := index.Facts{ValuesFiles: result.ValuesFiles}
	for _, read := range result.Reads {
		facts.Reads = append(facts.Reads, rendered.Surveyed{Read: read})
	}
	facts.Reads, result.Reads = storable(facts.Reads), nil
	if !n.indexable() || result.Partial {
		return
	}
	for _, o := range result.Objects {
		if secretName(o, result.Secrets) {
			return
		}
		facts.Keys = append(facts.Keys, o.Key)
	}
	n.side.run.memory.index().Add(n.renderQuestion(ctx), n.side.renderAnswers.from(ctx, n.side.sources), facts)
}

// secretName reports whether an object's key holds a secret, or something made from one.
func secretName(o rendered.Object, secrets []string) bool {
	key := o.Key.Namespace + "/" + o.Key.Name
	return object.Field("metadata", "name").OverlapsAny(o.Secret) || object.Field("metadata", "namespace").OverlapsAny(o.Secret) ||
		slices.ContainsFunc(secrets, func(secret string) bool { return len(secret) >= 4 && strings.Contains(key, secret) })
}

// storable leaves out the reads of the Application's own file, and the address of a file on the web, which may be a secret.
func storable(reads []rendered.Surveyed) (out []rendered.Surveyed) {
	for _, read := range reads {
		if read.Op == rendered.ReadURL {
			out = append(out, rendered.Surveyed{Read: rendered.Read{Op: read.Op}})
		} else if read.URL != "" || read.Op == rendered.ReadOther || read.Op == rendered.ReadChart {
			out = append(out, read)
		}
	}
	return out
}

// answers holds what one side's sources say to the index's reads.
type answers struct {
	mu    sync.RWMutex
	known map[rendered.Read]string
}

func (a *answers) from(ctx context.Context, from rendered.Sources) index.Answers {
	return func(read rendered.Read) (string, bool) {
		a.mu.RLock()
		text, known := a.known[read]
		a.mu.RUnlock()
		if !known {
			text = answer(ctx, from, read)
			a.mu.Lock()
			defer a.mu.Unlock()
			if a.known == nil {
				a.known = map[rendered.Read]string{}
			}
			a.known[read] = text
		}
		return text, text != ""
	}
}

// answer returns text that differs wherever the answer to the read does. It is empty where that cannot be told,
// and for an address with a login, which the index may not hold.
func answer(ctx context.Context, from rendered.Sources, read rendered.Read) string {
	if plain := strings.Replace(read.URL+" "+read.Name, "git@", "", 1); read.Op == rendered.ReadTree || read.Op == rendered.ReadChart {
		for address := range strings.FieldsSeq(plain) {
			if source.Redact(address) != address {
				return ""
			}
		}
	}
	text, err := ask(ctx, from, read)
	switch {
	case err == nil:
		return "=" + text
	case errors.Is(err, errElsewhere):
		return "elsewhere"
	case errors.Is(err, fs.ErrNotExist) && read.Op != rendered.ReadTree && read.Op != rendered.ReadChart:
		return "absent"
	}
	return ""
}

var errUnpinned = errors.New("it cannot be told whether this is as it was")

func ask(ctx context.Context, from rendered.Sources, read rendered.Read) (string, error) {
	digester, reachesOut := from.(rendered.ChartDigester)
	switch {
	case read.Op == rendered.ReadOther, read.Op == rendered.ReadURL && reachesOut:
		return "", errUnpinned
	case read.Op == rendered.ReadChart && reachesOut:
		return digester.ChartDigest(ctx, read.URL, read.Name, read.Version)
	case read.Op == rendered.ReadChart, read.Op == rendered.ReadURL:
		return "", errElsewhere
	}
	tree, err := from.Tree(ctx, read.URL, read.Version)
	if err != nil {
		return "", err
	}
	files, ok := tree.Files.(*source.Tree)
	if !ok {
		return "", errUnpinned
	}
	switch read.Op {
	case rendered.ReadTree:
		return fmt.Sprintf("%q%q", tree.Repo, tree.EscapingLink), nil
	case rendered.ReadFile:
		return files.ContentID(read.Name)
	case rendered.ReadLink:
		return files.ReadLink(read.Name)
	case rendered.ReadStat:
		return fileType(files.Stat(read.Name))
	case rendered.ReadLstat:
		return fileType(files.Lstat(read.Name))
	case rendered.ReadDir:
		entries, err := files.ReadDir(read.Name)
		hash := sha256.New()
		for _, entry := range entries {
			fmt.Fprintf(hash, "%q%d", entry.Name(), entry.Type())
		}
		return fmt.Sprintf("%x", hash.Sum(nil)), err
	}
	return "", errUnpinned
}

func fileType(info fs.FileInfo, err error) (string, error) {
	if err != nil {
		return "", err
	}
	return info.Mode().Type().String(), nil
}
