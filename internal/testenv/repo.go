package testenv

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Origin is the remote of every Repo.
const Origin = "https://git.example.com/platform/gitops.git"

// Files maps paths to contents.
type Files map[string]string

// Write puts the files under dir.
func Write(t testing.TB, dir string, files Files) {
	t.Helper()
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

// Repo is a Git work tree in a temporary folder, on branch main.
type Repo struct {
	Dir string
	t   testing.TB
}

// NewRepo makes a repository with one commit of the files.
func NewRepo(t testing.TB, files Files) *Repo {
	t.Helper()
	r := &Repo{Dir: t.TempDir(), t: t}
	r.Git("init", "-b", "main")
	r.Git("remote", "add", "origin", Origin)
	r.Commit(files)
	return r
}

// Git runs git in the repository and returns its trimmed output.
func (r *Repo) Git(args ...string) string {
	r.t.Helper()
	config := []string{
		"-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false", "-c", "core.autocrlf=false",
		// Maintenance is one more process for each commit, and newer Gits leave it running while the folder is deleted.
		"-c", "maintenance.auto=false",
	}
	return strings.TrimSpace(Run(r.t, r.Dir, "", "git", append(config, args...)...))
}

// Commit writes the files, commits everything and returns the commit's id.
func (r *Repo) Commit(files Files) string {
	r.t.Helper()
	Write(r.t, r.Dir, files)
	r.Git("add", "-A")
	r.Git("commit", "--allow-empty", "-m", "Change")
	return r.Git("rev-parse", "HEAD")
}
