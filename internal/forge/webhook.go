package forge

import (
	"bytes"
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Event asks for a check of a pull request. It does not say at which commit: deliveries come late and out of order.
type Event struct {
	Project string
	Number  int
	// Installation is a GitHub App's, and otherwise 0.
	Installation int64
	// Command is set where a person asks, with a "/driftlens" comment or GitHub's re-run button.
	Command *Command
	// Reopened is set where an earlier result may be long out of date.
	Reopened bool
}

// Command is a person's request for a check. Project.MayRun says whether to obey it.
type Command struct {
	Author   string
	AuthorID int64
}

// hooks is a forge's way with webhooks.
type hooks interface {
	proven(header http.Header, body []byte, secret string) bool
	event(header http.Header, body []byte) (*Event, error)
}

// ReadWebhook checks a delivery's proof on its raw body. It returns ErrProof, or no event for what calls for no check.
func (f *Forge) ReadWebhook(header http.Header, body []byte) (*Event, error) {
	if f.secret == "" || !f.dialect.hooks.proven(header, body, f.secret) {
		return nil, ErrProof
	}
	event, err := f.dialect.hooks.event(header, body)
	switch {
	case err != nil || event == nil:
		return nil, err
	case event.Number <= 0:
		return nil, permanentError("the webhook names no pull request")
	}
	if err := f.checkProject(event.Project); err != nil {
		return nil, err
	}
	return event, nil
}

func sign(key []byte, parts ...[]byte) []byte {
	mac := hmac.New(sha256.New, key)
	for _, part := range parts {
		mac.Write(part)
	}
	return mac.Sum(nil)
}

func signedInHex(signature string, body []byte, secret string) bool {
	given, err := hex.DecodeString(signature)
	return err == nil && hmac.Equal(given, sign([]byte(secret), body))
}

// decode reads JSON, or the form that GitHub sends unless told otherwise.
func decode(body []byte, into any) error {
	if bytes.HasPrefix(body, []byte("payload=")) {
		form, _ := url.ParseQuery(string(body))
		body = []byte(form.Get("payload"))
	}
	if json.Unmarshal(body, into) != nil {
		return permanentError("the webhook's body is not the JSON of its event")
	}
	return nil
}

func isCommand(comment string) bool {
	for word := range strings.FieldsSeq(comment) {
		return word == "/driftlens"
	}
	return false
}

type githubHooks struct{}

func (githubHooks) proven(header http.Header, body []byte, secret string) bool {
	signature, ok := strings.CutPrefix(header.Get("X-Hub-Signature-256"), "sha256=")
	return ok && signedInHex(signature, body, secret)
}

func (githubHooks) event(header http.Header, body []byte) (*Event, error) {
	return hubEvent(header.Get("X-GitHub-Event"), body)
}

type giteaHooks struct{}

func (giteaHooks) proven(header http.Header, body []byte, secret string) bool {
	return signedInHex(cmp.Or(header.Get("X-Gitea-Signature"), header.Get("X-Forgejo-Signature")), body, secret)
}

func (giteaHooks) event(header http.Header, body []byte) (*Event, error) {
	return hubEvent(cmp.Or(header.Get("X-Gitea-Event"), header.Get("X-Forgejo-Event")), body)
}

type hubUser struct {
	ID    int64
	Login string
}

// hubPayload is what we read of GitHub's events and Gitea's, which are modelled on them.
type hubPayload struct {
	Action     string
	Number     int
	Repository struct {
		FullName string `json:"full_name"`
	}
	Installation struct{ ID int64 }
	Sender       hubUser
	// A new base branch is Base on GitHub and Ref on Gitea.
	Changes struct{ Base, Ref *struct{} }
	Issue   struct {
		Number      int
		PullRequest *struct{} `json:"pull_request"`
	}
	Comment struct {
		Body string
		User hubUser
	}
	CheckRun struct {
		Name         string
		PullRequests []struct{ Number int } `json:"pull_requests"`
	} `json:"check_run"`
}

func hubEvent(kind string, body []byte) (*Event, error) {
	if !slices.Contains([]string{"pull_request", "issue_comment", "check_run"}, kind) {
		return nil, nil
	}
	var p hubPayload
	if err := decode(body, &p); err != nil {
		return nil, err
	}
	event := &Event{Project: p.Repository.FullName, Number: p.Number, Installation: p.Installation.ID, Reopened: p.Action == "reopened"}
	newBase := p.Action == "edited" && (p.Changes.Base != nil || p.Changes.Ref != nil)
	switch {
	case kind == "pull_request" && (newBase || slices.Contains([]string{"opened", "reopened", "synchronize", "synchronized"}, p.Action)):
	case kind == "issue_comment" && p.Action == "created" && p.Issue.PullRequest != nil && isCommand(p.Comment.Body):
		event.Number, event.Command = p.Issue.Number, &Command{Author: p.Comment.User.Login, AuthorID: p.Comment.User.ID}
	case kind == "check_run" && p.Action == "rerequested" && p.CheckRun.Name == checkName && len(p.CheckRun.PullRequests) > 0:
		event.Number, event.Command = p.CheckRun.PullRequests[0].Number, &Command{Author: p.Sender.Login, AuthorID: p.Sender.ID}
	default:
		return nil, nil
	}
	return event, nil
}

type gitlabHooks struct{}

// maxSignatureAge is how far the time in a signature of GitLab's may be from ours.
const maxSignatureAge = 5 * time.Minute

func (gitlabHooks) proven(header http.Header, body []byte, secret string) bool {
	// Digests are compared, so that the time taken does not tell the secret's length.
	given, wanted := sha256.Sum256([]byte(header.Get("X-Gitlab-Token"))), sha256.Sum256([]byte(secret))
	if hmac.Equal(given[:], wanted[:]) {
		return true
	}
	encoded, isKey := strings.CutPrefix(secret, "whsec_")
	key, err := base64.StdEncoding.DecodeString(encoded)
	if !isKey || err != nil || len(key) == 0 {
		return false
	}
	timestamp := header.Get("Webhook-Timestamp")
	sent, err := strconv.ParseInt(timestamp, 10, 64)
	if err != nil || time.Since(time.Unix(sent, 0)).Abs() > maxSignatureAge {
		return false
	}
	signature := "v1," + base64.StdEncoding.EncodeToString(sign(key, []byte(header.Get("Webhook-Id")+"."+timestamp+"."), body))
	// There are several while a key is being replaced.
	return slices.ContainsFunc(strings.Fields(header.Get("Webhook-Signature")), func(given string) bool {
		return hmac.Equal([]byte(given), []byte(signature))
	})
}

type gitlabPayload struct {
	User struct {
		ID       int64
		Username string
	}
	Project struct {
		Path string `json:"path_with_namespace"`
	}
	Attributes struct {
		IID                  int
		Action, OldRev, Note string
		NoteableType         string `json:"noteable_type"`
		System               bool
	} `json:"object_attributes"`
	Changes struct {
		TargetBranch *struct{} `json:"target_branch"`
	}
	MergeRequest struct{ IID int } `json:"merge_request"`
}

func (gitlabHooks) event(header http.Header, body []byte) (*Event, error) {
	kind := header.Get("X-Gitlab-Event")
	if kind != "Merge Request Hook" && kind != "Note Hook" {
		return nil, nil
	}
	var p gitlabPayload
	if err := decode(body, &p); err != nil {
		return nil, err
	}
	a := p.Attributes
	moved := a.Action == "update" && (a.OldRev != "" || p.Changes.TargetBranch != nil)
	switch {
	case kind == "Merge Request Hook" && (a.Action == "open" || a.Action == "reopen" || moved):
		return &Event{Project: p.Project.Path, Number: a.IID, Reopened: a.Action == "reopen"}, nil
	case kind == "Note Hook" && a.NoteableType == "MergeRequest" && a.Action != "update" && !a.System && isCommand(a.Note):
		return &Event{Project: p.Project.Path, Number: p.MergeRequest.IID, Command: &Command{Author: p.User.Username, AuthorID: p.User.ID}}, nil
	}
	return nil, nil
}
