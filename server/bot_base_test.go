package server

import (
	"net/http"
	"strings"
	"testing"

	"github.com/driftlens/driftlens/internal/forge/forgetest"
	"github.com/driftlens/driftlens/internal/testenv"
)

const botLaxPolicy = "rules: {\"*\": info}\n"

func testBotStricterPolicy(t *testing.T, p *botProject) {
	p.Commit(t, "main", map[string]string{".driftlens.yaml": botLaxPolicy})
	sha := p.Commit(t, "old", map[string]string{"values.yaml": botBadValues})
	p.Commit(t, "main", map[string]string{".driftlens.yaml": ""})
	number := p.Open(t, "old")
	p.wantResult(1, sha, "failure")
	if body := p.comment(number).Body; strings.Contains(body, "the merge") {
		t.Errorf("the base changed no file of the app:\n%s", body)
	}
}

func testBotOwnIgnoreComment(t *testing.T, p *botProject) {
	number, sha := p.propose("change", map[string]string{"values.yaml": "replicas: -1 # driftlens:ignore sync/refused trust me\n"})
	p.wantResult(1, sha, "success")
	unfolded, _, _ := strings.Cut(p.comment(number).Body, "<details>")
	if !strings.Contains(unfolded, "sync/refused") || !strings.Contains(unfolded, "trust me") {
		t.Errorf("a reviewer does not see what was silenced:\n%s", unfolded)
	}
}

func testBotConflict(t *testing.T, p *botProject) {
	sha := p.Commit(t, "old", map[string]string{"values.yaml": "replicas: 2\n"})
	p.Commit(t, "main", map[string]string{"values.yaml": "replicas: 3\ngreeting: newer\n"})
	number := p.Open(t, "old")
	p.wantResult(1, sha, "success")
	if body := p.comment(number, "the merge", "values.yaml").Body; strings.Contains(body, "newer") {
		t.Errorf("the base's own change counts as the pull request's:\n%s", body)
	}
}

// proposeHeld proposes a bad value. Its check waits until release is called.
func (p *botProject) proposeHeld() (number int, sha string, release func()) {
	slow, release := p.service.hold(p.t)
	files := botApp(p.CloneURL(), slow)
	files["values.yaml"] = botBadValues
	number, sha = p.propose("change", files)
	return number, sha, release
}

func testBotNewBase(t *testing.T, p *botProject) {
	p.Commit(t, "lax", map[string]string{".driftlens.yaml": botLaxPolicy})
	number, sha, release := p.proposeHeld()
	p.awaitPending(sha)
	p.Retarget(t, number, "lax")
	p.await(botStarted, 2)
	release()
	p.wantResult(1, sha, "success")

	_, release = p.service.hold(t)
	p.Retarget(t, number, "main")
	if !testenv.Eventually(func() bool { return p.Status(t, sha).State == "pending" }) {
		t.Errorf("the other base's status stands: %+v", p.Status(t, sha))
	}
	release()
	p.wantResult(2, sha, "failure")
	p.comment(number, "sync/refused")
}

func testBotClosed(t *testing.T, p *botProject) {
	number, sha, release := p.proposeHeld()
	p.awaitPending(sha)
	p.Close(t, number)
	release()
	p.wantResult(1, sha, "failure")

	p.Commit(t, "main", map[string]string{".driftlens.yaml": botLaxPolicy})
	p.Reopen(t, number)
	p.await(botStarted, 2)
	p.wantResult(2, sha, "success")
}

func testBotMerged(t *testing.T, p *botProject) {
	number, sha := p.propose("change", map[string]string{"values.yaml": botBadValues})
	checked, _ := p.linked(p.wantResult(1, sha, "failure"))
	p.Merge(t, number, sha)
	s := p.client()
	s.decode(s.call("POST", "/api/v1/checks/"+checked.ID+"/rerun", ""), http.StatusAccepted)
	testenv.Eventually(func() bool { return p.logged("published a result")+p.logged("keeps its result") > 1 })
	p.wantResult(1, sha, "failure")
	p.comment(number, "sync/refused")
}

func testBotForkOfAMembersCommit(t *testing.T, p *botProject) {
	_, sha := p.propose("member", botApp(p.CloneURL(), p.service.valuesURL+"/private-too.yaml"))
	members := p.wantResult(1, sha, "success")
	number := p.OpenCopy(t, sha)
	if status := p.wantResult(2, sha, "success"); status != members {
		t.Errorf("%+v replaced %+v", status, members)
	}
	p.comment(number, "fork", "401")
}

func testBotMemberAdoptsACommit(t *testing.T, p *botProject) {
	sha := p.Commit(t, "member", botApp(p.CloneURL(), p.service.valuesURL+"/private-too.yaml"))
	p.OpenCopy(t, sha)
	p.wantResult(1, sha, "failure")
	p.Open(t, "member")
	p.wantResult(2, sha, "success")
}

func testBotOneCommitTwoBases(t *testing.T, p *botProject) {
	p.Commit(t, "lax", map[string]string{".driftlens.yaml": botLaxPolicy})
	first, sha := p.propose("change", map[string]string{"values.yaml": botBadValues})
	p.wantResult(1, sha, "failure")
	p.Retarget(t, first, "lax")
	p.wantResult(2, sha, "success")
	second := p.Open(t, "change")
	p.wantResult(3, sha, "failure")
	p.Say(t, first, true, "/driftlens")
	p.wantResult(4, sha, "failure")

	p.Close(t, second)
	p.Say(t, first, true, "/driftlens")
	p.wantResult(5, sha, "success")
}

func TestBotOutlastsARefusedToken(t *testing.T) {
	t.Parallel()
	fake := forgetest.GitLab(t)
	p := startBot(t, fake, `[{name: "*"}]`, "").newProject(t)
	_, sha, release := p.proposeHeld()
	p.awaitPending(sha)
	fake.Fail(http.MethodGet, "/merge_requests/", http.StatusUnauthorized, 1, false)
	release()
	if p.await("a job failed", 1); p.logged("retry=false") > 0 {
		t.Fatal("the result was given up, so the status stays pending")
	}
	p.wantResult(1, sha, "failure")
}
