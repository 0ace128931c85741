// Package forgetest gives tests a forge to talk to: a real Gitea, or a fake of GitHub or GitLab that refuses what the
// real one refuses. All three serve real Git repositories and send webhooks, and one interface drives them.
package forgetest

import "testing"

// Account is what the bot is given to work with a forge.
type Account struct {
	Kind, URL, Token string
	AppID            int64
	AppKey           []byte
	WebhookSecret    string
}

// Server is a forge that runs until the test ends.
type Server interface {
	Account() Account
	// NewProject makes a private project with the files on main, or with no commit where there are none. Its name
	// starts with "platform/", and on GitLab with "platform/databases/". The bot may write to it, but is not its administrator.
	NewProject(t testing.TB, files map[string]string) Project
}

// Project is a repository as people use it. It is safe for concurrent use.
type Project interface {
	Name() string
	CloneURL() string
	// SendWebhooks sends later events to url in place of any earlier one, or nowhere if it is empty.
	// A failed delivery is not repeated and does not fail the test.
	SendWebhooks(t testing.TB, url string)
	// Commit pushes to a branch, which starts at main if it is new. Empty content deletes a file.
	Commit(t testing.TB, branch string, files map[string]string) (sha string)
	// Open asks to merge a branch into main.
	Open(t testing.TB, branch string) (number int)
	// OpenFromFork asks to merge a commit that is on no branch of the project.
	OpenFromFork(t testing.TB, files map[string]string) (number int, sha string)
	// Close closes a pull request without merging it.
	Close(t testing.TB, number int)
	// Reopen opens a closed pull request again.
	Reopen(t testing.TB, number int)
	// Retarget gives a pull request another base branch.
	Retarget(t testing.TB, number int, base string)
	// Merge moves main forward to a pull request's head, and closes it.
	Merge(t testing.TB, number int, head string)
	// OpenCopy asks, from a fork, to merge a commit that the project has on a branch.
	OpenCopy(t testing.TB, sha string) (number int)
	// Say comments as a person who may write to the project, or as one who may only read it.
	Say(t testing.TB, number int, collaborator bool, body string)
	// Comments lists the comments on a pull request, oldest first.
	Comments(t testing.TB, number int) []Comment
	// Status returns the latest status or check run named driftlens.
	Status(t testing.TB, sha string) Status
}

// Comment is a comment on a pull request as a whole.
type Comment struct {
	ID    int64
	Body  string
	ByBot bool
}

// Status is a commit's status. For a check run, Description is its title.
type Status struct {
	State            string // "", pending, success or failure, which stands for error too
	Description, URL string
}

const (
	statusName = "driftlens"
	mainBranch = "main"
	forkBranch = "contribution"
	botName    = "driftlens-bot"
	writerName = "maintainer"
	readerName = "visitor"
)

// Each runs a subtest against every forge, and every way of signing in that a service uses.
func Each(t *testing.T, run func(t *testing.T, s Server)) {
	t.Helper()
	t.Run("gitea", func(t *testing.T) { run(t, Gitea(t)) })
	t.Run("github-token", func(t *testing.T) { run(t, GitHub(t)) })
	t.Run("github-app", func(t *testing.T) { run(t, GitHubApp(t)) })
	t.Run("gitlab", func(t *testing.T) { run(t, GitLab(t)) })
}

// commonState translates a forge's state for Status. A word that no forge knows stays, for the test to trip over.
func commonState(state string) string {
	switch state {
	case "running", "queued", "in_progress":
		return "pending"
	case "neutral", "skipped":
		return "success"
	case "error", "failed", "canceled", "cancelled", "timed_out", "action_required": //nolint:misspell // GitHub's spelling
		return "failure"
	}
	return state
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
