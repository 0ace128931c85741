package main

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/driftlens/driftlens/internal/forge/forgetest"
	"github.com/driftlens/driftlens/internal/testenv"
)

// pullFixture is a project with the app web, and a pull request on it.
type pullFixture struct {
	t       *testing.T
	account forgetest.Account
	project forgetest.Project
	number  int
	head    string
	fork    bool
}

func openPull(t *testing.T, s forgetest.Server, fork bool, change testenv.Files) *pullFixture {
	t.Helper()
	f := &pullFixture{t: t, account: s.Account(), project: s.NewProject(t, webApp("web", soundValues)), fork: fork}
	if fork {
		f.number, f.head = f.project.OpenFromFork(t, change)
	} else {
		f.head = f.project.Commit(t, "change", change)
		f.number = f.project.Open(t, "change")
	}
	return f
}

func webValues(text string) testenv.Files { return testenv.Files{"values/web.yaml": text} }

func inRepo(t *testing.T, dir string, args ...string) string {
	t.Helper()
	return strings.TrimSpace(testenv.Run(t, dir, "", "git", append([]string{"-c", "user.name=ci", "-c", "user.email=ci@example.com", "-c", "commit.gpgsign=false"}, args...)...))
}

// fetch makes a clone as a runner does, with the token left in its configuration.
func (f *pullFixture) fetch(options ...string) string {
	dir, ref := f.t.TempDir(), "refs/pull/%d/head"
	if f.account.Kind == "gitlab" {
		ref = "refs/merge-requests/%d/head"
	}
	login := base64.StdEncoding.EncodeToString([]byte("x-access-token:" + f.account.Token))
	inRepo(f.t, dir, "init")
	inRepo(f.t, dir, "config", "http."+f.account.URL+"/.extraheader", "Authorization: Basic "+login)
	inRepo(f.t, dir, "remote", "add", "origin", f.project.CloneURL())
	inRepo(f.t, dir, "remote", "add", "as-the-apps-name-it", testenv.Origin)
	inRepo(f.t, dir, append(append([]string{"fetch"}, options...), "origin", "+refs/heads/*:refs/remotes/origin/*", fmt.Sprintf(ref, f.number))...)
	inRepo(f.t, dir, "checkout", "--detach", "origin/main")
	return dir
}

// job is a CI job on a merge of the pull request into its base.
func (f *pullFixture) job() *program {
	dir := f.fetch()
	inRepo(f.t, dir, "merge", "--no-ff", "-m", "Merge", f.head)
	return newProgram(f.t, dir, append(f.variables(inRepo(f.t, dir, "rev-parse", "HEAD")), tokenVariable+"="+f.account.Token)...)
}

// variables are those that the forge's CI sets.
func (f *pullFixture) variables(merge string) []string {
	source, url, name := 1, f.account.URL, f.project.Name()
	if f.fork {
		source = 2
	}
	if f.account.Kind == "gitlab" {
		return []string{
			"GITLAB_CI=true", "CI_SERVER_URL=" + url, "CI_API_V4_URL=" + url + "/api/v4", "CI_JOB_URL=" + url + "/jobs/7", "CI_COMMIT_SHA=" + merge,
			"CI_MERGE_REQUEST_PROJECT_PATH=" + name, "CI_MERGE_REQUEST_PROJECT_URL=" + url + "/" + name, fmt.Sprint("CI_MERGE_REQUEST_IID=", f.number),
			"CI_MERGE_REQUEST_SOURCE_BRANCH_SHA=" + f.head, "CI_MERGE_REQUEST_TARGET_BRANCH_NAME=main",
			"CI_MERGE_REQUEST_PROJECT_ID=1", fmt.Sprint("CI_MERGE_REQUEST_SOURCE_PROJECT_ID=", source), fmt.Sprint("CI_PROJECT_ID=", source),
		}
	}
	dir := f.t.TempDir()
	testenv.Write(f.t, dir, testenv.Files{"event.json": fmt.Sprintf(
		`{"pull_request": {"number": %d, "head": {"sha": %q, "repo": {"id": %d}}, "base": {"ref": "main", "repo": {"id": 1}}}}`, f.number, f.head, source)})
	variables := []string{
		"GITHUB_ACTIONS=true", "GITHUB_SERVER_URL=" + url, "GITHUB_REPOSITORY=" + name, "GITHUB_SHA=" + merge, "GITHUB_RUN_ID=7", "GITHUB_RUN_NUMBER=7",
		"GITHUB_EVENT_PATH=" + filepath.Join(dir, "event.json"),
	}
	if f.account.Kind == "gitea" {
		return append(variables, "GITEA_ACTIONS=true", "GITHUB_API_URL="+url+"/api/v1")
	}
	return append(variables, "GITHUB_API_URL="+url+"/api/v3")
}

