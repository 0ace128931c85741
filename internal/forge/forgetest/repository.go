package forgetest

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/http/cgi"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/driftlens/driftlens/internal/testenv"
)

// repository is a bare Git repository. Its owner does the locking, but for serve, which needs none.
type repository struct {
	program, dir string
	branches     map[string]string // name to commit
	commits      map[string]string // commit to the branch that it was made on, or "" for a fork's
	diffs        map[string][]changedFile
}

func newRepository(t testing.TB, dir string) *repository {
	t.Helper()
	r := &repository{
		program: testenv.Program(t, "git"), dir: dir,
		branches: map[string]string{}, commits: map[string]string{}, diffs: map[string][]changedFile{},
	}
	r.mustGit(t, "", "init", "--bare", "--template=", "--initial-branch", mainBranch)
	return r
}

// environment keeps the developer's configuration out.
func (r *repository) environment() []string {
	return []string{
		"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_TERMINAL_PROMPT=0",
		"GIT_CONFIG_PARAMETERS='core.fsync=none' 'uploadpack.allowAnySHA1InWant=true' 'uploadpack.allowFilter=true'",
	}
}

func (r *repository) git(stdin string, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.Command(r.program, append([]string{"--git-dir", r.dir}, args...)...)
	cmd.Env, cmd.Stdin, cmd.Stderr = r.environment(), strings.NewReader(stdin), &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("git: %w: %s", err, &stderr)
	}
	return string(out), nil
}

func (r *repository) mustGit(t testing.TB, stdin string, args ...string) string {
	t.Helper()
	out, err := r.git(stdin, args...)
	must(t, err)
	return strings.TrimSpace(out)
}

// commit adds to a branch, which starts at main if it is new.
func (r *repository) commit(t testing.TB, branch string, files map[string]string) string {
	t.Helper()
	sha := r.write(t, "refs/heads/"+branch, cmp.Or(r.branches[branch], r.branches[mainBranch]), files)
	r.branches[branch], r.commits[sha] = sha, branch
	return sha
}

// advance moves main to a commit.
func (r *repository) advance(t testing.TB, sha string) {
	t.Helper()
	r.mustGit(t, "", "update-ref", "refs/heads/"+mainBranch, sha)
	r.branches[mainBranch] = sha
}

// commitAside makes a commit on top of main that only ref points to.
func (r *repository) commitAside(t testing.TB, ref string, files map[string]string) string {
	t.Helper()
	sha := r.write(t, ref, r.branches[mainBranch], files)
	r.commits[sha] = ""
	return sha
}

// write needs one process and no work tree. The numbered message keeps equal changes from being one commit.
func (r *repository) write(t testing.TB, ref, parent string, files map[string]string) string {
	t.Helper()
	var script strings.Builder
	fmt.Fprintf(&script, "commit %s\nmark :1\ncommitter test <test@example.com> %d +0000\ndata <<END\nChange %d\nEND\n",
		ref, time.Now().Unix(), len(r.commits)+1)
	if parent != "" {
		fmt.Fprintf(&script, "from %s\n", parent)
	}
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
	for name, content := range files {
		if content == "" {
			fmt.Fprintf(&script, "D \"%s\"\n", escape.Replace(name))
		} else {
			fmt.Fprintf(&script, "M 100644 inline \"%s\"\ndata %d\n%s\n", escape.Replace(name), len(content), content)
		}
	}
	return r.mustGit(t, script.String()+"\nget-mark :1\n", "fast-import", "--quiet")
}

// resolve returns the commit that a branch or a full id names, or "".
func (r *repository) resolve(name string) string {
	if _, ok := r.commits[name]; ok {
		return name
	}
	return r.branches[name]
}

// serve answers a request of Git's smart HTTP protocol. path is what follows the repository's name.
func (r *repository) serve(w http.ResponseWriter, req *http.Request, path string, body []byte) {
	// CGI takes no chunked body.
	req = req.Clone(req.Context())
	req.URL.Path, req.TransferEncoding = path, nil
	req.Body, req.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	backend := cgi.Handler{
		Path: r.program, Args: []string{"http-backend"}, Dir: r.dir, Stderr: io.Discard,
		Env: append(r.environment(), "GIT_PROJECT_ROOT="+r.dir, "GIT_HTTP_EXPORT_ALL=1"),
	}
	backend.ServeHTTP(w, req)
}
