package report

import (
	"slices"
	"testing"
)

func TestACommandIsNotWrapped(t *testing.T) {
	for text, want := range map[string][]string{
		"Or run `kubectl -n a delete sts b`, then sync": {"Or", "run", "`kubectl -n a delete sts b`,", "then", "sync"},
		"kubectl -n a label pvc a b=c":                  {"kubectl -n a label pvc a b=c"},
		"kubectl-set changed it":                        {"kubectl-set", "changed", "it"},
	} {
		if got := words(text); !slices.Equal(got, want) {
			t.Errorf("%q: got %q", text, got)
		}
	}
}
