package forge

import (
	"encoding/hex"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"
)

func FuzzWebhook(f *testing.F) {
	f.Add("pull_request", `{"action":"opened","number":1,"repository":{"full_name":"a/b"}}`)
	f.Add("issue_comment", `payload={"action":"created","issue":{"number":2,"pull_request":{}},"comment":{"body":"/driftlens"},"repository":{"full_name":"a/b"}}`)
	f.Add("Merge Request Hook", `{"project":{"path_with_namespace":"a/b/c"},"object_attributes":{"iid":3,"action":"open"}}`)
	f.Fuzz(func(t *testing.T, event, body string) {
		for _, kind := range []string{"github", "gitea", "gitlab"} {
			read := func(secret string) (*Event, error) {
				signature := hex.EncodeToString(mac(secret, body))
				return receiver(t, kind, "right").ReadWebhook(headers("X-GitHub-Event", event, "X-Gitea-Event", event, "X-Gitlab-Event", event,
					"X-Hub-Signature-256", "sha256="+signature, "X-Gitea-Signature", signature, "X-Gitlab-Token", secret), []byte(body))
			}
			if got, err := read("wrong"); got != nil || !errors.Is(err, ErrProof) {
				t.Errorf("%s without proof gives %+v, %v", kind, got, err)
			}
			got, err := read("right")
			if errors.Is(err, ErrProof) {
				t.Errorf("%s refuses the proof", kind)
			}
			// The project's name goes into the paths of the forge's API.
			if got != nil && (got.Number < 1 || strings.ContainsAny(got.Project, "?#%\\ \n") || slices.ContainsFunc(strings.Split(got.Project, "/"), func(part string) bool {
				return part == "" || part == "." || part == ".."
			})) {
				t.Errorf("%s gives %+v", kind, got)
			}
		}
	})
}

// A click on a suggestion must give the file that its patch gives.
func FuzzSuggestionEqualsItsPatch(f *testing.F) {
	f.Add("a: 1\nb: 2\nc: 3", "a: 1\nb: 4\nc: 3")
	f.Add("a: 1", "-- x\na: 1\n@@ -1 +1 @@")
	f.Fuzz(func(t *testing.T, before, after string) {
		s, ok := fromPatch(udiff.Unified("a/v", "b/v", before+"\n", after+"\n"))
		if !ok {
			return
		}
		lines, from, to := strings.Split(before, "\n"), s.first-1, s.first-1+len(s.before)
		if from < 0 || to > len(lines) || !slices.Equal(lines[from:to], s.before) {
			t.Fatalf("%+v replaces lines that are not there", s)
		}
		if got := strings.Join(slices.Replace(lines, from, to, s.after...), "\n"); got != after {
			t.Errorf("%+v gives %q", s, got)
		}
	})
}
