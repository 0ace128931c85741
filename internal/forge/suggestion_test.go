package forge

import (
	"net/http"
	"reflect"
	"strings"
	"testing"

	"github.com/driftlens/driftlens/internal/forge/forgetest"
	"github.com/driftlens/driftlens/internal/secret"
)

const replicasFix = "@@ -1,3 +1,3 @@\n name: db\n-replicas: 2\n+replicas: 5\n a: 1\n"

func TestSuggestionsLieInTheDiff(t *testing.T) {
	s := forgetest.GitHubApp(t)
	b := newBench(t, s)
	unverified := fixed(1, "@@ -1,1 +1,1 @@\n-name: db\n+name: x\n")
	unverified.Fix.Verified = false
	result := resultOf(
		unverified,
		fixed(9, "@@ -9,1 +9,1 @@\n-size: 1Gi\n+size: 2Gi\n"),
		fixed(5, "@@ -5,2 +5,1 @@\n-c: 3\n-d: 4\n+c: across the hunk's end\n"),
		fixed(1, "@@ -1,1 +1,1 @@\n-other: text\n+name: x\n"),
		fixed(2, replicasFix),
		fixed(2, "@@ -2,1 +2,1 @@\n-replicas: 2\n+replicas: overlapping\n"),
		fixed(3, "@@ -3,2 +3,1 @@\n-a: 1\n-b: 2\n+a: 3\n"),
	)
	b.publish(result)
	b.publish(result)
	got := s.Suggestions(b.pull.Number)
	if len(got) != 2 || got[0].Line != 2 || !strings.Contains(got[0].Body, "replicas: 5") || got[1].StartLine != 3 || got[1].Line != 4 {
		t.Fatalf("suggestions = %+v", got)
	}
	b.remote.Commit(t, "change", map[string]string{"other.yaml": "a: 1\n"})
	b.pull = must(b.Pull(t.Context(), b.pull.Number))(t)
	if b.publish(result); len(s.Suggestions(b.pull.Number)) != 4 {
		t.Errorf("after a push: %+v", s.Suggestions(b.pull.Number))
	}
}

func TestFailedReview(t *testing.T) {
	s := forgetest.GitHub(t)
	b := newBench(t, s)
	result := resultOf(fixed(2, replicasFix))
	s.Fail(http.MethodPost, "/reviews", http.StatusUnprocessableEntity, 1, false)
	b.publish(result)
	if b.wantState("failure"); !strings.Contains(b.only().Body, "+replicas: 5") {
		t.Error("the comment lacks the fix")
	}
	s.Fail(http.MethodPost, "/reviews", 0, 1, true)
	b.wantRetry(result)
	if b.publish(result); len(s.Suggestions(b.pull.Number)) != 1 {
		t.Errorf("suggestions = %+v", s.Suggestions(b.pull.Number))
	}
}

func TestFromPatch(t *testing.T) {
	const header, one = "--- a/v.yaml\n+++ b/v.yaml\n", "@@ -4,1 +4,1 @@\n-a\n+b\n"
	lines := strings.Fields
	for name, test := range map[string]struct {
		patch string
		want  *suggestion
	}{
		"two changes in a hunk": {header + "@@ -4,5 +4,5 @@\n x\n-a\n+A\n y\n-b\n+B\n z\n", &suggestion{"v.yaml", "", 5, lines("a y b"), lines("A y B")}},
		"insertion":             {header + "@@ -4,2 +4,3 @@\n x\n+n\n y\n", &suggestion{"v.yaml", "", 4, lines("x"), lines("x n")}},
		"insertion at the top":  {header + "@@ -1,1 +1,2 @@\n+n\n x\n", &suggestion{"v.yaml", "", 1, lines("x"), lines("n x")}},
		"deletion":              {header + "@@ -4,2 +4,1 @@\n x\n-a\n\\ No newline at end of file\n", &suggestion{"v.yaml", "", 5, lines("a"), nil}},
		"quoted name":           {"--- \"a/my v.yaml\"\n+++ \"b/my v.yaml\"\n" + one, &suggestion{"my v.yaml", "", 4, lines("a"), lines("b")}},
		"bare insertion":        {header + "@@ -4,0 +5,1 @@\n+n\n", nil},
		"two hunks":             {header + one + "@@ -40,1 +40,1 @@\n-c\n+d\n", nil},
		"two files":             {header + one + "--- a/w.yaml\n+++ b/w.yaml\n" + one, nil},
		"new file":              {"--- /dev/null\n+++ b/v.yaml\n" + one, nil},
		"masked":                {header + "@@ -4,1 +4,1 @@\n-a\n+password: " + secret.Mask + "\n", nil},
		"carriage return":       {header + "@@ -4,1 +4,1 @@\n-a\n+b\r\n", nil},
		"no change":             {header + "@@ -4,1 +4,1 @@\n a\n", nil},
		"empty":                 {"", nil},
	} {
		if got, ok := fromPatch(test.patch); ok != (test.want != nil) || ok && !reflect.DeepEqual(got, *test.want) {
			t.Errorf("%s: got %+v, %t", name, got, ok)
		}
	}
}

func FuzzFromPatch(f *testing.F) {
	f.Add("--- a/v\n+++ b/v\n" + replicasFix)
	f.Fuzz(func(t *testing.T, patch string) {
		if s, ok := fromPatch(patch); ok {
			s.within(parseHunks(patch)[0])
			if body := s.draft().GetBody(); strings.Contains(body, secret.Mask) {
				t.Errorf("a mask is suggested:\n%s", body)
			}
		}
	})
}

func TestQuoted(t *testing.T) {
	got := quoted("a\r/merge\n/close\r\n````\n@all \x1b[0m\u2028\xff")
	if want := "`````text\n  a\ufffd/merge\n  /close\n  ````\n  @all \ufffd[0m\ufffd\ufffd\n`````"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	for _, text := range []string{"`", "é", "x\n"} {
		if size := len(quoted(strings.Repeat(text, 100_000))); size > 13_000 {
			t.Errorf("%q repeated takes %d bytes", text, size)
		}
	}
}
