package main

import (
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"
)

func TestEveryCommandHasExamplesThatParse(t *testing.T) {
	t.Parallel()
	call := regexp.MustCompile(`(?m)^  [^#\n]*?\bdriftlens ([^>|)\n]*)`)
	for cmd := range commands(newRootCommand()) {
		calls := call.FindAllStringSubmatch(cmd.Example, -1)
		if len(calls) == 0 || !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("%s has no example of itself", cmd.CommandPath())
		}
		for _, match := range calls {
			target, rest, err := newRootCommand().Find(strings.Fields(match[1]))
			if err == nil {
				err = target.ParseFlags(rest)
			}
			if err == nil {
				err = target.ValidateArgs(target.Flags().Args())
			}
			if err != nil {
				t.Fatalf("%s: %v", match[0], err)
			}
			target.Flags().Visit(func(flag *pflag.Flag) {
				words, _ := flagCompletion(target, flag)(target, nil, "")
				fits := func(word string) bool {
					return strings.HasPrefix(word+"\t", strings.Trim(flag.Value.String(), "[]")+"\t")
				}
				if len(words) > 0 && flag.Name != "live" && flag.Name != "context" && !slices.ContainsFunc(words, fits) {
					t.Errorf("%s: --%s is none of %q", match[0], flag.Name, words)
				}
			})
		}
	}
}

func TestHelpListsEveryFlagAndCommandOnce(t *testing.T) {
	t.Parallel()
	for cmd := range commands(newRootCommand()) {
		var entries []string
		cmd.Flags().VisitAll(func(flag *pflag.Flag) { entries = append(entries, `(-\w,|   ) --`+flag.Name) })
		for _, child := range cmd.Commands() {
			entries = append(entries, child.Name())
		}
		help := cmd.UsageString()
		for _, entry := range entries {
			if n := len(regexp.MustCompile(`(?m)^  `+entry+` `).FindAllString(help, -1)); n != 1 {
				t.Errorf("%s is listed %d times in:\n%s", entry, n, help)
			}
		}
		wantText(t, help, cmd.Example)
	}
	wantText(t, driftlens(t, t.TempDir(), "check", "--help").wantExit(0).stdout, "Examples:", chartFlagsTitle)
}

func TestVersion(t *testing.T) {
	t.Parallel()
	commit := debug.BuildSetting{Key: "vcs.revision", Value: "0123456789abcdef0123"}
	for want, tc := range map[string]struct {
		linked string
		info   debug.BuildInfo
	}{
		"v2":                 {"v2", debug.BuildInfo{Main: debug.Module{Version: "v1.0.0"}}},
		"v1.0.0":             {"", debug.BuildInfo{Main: debug.Module{Version: "v1.0.0"}, Settings: []debug.BuildSetting{commit}}},
		"0123456789ab":       {"", debug.BuildInfo{Main: debug.Module{Version: "(devel)"}, Settings: []debug.BuildSetting{commit}}},
		"0123456789ab+dirty": {"", debug.BuildInfo{Settings: []debug.BuildSetting{commit, {Key: "vcs.modified", Value: "true"}}}},
		"devel":              {},
	} {
		if got := readVersions(tc.linked, &tc.info).program; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	p := newProgram(t, t.TempDir())
	if command, flag := p.run("version").wantExit(0), p.run("--version").wantExit(0); command.stdout != flag.stdout {
		t.Errorf("the two differ:\n%s\n%s", command, flag)
	}
}
