package forge

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"reflect"
	"testing"
	"time"
)

func mac(key, text string) []byte {
	h := hmac.New(sha256.New, []byte(key))
	h.Write([]byte(text))
	return h.Sum(nil)
}

func headers(pairs ...string) http.Header {
	header := http.Header{}
	for i := 0; i < len(pairs); i += 2 {
		header.Set(pairs[i], pairs[i+1])
	}
	return header
}

func receiver(t *testing.T, kind, secret string) *Forge {
	return must(New(Config{Kind: kind, URL: "https://git.example.com", Token: "t", WebhookSecret: secret}))(t)
}

func TestProofs(t *testing.T) {
	const body = "Hello, World!"
	// The example in GitHub's documentation.
	const secret, signature = "It's a Secret to Everybody", "757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
	key, unkeyed := "whsec_"+base64.StdEncoding.EncodeToString([]byte("key")), hex.EncodeToString(mac("", body))
	signed := func(key, body string, age time.Duration) http.Header {
		at := fmt.Sprint(time.Now().Add(-age).Unix())
		return headers("webhook-id", "7", "webhook-timestamp", at,
			"webhook-signature", "v1,b2xk v1,"+base64.StdEncoding.EncodeToString(mac(key, "7."+at+"."+body)))
	}
	for i, test := range []struct {
		kind, secret string
		header       http.Header
		proven       bool
	}{
		{"github", secret, headers("X-Hub-Signature-256", "sha256="+signature), true},
		{"github", "other", headers("X-Hub-Signature-256", "sha256="+signature), false},
		{"github", secret, headers("X-Hub-Signature-256", "sha256="), false},
		{"github", secret, headers("X-Hub-Signature-256", "sha256="+signature[:32]), false},
		{"github", secret, headers("X-Gitea-Signature", signature, "X-Gitlab-Token", secret), false},
		{"github", "", headers("X-Hub-Signature-256", "sha256="+unkeyed), false},
		{"gitea", secret, headers("X-Gitea-Signature", signature), true},
		{"gitea", secret, headers(), false},
		{"gitea", "", headers("X-Gitea-Signature", unkeyed), false},
		{"forgejo", secret, headers("X-Forgejo-Signature", signature), true},
		{"gitlab", secret, headers("X-Gitlab-Token", secret), true},
		{"gitlab", secret, headers("X-Gitlab-Token", secret+"!"), false},
		{"gitlab", "", headers("X-Gitlab-Token", ""), false},
		{"gitlab", key, signed("key", body, 0), true},
		{"gitlab", key, signed("key", body+" ", 0), false},
		{"gitlab", key, signed("other", body, 0), false},
		{"gitlab", key, signed("key", body, time.Hour), false},
		{"gitlab", key, signed("key", body, -time.Hour), false},
		{"gitlab", "whsec_", signed("", body, 0), false},
	} {
		event, err := receiver(t, test.kind, test.secret).ReadWebhook(test.header, []byte(body))
		if event != nil || (err == nil) != test.proven || errors.Is(err, ErrProof) == test.proven {
			t.Errorf("case %d (%s): %v, %v", i, test.kind, event, err)
		}
	}
}

func TestEvents(t *testing.T) {
	hub := func(fields string) string { return `{"repository":{"full_name":"o/r"},"number":7,` + fields + `}` }
	say := func(action, issue, body string) string {
		return hub(fmt.Sprintf(`"action":%q,"issue":{"number":7%s},"comment":{"body":%q,"user":{"id":3,"login":"ann"}}`, action, issue, body))
	}
	lab := func(attributes, fields string) string {
		return `{"project":{"path_with_namespace":"o/r"},"user":{"id":3,"username":"ann"},"object_attributes":{` + attributes + `}` + fields + `}`
	}
	const onPull, note, onMerge = `,"pull_request":{}`, `"note":"/driftlens","noteable_type":`, `,"merge_request":{"iid":7}`
	pull, command := &Event{Project: "o/r", Number: 7}, &Event{Project: "o/r", Number: 7, Command: &Command{"ann", 3}}
	for _, test := range []struct {
		kind, event, body string
		want              *Event
		bad               bool
	}{
		{"github", "pull_request", hub(`"action":"reopened","installation":{"id":9}`), &Event{Project: "o/r", Number: 7, Installation: 9, Reopened: true}, false},
		{"github", "pull_request", "payload=" + url.QueryEscape(hub(`"action":"opened"`)), pull, false},
		{"github", "pull_request", hub(`"action":"edited","changes":{"base":{"ref":{"from":"dev"}}}`), pull, false},
		{"github", "pull_request", hub(`"action":"edited","changes":{"title":{"from":"x"}}`), nil, false},
		{"github", "pull_request", hub(`"action":"closed"`), nil, false},
		{"github", "issue_comment", say("created", onPull, " /driftlens please\r\n"), command, false},
		{"github", "issue_comment", say("created", onPull, "/driftlenses"), nil, false},
		{"github", "issue_comment", say("created", onPull, "> /driftlens"), nil, false},
		{"github", "issue_comment", say("edited", onPull, "/driftlens"), nil, false},
		{"github", "issue_comment", say("created", "", "/driftlens"), nil, false},
		{"github", "check_run", hub(`"action":"rerequested","sender":{"id":3,"login":"ann"},"check_run":{"name":"driftlens","pull_requests":[{"number":7}]}`), command, false},
		{"github", "check_run", hub(`"action":"rerequested","check_run":{"name":"driftlens","pull_requests":[]}`), nil, false},
		{"github", "ping", `{}`, nil, false},
		{"github", "pull_request", `[`, nil, true},
		{"github", "pull_request", `{"action":"opened","number":7,"repository":{"full_name":"o/.."}}`, nil, true},
		{"github", "pull_request", `{"action":"opened","repository":{"full_name":"o/r"}}`, nil, true},
		{"gitea", "pull_request", hub(`"action":"edited","changes":{"ref":{"from":"dev"}}`), pull, false},
		{"gitea", "issue_comment", say("created", `,"pull_request":null`, "/driftlens"), nil, false},
		{"gitlab", "Merge Request Hook", lab(`"iid":7,"action":"reopen"`, ""), &Event{Project: "o/r", Number: 7, Reopened: true}, false},
		{"gitlab", "Merge Request Hook", lab(`"iid":7,"action":"update"`, `,"changes":{"target_branch":{"previous":"dev"}}`), pull, false},
		{"gitlab", "Merge Request Hook", lab(`"iid":7,"action":"update"`, `,"changes":{"title":{}}`), nil, false},
		{"gitlab", "Note Hook", lab(note+`"MergeRequest"`, onMerge), command, false},
		{"gitlab", "Note Hook", lab(note+`"MergeRequest","action":"update"`, onMerge), nil, false},
		{"gitlab", "Note Hook", lab(note+`"Issue"`, ""), nil, false},
		{"gitlab", "Push Hook", `{}`, nil, false},
	} {
		signature := hex.EncodeToString(mac("s", test.body))
		header := headers("X-GitHub-Event", test.event, "X-Gitea-Event", test.event, "X-Gitlab-Event", test.event,
			"X-Hub-Signature-256", "sha256="+signature, "X-Gitea-Signature", signature, "X-Gitlab-Token", "s")
		got, err := receiver(t, test.kind, "s").ReadWebhook(header, []byte(test.body))
		if !reflect.DeepEqual(got, test.want) || (err != nil) != test.bad || errors.Is(err, ErrProof) {
			t.Errorf("%s %s: %+v, %v", test.kind, test.body, got, err)
		}
	}
}