// wantPosted returns the one comment, given the state of head's status.
func (f *pullFixture) wantPosted(state string, parts ...string) forgetest.Comment {
	f.t.Helper()
	comments, status := f.project.Comments(f.t, f.number), f.project.Status(f.t, f.head)
	if len(comments) != 1 || !comments[0].ByBot || status.State != state {
		f.t.Fatalf("want one comment and %s, got %+v and %+v", state, comments, status)
	}
	wantText(f.t, comments[0].Body, parts...)
	return comments[0]
}

// withSummary gives a job a summary, and returns how to read it.
func withSummary(p *program) func() string {
	path := filepath.Join(p.t.TempDir(), "summary.md")
	p.env = append(p.env, "GITHUB_STEP_SUMMARY="+path)
	return func() string {
		data, _ := os.ReadFile(path)
		return string(data)
	}
}

func TestCommentFromCI(t *testing.T) {
	t.Parallel()
	forgetest.Each(t, func(t *testing.T, s forgetest.Server) {
		t.Parallel()
		if s.Account().AppID != 0 {
			s = forgetest.GitHubActions(t) // In CI, the App is that of the workflow's token.
		}
		t.Run("a bad value and its fix", func(t *testing.T) {
			f := openPull(t, s, false, webValues(errorValues))
			late := f.job()
			wantText(t, late.run("check", "--comment").wantExit(1).stdout, "values/web.yaml:2")
			first := f.wantPosted("failure", "driftlens: fail", f.head+"/values/web.yaml#L2", "/7)")

			f.head = f.project.Commit(t, "change", webValues("replicas: 3\n"))
			wantText(t, f.job().run("check", "--comment", "-o", "html").wantExit(0).stdout, "<html", "values/web.yaml")
			wantText(t, late.run("check", "--comment").wantExit(1).stderr, "newer commit")
			if second := f.wantPosted("success", "driftlens: pass", "2 → 3"); second.ID != first.ID {
				t.Errorf("comment %d took the place of %d", second.ID, first.ID)
			}
		})
		t.Run("a fork gets no live state", func(t *testing.T) {
			f := openPull(t, s, true, webValues(errorValues))
			job := f.job()
			// With flags alone, it is the forge that says that this is a fork.
			got := newProgram(t, job.dir, strings.ToUpper(f.account.Kind)+"_TOKEN="+f.account.Token).run(
				"check", "--comment", "--forge", f.account.Kind, "--forge-url", f.account.URL, "--project", f.project.Name(), "--pull", fmt.Sprint(f.number),
				"--live", "no-such-snapshot.yaml", "-o", "json").wantExit(1).report()
			if got.Live != "" || got.Revision != f.head {
				t.Errorf("checked %s with live state %q", got.Revision, got.Live)
			}
			f.wantPosted("failure", "a fork does not get")
		})
		t.Run("a shallow clone is posted as a failure", func(t *testing.T) {
			f := openPull(t, s, false, webValues("replicas: 3\n"))
			job := f.job()
			job.dir = f.fetch("--depth=1")
			wantText(t, job.run("check", "--comment").wantExit(2).stderr, "fetch-depth: 0")
			f.wantPosted("failure", "could not be checked", "shallow")
		})
	})
}

func TestCommentChecksTheHeadAndNotTheMerge(t *testing.T) {
	t.Parallel()
	s := forgetest.GitHubActions(t)
	const middle = "# a\n# b\n# c\n# d\n"
	project := s.NewProject(t, webApp("web", middle+soundValues))
	f := &pullFixture{t: t, account: s.Account(), project: project, head: project.Commit(t, "change", webValues(middle+"replicas: -1\n"))}
	f.number = project.Open(t, "change")
	project.Commit(t, "main", webValues("# The base moves the line down.\n"+middle+soundValues))
	f.job().run("check", "--comment").wantExit(1)
	f.wantPosted("failure", f.head+"/values/web.yaml#L5")
}

func TestCommentReadsPolicyFromTheBase(t *testing.T) {
	t.Parallel()
	f := openPull(t, forgetest.GitLab(t), false, webValues(warningValues))
	rule := f.job().run("check", "--comment", "-o", "json").wantExit(0).app("web").Findings[0].Rule
	f.wantPosted("success", "driftlens: warn")
	f.head = f.project.Commit(t, "change", testenv.Files{".driftlens.yaml": "rules:\n  " + rule + ": off\n"})
	job := f.job()
	job.run("check", "--base", "origin/main", "--fail-on", "warning").wantExit(0)
	job.run("check", "--comment", "--fail-on", "warning").wantExit(1)
	f.wantPosted("failure", rule)
}

