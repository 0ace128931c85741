package server

import (
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/driftlens/driftlens/internal/forge/forgetest"
	"github.com/driftlens/driftlens/internal/testenv"
	"github.com/driftlens/driftlens/internal/testenv/faults"
)

// proxiedForge is a forge that the service reaches at another address.
type proxiedForge struct {
	forgetest.Server
	url string
}

func (f proxiedForge) Account() forgetest.Account {
	account := f.Server.Account()
	account.URL = f.url
	return account
}

func TestBotChecksAgainAfterAnOutageOfTheGitHost(t *testing.T) {
	t.Parallel()
	fake := forgetest.GitHub(t)
	target, _ := url.Parse(fake.Account().URL)
	proxy := faults.NewProxy(t, httputil.NewSingleHostReverseProxy(target))
	p := startBot(t, proxiedForge{fake, proxy.URL}, `[{name: "*"}]`, "").newProject(t)
	p.Commit(t, "main", botApp(proxy.URL+"/"+p.Name()+".git"))
	proxy.Spoil(faults.Broken, "/info/refs", true)
	number, sha := p.propose("change", map[string]string{"values.yaml": "replicas: 2\n"})
	p.await("published a result", 1)
	p.comment(number, "unavailable for now", "500")
	proxy.Mend()
	if !testenv.Eventually(func() bool { return p.Status(t, sha).State == "success" }) {
		t.Fatalf("the status stays %+v", p.Status(t, sha))
	}
	if body := p.comment(number).Body; strings.Contains(body, "unavailable") {
		t.Errorf("the comment is still:\n%s", body)
	}
}
