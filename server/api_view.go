package server

import (
	"encoding/json"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/driftlens/driftlens/internal/store"
)

// checkView is a check as the API shows it.
type checkView struct {
	ID           string          `json:"id"`
	Status       store.Status    `json:"status"`
	URL          string          `json:"url"`
	Request      requestView     `json:"request"`
	Stage        string          `json:"stage,omitempty"`
	Verdict      string          `json:"verdict,omitempty"`
	Created      time.Time       `json:"created"`
	Finished     time.Time       `json:"finished,omitzero"`
	SupersededBy string          `json:"supersededBy,omitempty"`
	Error        string          `json:"error,omitempty"`
	Report       json.RawMessage `json:"report,omitempty"`
}

type requestView struct {
	repoRequest
	Chart  *chartView `json:"chart,omitempty"`
	Pull   *pullView  `json:"pull,omitempty"`
	Watch  string     `json:"watch,omitempty"`
	WhatIf string     `json:"whatIf,omitempty"`
}

// chartView leaves out the values: whoever can read checks need not be who posted them.
type chartView struct {
	Name        string `json:"name"`
	Repo        string `json:"repo,omitempty"`
	Version     string `json:"version,omitempty"`
	Release     string `json:"release,omitempty"`
	Namespace   string `json:"namespace,omitempty"`
	KubeVersion string `json:"kubeVersion,omitempty"`
}

type pullView struct {
	Forge   string `json:"forge"`
	Project string `json:"project"`
	Number  int    `json:"number"`
	Title   string `json:"title,omitempty"`
	URL     string `json:"url,omitempty"`
	Fork    bool   `json:"fork"`
}

func (s *service) viewCheck(c *gin.Context, check store.Check) checkView {
	return checkView{
		ID: check.ID, Status: check.Status, URL: s.pageURL(c, check.ID), Request: viewRequest(check.Request),
		Stage: check.Stage, Verdict: check.Verdict, Created: check.Created.UTC(), Finished: check.Finished.UTC(),
		SupersededBy: check.SupersededBy, Error: check.Error, Report: check.Report,
	}
}

func viewRequest(r store.Request) requestView {
	view := requestView{repoRequest: repoRequest{r.Repo, r.Ref, r.Base, r.Path, r.Cluster}, Watch: r.Watch, WhatIf: r.WhatIf}
	if c := r.Chart; c != nil {
		view.Chart = &chartView{c.Name, c.Repo, c.Version, c.Release, c.Namespace, c.KubeVersion}
	}
	if p := r.Pull; p != nil {
		view.Pull = &pullView{p.Forge, p.Project, p.Number, p.Title, p.URL, p.Fork}
	}
	return view
}

func (s *service) pageURL(c *gin.Context, id string) string {
	root := s.publicURL
	switch {
	case root != "":
	case c.GetHeader("X-Forwarded-Proto") == "https":
		root = "https://" + c.Request.Host
	default:
		root = "http://" + c.Request.Host
	}
	return root + checkPath(id)
}
