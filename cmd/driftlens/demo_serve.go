package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/driftlens/driftlens/examples"
	"github.com/driftlens/driftlens/server"
)

const (
	demoBranch  = "main"
	demoBaseTag = "before"
	demoCluster = "prod"

	demoConfig = `allowRepos: [` + examples.RepoURL + `]
clusters:
  - {name: ` + demoCluster + `, snapshot: ` + examples.Snapshot + `, server: "https://kubernetes.default.svc"}
watches:
  - {name: ` + demoCluster + `, repo: "` + examples.RepoURL + `", cluster: ` + demoCluster + `}
`
	demoServing = `Serving an example, a MongoDB operator and a sharded database, with a recorded snapshot as its cluster.
The form takes ` + examples.RepoURL + `, with the refs ` + demoBranch + ` and ` + demoBaseTag + `. Ctrl-C ends it and removes everything.

`
)

// serveDemo runs the real service on the example, with all its files under dir, until it is interrupted.
func serveDemo(cmd *cobra.Command, dir, listen string) error {
	if address, err := net.ResolveTCPAddr("tcp", listen); err != nil {
		return fmt.Errorf("--listen: %w", err)
	} else if !address.IP.IsLoopback() {
		return fmt.Errorf("the demo has no sign-in, so --listen must be a loopback address, and not %q", listen)
	}
	// Closing the terminal must not leave the folder behind.
	interrupted, stop := signal.NotifyContext(cmd.Context(), syscall.SIGHUP)
	defer stop()
	repo, config := filepath.Join(dir, "gitops.git"), filepath.Join(dir, "config.yaml")
	if err := cmp.Or(commitDemo(interrupted, dir, repo), os.WriteFile(config, []byte(demoConfig), 0o600)); err != nil {
		return fmt.Errorf("unpacking the example: %w", err)
	}
	group, ctx := errgroup.WithContext(interrupted)
	group.Go(func() error {
		return server.Run(ctx, server.Options{
			Listen: listen, Data: filepath.Join(dir, "data"), ConfigFile: config, Mirrors: []string{examples.RepoURL + "=" + repo},
			Log:       slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: slog.LevelWarn})),
			Listening: func(url string) { group.Go(func() error { return presentDemo(ctx, cmd, url) }) },
		})
	})
	return group.Wait()
}

// commitDemo writes the example under dir, and makes of it a bare repository with two commits.
func commitDemo(ctx context.Context, dir, repo string) error {
	// The base goes over a second copy of the head, as it holds only the files that differ.
	head, base := filepath.Join(dir, examples.Repo), filepath.Join(dir, "earlier")
	files, err := fs.Sub(examples.Files, examples.Repo)
	if err != nil {
		return err
	}
	if err := cmp.Or(os.CopyFS(dir, examples.Files), os.CopyFS(base, files)); err != nil {
		return err
	}
	for _, args := range [][]string{
		{"init", "--bare", "--template="},
		{"symbolic-ref", "HEAD", "refs/heads/" + demoBranch},
		{"--work-tree", base, "add", "."},
		{"--work-tree", filepath.Join(dir, examples.Base), "add", "--ignore-removal", "."},
		{"--work-tree", base, "commit", "-m", "Add MongoDB"},
		{"tag", demoBaseTag},
		{"read-tree", "--empty"},
		{"--work-tree", head, "add", "."},
		{"--work-tree", head, "commit", "-m", "Use the company's CA, and quieten the operator"},
	} {
		git := exec.CommandContext(ctx, "git", append([]string{"--git-dir", repo, "-c", "core.excludesFile=" + os.DevNull}, args...)...)
		// The user's settings could sign, filter or hook the commits, or point to another repository.
		git.Dir, git.Env = dir, append(slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "GIT_") }),
			"GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL="+os.DevNull, "HOME="+dir, "XDG_CONFIG_HOME="+dir)
		for _, role := range []string{"GIT_AUTHOR", "GIT_COMMITTER"} {
			git.Env = append(git.Env, role+"_NAME=Example", role+"_EMAIL=platform@example.com", role+"_DATE=2026-01-01T00:00:00Z")
		}
		if out, err := git.CombinedOutput(); err != nil {
			return fmt.Errorf("--serve needs git: %w", cmp.Or(gitFailure(out), err))
		}
	}
	return nil
}

func gitFailure(out []byte) error {
	if line, _, _ := strings.Cut(strings.TrimSpace(string(out)), "\n"); line != "" {
		return fmt.Errorf("git: %s", line)
	}
	return nil
}

// presentDemo has the service check the example's last change, and leads the user to the result.
func presentDemo(ctx context.Context, cmd *cobra.Command, service string) error {
	page, err := checkDemo(ctx, service)
	select {
	case <-ctx.Done():
		return nil
	default:
	}
	if err != nil {
		return fmt.Errorf("checking the example: %w", err)
	}
	cmd.PrintErr(demoServing)
	if _, err := fmt.Fprintln(cmd.OutOrStdout(), page); err != nil {
		return err
	}
	if isTerminal(os.Stderr) {
		openBrowser(page)
	}
	return nil
}

// checkDemo returns the URL of a finished check's page.
func checkDemo(ctx context.Context, service string) (string, error) {
	body, _ := json.Marshal(map[string]string{"repo": examples.RepoURL, "ref": demoBranch, "base": demoBaseTag, "cluster": demoCluster})
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, service+"/api/v1/checks?wait=true", bytes.NewReader(body))
	if err != nil {
		return "", err
	}
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	var answer struct{ URL, Error, Detail string }
	if err := json.NewDecoder(response.Body).Decode(&answer); err != nil {
		return "", err
	}
	if failure := cmp.Or(answer.Detail, answer.Error); failure != "" {
		return "", errors.New(failure)
	}
	return answer.URL, nil
}

// openBrowser does nothing without a desktop. A failure is not reported, as the URL has been printed.
func openBrowser(url string) {
	var open *exec.Cmd
	switch {
	case runtime.GOOS == "darwin" && os.Getenv("SSH_CONNECTION") == "":
		open = exec.Command("open", url)
	case os.Getenv("DISPLAY") != "" || os.Getenv("WAYLAND_DISPLAY") != "":
		open = exec.Command("xdg-open", url)
	default:
		return
	}
	go func() { _ = open.Run() }() // It may last as long as the browser.
}
