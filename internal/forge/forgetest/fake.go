package forgetest

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// dialect is what differs between the fakes. Its methods are called with the lock held.
type dialect interface {
	// admit checks a call's credentials and finds what its path names. It returns nil to let the call through.
	admit(c *call) *reply
	mayClone(p *project, user, password string) bool
	// charge counts a call against the forge's own rate limits, and returns nil if it is within them.
	charge(c *call) *reply
	limited(c *call, wait time.Duration) *reply
	pullRef(number int) string
	webhook(e event) (http.Header, []byte)
}

// fake is what the fakes of GitHub and GitLab share.
type fake struct {
	t        testing.TB
	dialect  dialect
	routes   []route
	dir      string
	root     string // of the API
	group    string // of every project
	inFlight atomic.Int64
	sending  sync.WaitGroup

	mu        sync.Mutex // guards the rest, and all that a project holds
	account   Account
	bot       user
	projects  []*project
	lastID    int64
	writes    int
	faults    []*fault
	throttle  throttle
	unlimited bool
	spent     map[string][]time.Time
}

func (f *fake) start(t testing.TB, d dialect, routes []route) {
	t.Helper()
	f.t, f.dialect, f.routes, f.dir = t, d, routes, t.TempDir()
	// Ids on the hosted forges have outgrown 32 bits.
	f.lastID, f.spent = 1<<32, map[string][]time.Time{}
	server := httptest.NewUnstartedServer(http.HandlerFunc(f.serve))
	f.account.URL, f.account.WebhookSecret = "http://"+server.Listener.Addr().String(), rand.Text()
	server.Start()
	t.Cleanup(func() {
		server.Close()
		f.sending.Wait()
	})
}

// Account returns the bot's credentials.
func (f *fake) Account() Account {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.account
}

// APIURL returns the root of the API, as the forge's CI names it.
func (f *fake) APIURL() string { return f.Account().URL + f.root }

// NewProject makes a private project with the files, if any, on main.
func (f *fake) NewProject(t testing.TB, files map[string]string) Project {
	t.Helper()
	f.mu.Lock()
	defer f.mu.Unlock()
	name := fmt.Sprintf("gitops-%d", len(f.projects)+1)
	dir := filepath.Join(f.dir, name)
	must(t, os.Mkdir(dir, 0o700))
	p := &project{forge: f, id: f.newID(), forkID: f.newID(), name: f.group + "/" + name, repo: newRepository(t, dir)}
	p.url = f.account.URL + "/" + p.name
	if len(files) > 0 {
		p.repo.commit(t, mainBranch, files)
	}
	f.projects = append(f.projects, p)
	return p
}

// Writes counts the API requests that changed something. Signing in is not one.
func (f *fake) Writes() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.writes
}

func (f *fake) newID() int64 {
	f.lastID++
	return f.lastID
}

func (f *fake) project(name string) *project {
	for _, p := range f.projects {
		if strings.EqualFold(p.name, name) {
			return p
		}
	}
	return nil
}

func (f *fake) findUser(matches func(user) bool) (user, bool) {
	for _, u := range []user{f.bot, writer(), reader()} {
		if matches(u) {
			return u, true
		}
	}
	return user{}, false
}

func (f *fake) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	for _, path := range []string{"/info/refs", "/git-upload-pack", "/git-receive-pack"} {
		if name, ok := strings.CutSuffix(r.URL.Path, path); ok {
			f.serveGit(w, r, strings.TrimSuffix(strings.TrimPrefix(name, "/"), ".git"), path, body)
			return
		}
	}
	f.inFlight.Add(1)
	defer f.inFlight.Add(-1)
	answer := f.answer(&call{Request: r, body: body, out: w.Header(), arrived: time.Now()})
	if answer.status == 0 {
		panic(http.ErrAbortHandler)
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(answer.status)
	if answer.body != nil {
		_ = json.NewEncoder(w).Encode(answer.body)
	}
}

func (f *fake) serveGit(w http.ResponseWriter, r *http.Request, name, path string, body []byte) {
	user, password, _ := r.BasicAuth()
	f.mu.Lock()
	p := f.project(name)
	allowed := f.dialect.mayClone(p, user, password)
	f.mu.Unlock()
	switch {
	case !allowed:
		w.Header().Set("WWW-Authenticate", `Basic realm="forge"`)
		http.Error(w, "Invalid username or token.", http.StatusUnauthorized)
	case p == nil:
		http.Error(w, "Repository not found.", http.StatusNotFound)
	default:
		p.repo.serve(w, r, path, body) // with no REMOTE_USER, Git refuses a push
	}
}

func (f *fake) answer(c *call) *reply {
	f.mu.Lock()
	defer f.mu.Unlock()
	handle := f.match(c)
	if handle == nil {
		f.t.Errorf("the fake %s has no route for %s %s", f.account.Kind, c.Method, c.URL.EscapedPath())
		return refuse(http.StatusNotFound, "Not Found")
	}
	if refusal := f.dialect.admit(c); refusal != nil {
		return refusal
	}
	if refusal := f.rateLimit(c); refusal != nil {
		return refusal
	}
	fault := f.takeFault(c)
	if fault != nil && !fault.afterEffect {
		return fault.reply()
	}
	answer := handle(c)
	if c.writes() && answer.status < http.StatusMultipleChoices {
		f.writes++
	}
	if fault != nil {
		return fault.reply()
	}
	return answer
}
