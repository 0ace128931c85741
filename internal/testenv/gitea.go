package testenv

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
)

// Gitea is a real Gitea on loopback. It serves Git over HTTP and SSH, Helm packages and an OCI registry.
type Gitea struct {
	URL     string // http://127.0.0.1:port
	SSHURL  string // ssh://git@127.0.0.1:port
	SSHPort int
	// From StartGitea, User is an administrator and Token has every scope. A token also works as a password.
	User, Password, Token string
}

const giteaConfig = `RUN_USER = %[1]s
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = %[2]d
DOMAIN = 127.0.0.1
ROOT_URL = http://127.0.0.1:%[2]d/
OFFLINE_MODE = true
START_SSH_SERVER = true
BUILTIN_SSH_SERVER_USER = git
SSH_LISTEN_HOST = 127.0.0.1
SSH_PORT = %[3]d
SSH_SERVER_HOST_KEYS = ssh/gitea.ed25519
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 10000
[security]
INSTALL_LOCK = true
[service]
DISABLE_REGISTRATION = true
[webhook]
ALLOWED_HOST_LIST = loopback
[repository]
DISABLE_MIGRATIONS = true
[mirror]
ENABLED = false
[actions]
ENABLED = false
[openid]
ENABLE_OPENID_SIGNIN = false
[cron.update_checker]
ENABLED = false
`

var giteaToken = regexp.MustCompile(`\b[0-9a-f]{40}\b`)

// StartGitea starts a server that stops when the test ends. It takes a few seconds.
func StartGitea(t testing.TB) *Gitea {
	t.Helper()
	Program(t, "git")
	program := Program(t, "gitea")
	// Gitea may run as another user, who cannot enter t.TempDir.
	dir, err := os.MkdirTemp("", "gitea-")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	account := unprivileged(t, dir, program)
	port, sshPort := FreePort(t), FreePort(t)
	g := &Gitea{
		URL: fmt.Sprintf("http://127.0.0.1:%d", port), SSHURL: fmt.Sprintf("ssh://git@127.0.0.1:%d", sshPort), SSHPort: sshPort,
		User: "tester", Password: rand.Text(),
	}
	Write(t, dir, Files{"app.ini": fmt.Sprintf(giteaConfig, account.name, port, sshPort)})
	account.own(t, filepath.Join(dir, "app.ini"))
	command := func(args ...string) *exec.Cmd {
		cmd := exec.Command(account.program, append([]string{"--work-path", dir, "--config", filepath.Join(dir, "app.ini")}, args...)...)
		cmd.Dir, cmd.Env, cmd.SysProcAttr = dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "USER=" + account.name}, account.attributes
		return cmd
	}
	run := func(args ...string) string {
		out, err := command(args...).CombinedOutput()
		if err != nil {
			t.Fatalf("gitea %s: %v\n%s", args[0], err, out)
		}
		return string(out)
	}
	run("migrate")
	g.Token = giteaToken.FindString(run("admin", "user", "create", "--admin", "--username", g.User, "--password", g.Password,
		"--email", "tester@example.invalid", "--must-change-password=false", "--access-token", "--access-token-scopes", "all"))
	g.serve(t, command("web"))
	return g
}

func (g *Gitea) serve(t testing.TB, cmd *exec.Cmd) {
	t.Helper()
	log, err := os.Create(filepath.Join(t.TempDir(), "gitea.log"))
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	stopped := make(chan error, 1)
	go func() {
		stopped <- cmd.Wait()
		close(stopped)
	}()
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		<-stopped
	})
	ready := false
	Eventually(func() bool {
		if resp, err := http.Get(g.URL + "/api/healthz"); err == nil {
			ready = resp.Body.Close() == nil && resp.StatusCode == http.StatusOK
		}
		return ready || len(stopped) > 0
	})
	if !ready {
		text, _ := os.ReadFile(log.Name())
		t.Fatalf("Gitea did not become ready:\n%s", text[max(0, len(text)-4000):])
	}
}

// NewUser makes an ordinary user with a token of the given scopes, and returns the server as that user sees it.
func (g *Gitea) NewUser(t testing.TB, name string, scopes ...string) *Gitea {
	t.Helper()
	user := *g
	user.User, user.Password, user.Token = name, rand.Text(), ""
	g.API(t, http.MethodPost, "/admin/users", map[string]any{
		"username": name, "password": user.Password, "email": name + "@example.invalid", "must_change_password": false,
	})
	var token struct{ SHA1 string }
	reply := user.API(t, http.MethodPost, "/users/"+name+"/tokens", map[string]any{"name": "test", "scopes": scopes})
	if err := json.Unmarshal(reply, &token); err != nil {
		t.Fatal(err)
	}
	user.Token = token.SHA1
	return &user
}

// API calls a path below /api/v1 as User and returns the reply. body is sent as JSON unless it is nil.
// A failure ends the test.
func (g *Gitea) API(t testing.TB, method, path string, body any) []byte {
	t.Helper()
	var payload bytes.Buffer
	if body != nil {
		if err := json.NewEncoder(&payload).Encode(body); err != nil {
			t.Fatal(err)
		}
	}
	return g.send(t, method, "/api/v1"+path, "application/json", &payload)
}

// UploadChart adds a packaged chart to the Helm repository of a user or organisation, and returns that repository's URL.
func (g *Gitea) UploadChart(t testing.TB, owner string, archive []byte) string {
	t.Helper()
	repo := "/api/packages/" + owner + "/helm"
	g.send(t, http.MethodPost, repo+"/api/charts", "application/octet-stream", bytes.NewReader(archive))
	return g.URL + repo
}

// Push creates a private repository, pushes every branch and tag of repo to it, and returns its HTTP URL.
func (g *Gitea) Push(t testing.TB, name string, repo *Repo) string {
	t.Helper()
	g.API(t, http.MethodPost, "/user/repos", map[string]any{"name": name, "private": true, "default_branch": "main"})
	url := g.URL + "/" + g.User + "/" + name + ".git"
	repo.Git("-c", "http.extraHeader=Authorization: token "+g.Token, "push", url, "refs/heads/*:refs/heads/*", "refs/tags/*:refs/tags/*")
	return url
}

func (g *Gitea) send(t testing.TB, method, path, contentType string, body io.Reader) []byte {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), method, g.URL+path, body)
	if err != nil {
		t.Fatal(err)
	}
	req.Header.Set("Authorization", "token "+g.Token)
	if g.Token == "" {
		req.SetBasicAuth(g.User, g.Password) // only a password can make a token
	}
	req.Header.Set("Content-Type", contentType)
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	reply, err := io.ReadAll(resp.Body)
	if err != nil || resp.StatusCode >= 300 {
		t.Fatalf("%s %s: %s %v\n%s", method, path, resp.Status, err, reply)
	}
	return reply
}
