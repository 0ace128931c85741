package main

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/driftlens/driftlens/internal/testenv"
)

// completeInBash does what Tab does at the end of the line $1, and prints the offers.
const completeInBash = `
source "$2" && source <(driftlens completion bash) || exit
COMP_LINE=$1 COMP_POINT=${#1}
read -ra COMP_WORDS <<<"$1"
[[ $1 != *" " ]] || COMP_WORDS+=("")
COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
__start_driftlens 2>/dev/null
printf '%s\n' "${COMPREPLY[@]%% *}"
`

func TestCompletionInBash(t *testing.T) {
	t.Parallel()
	const library = "/usr/share/bash-completion/bash_completion"
	if _, err := os.Stat(library); err != nil {
		testenv.Program(t, "bash-completion") // It is no program, so this skips or fails as for a missing one.
	}
	dir := t.TempDir()
	testenv.Write(t, dir, testenv.Files{
		"apps/web.yaml": "", "apps.txt": "",
		"config": "clusters: [{name: c, cluster: {server: 'https://127.0.0.1:1'}}]\ncontexts: [{name: prod, context: {cluster: c}}]\n",
	})
	p := newProgram(t, dir, pathWithProgram(t))
	for line, want := range map[string]string{
		"driftlens check -o ":                            "html json markdown sarif text",
		"driftlens check --fail-on ":                     "error never warning",
		"driftlens check --live ":                        "argocd cluster none",
		"driftlens check --kubeconfig config --context ": "prod",
		"driftlens check app":                            "apps",
		"driftlens fix --rule values/unrea":              "values/unread",
		"driftlens rules psmdb/issuer-pa":                "psmdb/issuer-panic",
	} {
		out := p.shell(p.env, "bash", "--norc", "-c", completeInBash, "bash", line, library).wantExit(0)
		if got := strings.Join(slices.Sorted(strings.FieldsSeq(out.stdout)), " "); got != want {
			t.Errorf("%q offers %q, want %q", line, got, want)
		}
	}
	for _, shell := range []string{"tcsh", "powershell"} {
		if out := p.run("completion", shell).wantExit(2); out.stdout != "" {
			t.Errorf("want no script from %s", out)
		}
	}
}
