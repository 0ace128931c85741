package main

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/driftlens/driftlens/internal/testenv"
)

func projectPath(t *testing.T, name string) string {
	t.Helper()
	path, err := filepath.Abs(filepath.Join("..", "..", name))
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// projectLines returns a file's lines without comments and blanks, and with continued lines joined.
func projectLines(t *testing.T, name string) (lines []string) {
	t.Helper()
	text, err := os.ReadFile(projectPath(t, name))
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(strings.ReplaceAll(string(text), "\\\n", "")) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			lines = append(lines, line)
		}
	}
	return lines
}

// dockerStage maps each instruction of one stage to its arguments, in order.
type dockerStage map[string][]string

func dockerStages(t *testing.T) (build, image dockerStage) {
	t.Helper()
	var stages []dockerStage
	for _, line := range projectLines(t, "Dockerfile") {
		instruction, arguments, _ := strings.Cut(line, " ")
		if instruction == "FROM" {
			stages = append(stages, dockerStage{})
		}
		stage := stages[len(stages)-1]
		stage[instruction] = append(stage[instruction], arguments)
	}
	if len(stages) != 2 {
		t.Fatalf("the Dockerfile has %d stages, want one to build and one to run", len(stages))
	}
	return stages[0], stages[1]
}

// underPattern says whether one of Docker's patterns matches a file or a folder above it.
func underPattern(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		return doublestar.MatchUnvalidated(pattern, name) || doublestar.MatchUnvalidated(pattern+"/**", name)
	})
}

// buildOverlay writes an overlay that hides from Go every file that the stage does not copy.
// Real copies would do too, but Go would compile all of our packages again in their new folder.
func buildOverlay(t *testing.T, stage dockerStage) string {
	t.Helper()
	var copied []string
	for _, arguments := range stage["COPY"] {
		words := strings.Fields(arguments)
		if filepath.Clean(words[len(words)-1]) != "." {
			t.Fatalf("COPY %s moves files, which this test cannot follow", arguments)
		}
		copied = append(copied, words[:len(words)-1]...)
	}
	root, ignored, hidden := projectPath(t, ""), projectLines(t, ".dockerignore"), map[string]string{}
	err := fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
			return err
		case entry.IsDir() && name[0] == '.': // Go does not look there.
			return fs.SkipDir
		case !entry.IsDir() && (underPattern(ignored, name) || !slices.Contains(copied, ".") && !underPattern(copied, name)):
			hidden[filepath.Join(root, name)] = ""
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	text, err := json.Marshal(map[string]any{"Replace": hidden})
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	testenv.Write(t, dir, testenv.Files{"overlay.json": string(text)})
	return filepath.Join(dir, "overlay.json")
}

func testDockerfileBuildsAProgramThatRuns(t *testing.T, program linked) {
	build, image := dockerStages(t)
	i := slices.IndexFunc(build["RUN"], func(command string) bool { return strings.Contains(command, "go build") })
	if i < 0 {
		t.Fatal("the Dockerfile does not run go build")
	}
	out := t.TempDir()
	wantBuilt := program.offer(t, filepath.Join(out, "driftlens"))
	testenv.Run(t, projectPath(t, ""), "", "env", "GOFLAGS=-buildvcs=false -overlay="+buildOverlay(t, build),
		"TARGETOS="+runtime.GOOS, "TARGETARCH="+runtime.GOARCH, "VERSION="+releaseVersion, "OUT="+out,
		"sh", "-c", strings.ReplaceAll(build["RUN"][i], " /out/", ` "$OUT"/`))
	wantBuilt()
	if !slices.Contains(strings.Fields(strings.Join(build["ARG"], " ")), "VERSION") {
		t.Errorf("the build takes no VERSION: %q", build["ARG"])
	}
	wantText(t, testenv.Run(t, out, "", "env", "-i", "./driftlens", "version"), "driftlens "+releaseVersion)
	if !slices.Contains(image["COPY"], "--from=build /out/driftlens /usr/local/bin/driftlens") {
		t.Errorf("the image does not take the program: %q", image["COPY"])
	}
	// The demo needs the embedded files, git and the render processes.
	wantText(t, testenv.Run(t, out, "", "env", "-i", "PATH="+os.Getenv("PATH"), "HOME="+out, "./driftlens", "demo"), "tls.issuerConf")
}

func TestDockerfileAgreesWithTheProject(t *testing.T) {
	t.Parallel()
	build, image := dockerStages(t)
	for _, line := range projectLines(t, "go.mod") {
		if version, ok := strings.CutPrefix(line, "go "); ok {
			wantText(t, build["FROM"][0], "golang:"+strings.Join(strings.Split(version, ".")[:2], ".")+"-")
		}
	}
	const plugin = "deploy/argocd/plugin.yaml"
	wantText(t, strings.Join(image["COPY"], "\n"), plugin+" /home/argocd/cmp-server/config/plugin.yaml")
	if _, err := os.Stat(projectPath(t, plugin)); err != nil || underPattern(projectLines(t, ".dockerignore"), plugin) {
		t.Errorf("%s is not in the build's context: %v", plugin, err)
	}
	user := renderOwnChart(t, "").pod().Map("spec", "securityContext")
	uid, _ := user.Int("runAsUser")
	gid, _ := user.Int("runAsGroup")
	if want := []string{fmt.Sprintf("%d:%d", uid, gid)}; uid != 999 || !slices.Equal(image["USER"], want) {
		t.Errorf("the image runs as %s and the chart as %s; Argo CD wants the user 999", image["USER"], want)
	}
}
