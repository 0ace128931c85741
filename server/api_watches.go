package server

import (
	"net/http"
	"time"

	"github.com/gin-gonic/gin"
)

type watchView struct {
	Name    string         `json:"name"`
	Repo    string         `json:"repo"`
	Cluster string         `json:"cluster,omitempty"`
	CheckID string         `json:"checkId,omitempty"`
	URL     string         `json:"url,omitempty"`
	Checked time.Time      `json:"checked,omitzero"`
	Error   string         `json:"error,omitempty"`
	Apps    []watchAppView `json:"apps"`
}

type watchAppView struct {
	Name      string `json:"name"`
	Errored   bool   `json:"errored"`
	Errors    int    `json:"errors"`
	Warnings  int    `json:"warnings"`
	OutOfSync int    `json:"outOfSync"`
}

func (s *service) listWatches(c *gin.Context) {
	ctx, cancel := storeContext(c)
	defer cancel()
	states, err := s.watcher.States(ctx)
	if err != nil {
		storeError(c, err)
		return
	}
	views := make([]watchView, len(states))
	for i, state := range states {
		views[i] = watchView{
			Name: state.Name, Repo: state.Repo, Cluster: state.Cluster, CheckID: state.CheckID,
			Checked: state.Checked.UTC(), Error: state.Error, Apps: make([]watchAppView, len(state.Apps)),
		}
		if state.CheckID != "" {
			views[i].URL = s.pageURL(c, state.CheckID)
		}
		for j, a := range state.Apps {
			views[i].Apps[j] = watchAppView{a.Name, a.Errored, a.Errors, a.Warnings, a.OutOfSync}
		}
	}
	c.PureJSON(http.StatusOK, gin.H{"watches": views})
}
