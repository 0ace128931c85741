package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/driftlens/driftlens/internal/forge/forgetest"
)

func readCIFile(t *testing.T, name string, into any) {
	t.Helper()
	data, err := os.ReadFile(projectPath(t, "deploy/"+name))
	if err == nil {
		err = yaml.Unmarshal(data, into)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func withoutToken(env []string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(v string) bool { return strings.HasPrefix(v, tokenVariable+"=") })
}

// testGitHubAction runs the action's own steps, as on a runner with no earlier build.
func testGitHubAction(t *testing.T, program linked) {
	var action struct {
		Inputs map[string]struct{ Default string }
		Runs   struct {
			Steps []struct {
				Run string
				Env map[string]string
			}
		}
	}
	readCIFile(t, "github-action/action.yml", &action)
	f := openPull(t, forgetest.GitHubActions(t), false, webValues(warningValues))
	job, temp := f.job(), t.TempDir()
	wantBuilt := program.offer(t, filepath.Join(temp, "driftlens-bin", "driftlens"))
	folder := projectPath(t, "deploy/github-action")
	inputs := map[string]string{"token": f.account.Token, "fail-on": "warning", "args": "--app=web\n\n  --kube-version\n1.33\n"}
	expression := regexp.MustCompile(`^\$\{\{ inputs\.([a-z-]+) \}\}$`)
	var last outcome
	for _, step := range action.Runs.Steps {
		if step.Run == "" {
			continue
		}
		last.t = t
		last.wantExit(0)
		if strings.Contains(step.Run, "${{") {
			t.Errorf("an expression is pasted into the script %s", step.Run)
		}
		env := withoutToken(job.env)
		if step.Env == nil {
			env = append(os.Environ(), goFlags) // Building needs Go's settings and caches.
		}
		env = append(env, "GITHUB_ACTION_PATH="+folder, "RUNNER_TEMP="+temp, "GITHUB_OUTPUT="+filepath.Join(temp, "output"))
		for variable, text := range step.Env {
			input := expression.ReplaceAllString(text, "$1")
			declared, ok := action.Inputs[input]
			if !ok {
				t.Fatalf("%s is not an input", text)
			}
			if _, given := inputs[input]; !given {
				inputs[input] = declared.Default
			}
			env = append(env, variable+"="+inputs[input])
		}
		last = job.shell(env, "bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step.Run)
	}
	wantBuilt()
	log := regexp.MustCompile(`(?s)^::stop-commands::(\w{32})\n.*imgae.*\n::(\w+)::\n$`).FindStringSubmatch(last.wantExit(1).stdout)
	if log == nil || log[1] != log[2] {
		t.Errorf("the runner's commands are not off around the report in %s", last)
	}
	f.wantPosted("failure", "driftlens: warn")
	if output, err := os.ReadFile(filepath.Join(temp, "output")); !regexp.MustCompile(`^sum=[0-9a-f]{40,}\nroot=/.*\n$`).Match(output) {
		t.Errorf("the outputs are %q (%v)", output, err)
	}
}

func TestGitLabJob(t *testing.T) {
	t.Parallel()
	var file struct {
		Driftlens struct {
			Variables map[string]string
			Script    []string
		}
	}
	readCIFile(t, "gitlab-ci/driftlens.yml", &file)
	path := pathWithProgram(t)
	runJob := func(job *program, more ...string) outcome {
		env := append(slices.Clone(job.env), path)
		for name, value := range file.Driftlens.Variables {
			env = append(env, name+"="+value)
		}
		return job.shell(append(env, more...), "sh", "-ec", strings.Join(file.Driftlens.Script, "\n"))
	}
	s := forgetest.GitLab(t)
	f := openPull(t, s, false, webValues(warningValues))
	runJob(f.job()).wantExit(0)
	f.wantPosted("success", "driftlens: warn")
	runJob(f.job(), "DRIFTLENS_FAIL_ON=warning", "DRIFTLENS_ARGS=--app web").wantExit(1)
	f.wantPosted("failure", "driftlens: warn")

	// A fork's own pipeline has no token, and no target branch.
	job := openPull(t, s, true, webValues(errorValues)).job()
	job.env = withoutToken(job.env)
	inRepo(t, job.dir, "update-ref", "-d", "refs/remotes/origin/main")
	got := runJob(job).wantExit(1)
	wantText(t, got.stdout, "values/web.yaml:2")
	wantText(t, got.stderr, "warning:", "no token")
}