func TestCommentGivesAForkNoPrivateSource(t *testing.T) {
	t.Parallel()
	s := forgetest.GitHubActions(t)
	private := s.NewProject(t, testenv.Files{"map.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: plans}\ndata: {next: confidential}\n"})
	change := testenv.Files{"apps/plans.yaml": applicationYAML("plans", fmt.Sprintf("source: {repoURL: %q, path: .}", private.CloneURL()))}
	own := openPull(t, s, false, change).job()
	wantText(t, own.run("check", "--comment").wantExit(0).stdout, "confidential")

	f := openPull(t, s, true, change)
	job := f.job()
	job.env = append(job.env, "XDG_CACHE_HOME="+filepath.Join(own.home, "cache"))
	got := job.run("check", "--comment").wantExit(2)
	if text := got.stdout + f.wantPosted("failure", "Could not be checked").Body; strings.Contains(text, "confidential") {
		t.Errorf("the fork read a private source:\n%s", text)
	}
}

func TestCommentWaitsOutShortTroubles(t *testing.T) {
	t.Parallel()
	s := forgetest.GitHubActions(t)
	f := openPull(t, s, false, webValues(errorValues))
	s.Limit(1, time.Second)
	s.Fail(http.MethodPost, "/comments", http.StatusBadGateway, 1, true)
	job := f.job()
	wantText(t, job.run("check", "--comment").wantExit(1).stderr, "rate limit", "502")
	f.wantPosted("failure")

	s.Limit(1, time.Hour)
	wantText(t, job.run("check", "--comment").wantExit(2).stderr, "cannot read pull request", "rate limit")
}

func TestCommentWithAReadOnlyToken(t *testing.T) {
	t.Parallel()
	s := forgetest.GitHubActions(t)
	s.ReadOnly()
	for _, c := range []struct {
		fork         bool
		values, says string
		code         int
	}{
		{true, "replicas: 3\n", "warning:", 0}, {true, errorValues, "warning:", 1}, {false, "replicas: 3\n", "cannot post to pull request 1", 2},
	} {
		job := openPull(t, s, c.fork, webValues(c.values)).job()
		summary := withSummary(job)
		got := job.run("check", "--comment").wantExit(c.code)
		wantText(t, got.stderr, c.says, "403")
		wantText(t, got.stdout, "spec.replicas")
		wantText(t, summary(), "driftlens: ", "spec.replicas")
		if strings.Contains(got.String(), s.Account().Token) {
			t.Errorf("the token shows in %s", got)
		}
	}
}

func TestCommentRefuses(t *testing.T) {
	t.Parallel()
	const flags = "--comment --forge gitea --forge-url http://127.0.0.1:1 "
	dir := t.TempDir()
	for args, want := range map[string]string{
		"--comment":                      "found no CI",
		"--pull 1":                       "--pull goes with --comment",
		"--comment --ref main":           "does not go with --ref",
		"--comment --forge svn":          `not "svn"`,
		"--comment --forge gitea":        "needs --forge-url",
		flags + "--pull 1":               "needs --project",
		flags + "--project a/b":          "found no pull request",
		flags + "--project a/b --pull 1": "$DRIFTLENS_FORGE_TOKEN or $GITEA_TOKEN",
	} {
		wantText(t, driftlens(t, dir, strings.Fields("check "+args)...).wantExit(2).stderr, want)
	}
}

func TestCommentFlagsBeatCI(t *testing.T) {
	dir := t.TempDir()
	testenv.Write(t, dir, testenv.Files{"event.json": `{"pull_request": {"number": 4, "head": {"sha": "abc"}}}`, "said.json": `{"issue": {"number": 6, "pull_request": {}}}`})
	for name, value := range map[string]string{
		"GITLAB_CI": "", "GITEA_ACTIONS": "", "FORGEJO_ACTIONS": "", "FORGEJO_SERVER_URL": "", "GITHUB_ACTIONS": "true", tokenVariable: "t", "GITHUB_REPOSITORY": "a/b",
		"GITHUB_SERVER_URL": "https://a.example", "GITHUB_API_URL": "https://api.a.example", "GITHUB_EVENT_PATH": filepath.Join(dir, "event.json"),
	} {
		t.Setenv(name, value)
	}
	wantTarget := func(flags commentFlags, want string) {
		t.Helper()
		got, err := flags.target()
		if text := fmt.Sprintf("%s %s|%s %s#%d@%s", got.forge.Kind, got.forge.URL, got.forge.APIURL, got.project, got.pull.Number, got.pull.Head); err != nil || text != want {
			t.Errorf("%+v: got %s (%v), want %s", flags, text, err, want)
		}
	}
	wantTarget(commentFlags{number: 4}, "github https://a.example|https://api.a.example a/b#4@abc")
	wantTarget(commentFlags{number: 5}, "github https://a.example|https://api.a.example a/b#5@")
	wantTarget(commentFlags{url: "https://b.example"}, "github https://b.example| a/b#4@abc")
	wantTarget(commentFlags{project: "c/d", number: 4}, "github https://a.example|https://api.a.example c/d#4@")
	t.Setenv("FORGEJO_ACTIONS", "true")
	t.Setenv("GITHUB_EVENT_PATH", filepath.Join(dir, "said.json"))
	wantTarget(commentFlags{}, "forgejo https://a.example| a/b#6@")
}
