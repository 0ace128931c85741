package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/driftlens/driftlens/internal/check"
	"github.com/driftlens/driftlens/internal/testenv"
	"github.com/driftlens/driftlens/report"
)

// actAsProgram makes the test binary act as driftlens, which saves linking it a second time.
const actAsProgram = "DRIFTLENS_TEST_AS_PROGRAM"

func TestMain(m *testing.M) {
	check.ServeIfChild()
	if os.Getenv(actAsProgram) != "" {
		os.Exit(run(os.Args[1:]))
	}
	testenv.Overlap()
	m.Run()
}

// program runs driftlens in one folder. Its home, and so its cache, is its own and lasts between runs.
type program struct {
	t         *testing.T
	dir, home string
	env       []string
	// path is that of an installed driftlens, to run in place of the test binary.
	path string
}

// newProgram takes variables as NAME=VALUE. None of the developer's own, such as a kubeconfig or a login, is passed on.
func newProgram(t *testing.T, dir string, env ...string) *program {
	t.Helper()
	home := t.TempDir()
	return &program{t: t, dir: dir, home: home, env: append([]string{
		actAsProgram + "=1", "PATH=" + os.Getenv("PATH"), "TERM=xterm", "TMPDIR=" + os.TempDir(), "GIT_CONFIG_NOSYSTEM=1",
		"HOME=" + home, "XDG_CACHE_HOME=" + filepath.Join(home, "cache"), "XDG_CONFIG_HOME=" + filepath.Join(home, "config"),
	}, env...)}
}

// command prepares a process that is killed when the test ends.
func (p *program) command(args ...string) *exec.Cmd {
	p.t.Helper()
	self, err := os.Executable()
	if err != nil {
		p.t.Fatal(err)
	}
	cmd := exec.CommandContext(p.t.Context(), cmp.Or(p.path, self), args...)
	cmd.Dir, cmd.Env = p.dir, slices.Clone(p.env)
	return cmd
}

func (p *program) run(args ...string) outcome {
	p.t.Helper()
	return finish(p.t, p.command(args...))
}

// shell runs a shell in the program's folder, with these variables alone.
func (p *program) shell(env []string, name string, args ...string) outcome {
	p.t.Helper()
	cmd := exec.CommandContext(p.t.Context(), testenv.Program(p.t, name), args...)
	cmd.Dir, cmd.Env = p.dir, env
	return finish(p.t, cmd)
}

func finish(t *testing.T, cmd *exec.Cmd) outcome {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil {
		if _, exited := errors.AsType[*exec.ExitError](err); !exited {
			t.Fatal(err)
		}
	}
	return outcome{t, cmd.Args[1:], stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// pathWithProgram is a PATH variable on which a shell finds driftlens.
func pathWithProgram(t *testing.T) string {
	t.Helper()
	bin := t.TempDir()
	self, err := os.Executable()
	if err == nil {
		err = os.Symlink(self, filepath.Join(bin, "driftlens"))
	}
	if err != nil {
		t.Fatal(err)
	}
	return "PATH=" + bin + ":" + os.Getenv("PATH")
}

// driftlens runs the program once in dir, with an empty cache.
func driftlens(t *testing.T, dir string, args ...string) outcome {
	t.Helper()
	return newProgram(t, dir).run(args...)
}

// outcome is what one run printed, and its exit code.
type outcome struct {
	t              *testing.T
	args           []string
	stdout, stderr string
	code           int
}

func (o outcome) String() string {
	return fmt.Sprintf("driftlens %s: exit %d\nstdout:\n%s\nstderr:\n%s", strings.Join(o.args, " "), o.code, o.stdout, o.stderr)
}

// wantExit ends the test unless the run had this exit code.
func (o outcome) wantExit(code int) outcome {
	o.t.Helper()
	if o.code != code {
		o.t.Fatalf("want exit %d from %s", code, o)
	}
	return o
}

// report reads the output of `-o json`.
func (o outcome) report() (r report.Report) {
	o.t.Helper()
	if err := json.Unmarshal([]byte(o.stdout), &r); err != nil {
		o.t.Fatalf("%v in %s", err, o)
	}
	return r
}

// app returns one app of the output of `-o json`.
func (o outcome) app(name string) report.App {
	o.t.Helper()
	apps := o.report().Apps
	i := slices.IndexFunc(apps, func(app report.App) bool { return app.Name == name })
	if i < 0 {
		o.t.Fatalf("no app %s in %s", name, o)
	}
	return apps[i]
}

// finding returns an app's first finding with this effect.
func (o outcome) finding(app string, effect report.Effect) report.Finding {
	o.t.Helper()
	findings := o.app(app).Findings
	i := slices.IndexFunc(findings, func(f report.Finding) bool { return f.Effect == effect })
	if i < 0 {
		o.t.Fatalf("no %s finding for %s in %s", effect, app, o)
	}
	return findings[i]
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}
