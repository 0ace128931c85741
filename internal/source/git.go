package source

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/driftlens/driftlens/internal/outage"
)

const (
	listTimeout  = time.Minute
	fetchTimeout = 10 * time.Minute
)

// gitEnv is how git is run. Settings travel in the environment, as other users can read arguments.
type gitEnv struct {
	vars   []string
	config [][2]string
	secret string // removed from error text
}

func (e gitEnv) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.WaitDelay = time.Second
	cmd.Env = append(slices.DeleteFunc(os.Environ(), misleadsGit),
		"LC_ALL=C", "GIT_TERMINAL_PROMPT=0", "GCM_INTERACTIVE=never", "SSH_ASKPASS_REQUIRE=never",
		"GIT_OPTIONAL_LOCKS=0", "GIT_NO_REPLACE_OBJECTS=1", "GIT_ALLOW_PROTOCOL=file:git:http:https:ssh")
	count, _ := strconv.Atoi(os.Getenv("GIT_CONFIG_COUNT"))
	for _, setting := range append([][2]string{{"core.fsmonitor", ""}, {"gc.auto", "0"}, {"maintenance.auto", "false"}}, e.config...) {
		cmd.Env = append(cmd.Env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", count, setting[0]), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", count, setting[1]))
		count++
	}
	cmd.Env = append(append(cmd.Env, "GIT_CONFIG_COUNT="+strconv.Itoa(count)), e.vars...)
	detach(cmd)
	return cmd
}

// misleadsGit picks the variables that a Git hook sets for its own repository, and one that opens a dialog.
func misleadsGit(variable string) bool {
	switch name, _, _ := strings.Cut(variable, "="); name {
	case "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX", "GIT_NAMESPACE", "GIT_SHALLOW_FILE",
		"GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_QUARANTINE_PATH", "SSH_ASKPASS":
		return true
	}
	return strings.HasPrefix(variable, "GIT_TRACE")
}

func (e gitEnv) run(ctx context.Context, timeout time.Duration, args ...string) (string, error) {
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var stderr bytes.Buffer
	stdout := gitOutput{stop: cancel}
	err := runCaptured(e.command(limited, args...), &stdout, &stderr)
	var exit *exec.ExitError
	switch {
	case stdout.err != nil:
		return "", stdout.err
	case err == nil:
		return stdout.text.String(), nil
	case ctx.Err() != nil:
		return "", ctx.Err()
	case limited.Err() != nil:
		return "", outage.Mark(fmt.Errorf("git did not finish in %s", timeout))
	case !errors.As(err, &exit):
		return "", fmt.Errorf("running git: %w", err)
	}
	text := stderr.String()
	if e.secret != "" {
		text = strings.ReplaceAll(text, e.secret, "***")
	}
	return "", &gitError{status: exit.ExitCode(), stderr: text}
}

type gitError struct {
	status int
	stderr string
}

var (
	gitNoise   = regexp.MustCompile(`^(hint:|[Ww]arning:|remote:|@|$)`)
	gitPrefix  = regexp.MustCompile(`^(fatal|error): (unable to access '[^']*': )?`)
	gitNoSpace = regexp.MustCompile(`No space left|Out of diskspace|[Qq]uota exceeded|failed to write new configuration file|couldn't write '[^']*\.lock'`)
	anyURL     = regexp.MustCompile(`\w+://[^\s'"]+`)
)

// Error returns the first line that names a cause; later ones are generic.
func (e *gitError) Error() string {
	switch {
	case gitNoSpace.MatchString(e.stderr):
		return "the disk is full"
	case strings.Contains(e.stderr, "terminal prompts disabled"):
		return "it needs credentials, and none are configured for it"
	case strings.Contains(e.stderr, "Host key verification failed"):
		return "its SSH host key is not in known_hosts, or has changed"
	case strings.Contains(e.stderr, "dubious ownership"):
		return "it belongs to another user; add it to Git's safe.directory"
	}
	for line := range strings.Lines(e.stderr) {
		if line = strings.TrimSpace(line); !gitNoise.MatchString(line) {
			return oneLine(gitPrefix.ReplaceAllString(line, ""))
		}
	}
	return fmt.Sprintf("git exited with status %d", e.status)
}

// oneLine makes text from a server or a program fit for an error.
func oneLine(text string) string {
	text = anyURL.ReplaceAllStringFunc(text, Redact)
	text = strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
	if len(text) > 300 {
		return strings.ToValidUTF8(text[:300], "") + "…"
	}
	return text
}

// gitSaid reports whether git failed with a message that matches.
func gitSaid(err error, message *regexp.Regexp) bool {
	var e *gitError
	return errors.As(err, &e) && message.MatchString(e.stderr)
}

// foundNothing reports whether a query ended with status 1, which is Git's "no".
func foundNothing(err error) bool {
	var e *gitError
	return errors.As(err, &e) && e.status == 1
}

// records splits the output of a command run with -z.
func records(out string) []string {
	return strings.FieldsFunc(out, func(r rune) bool { return r == 0 })
}
