package server

import (
	"cmp"
	"context"
	"net/http"
	"strconv"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/driftlens/driftlens/internal/store"
)

// storeTime keeps a database that does not answer from holding a request for ever.
const storeTime = 30 * time.Second

func storeContext(c *gin.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(c.Request.Context(), storeTime)
}

// repoRequest is the part of store.Request that a client may post. Pull and Watch are left out, as they make the
// service write to a forge or a webhook.
type repoRequest struct {
	Repo    string `json:"repo,omitempty"`
	Ref     string `json:"ref,omitempty"`
	Base    string `json:"base,omitempty"`
	Path    string `json:"path,omitempty"`
	Cluster string `json:"cluster,omitempty"`
}

func (r repoRequest) request() store.Request {
	return store.Request{Repo: r.Repo, Ref: r.Ref, Base: r.Base, Path: r.Path, Cluster: r.Cluster}
}

func (s *service) admitRepo(r repoRequest) *problem {
	return cmp.Or(plainText(r.Repo, r.Ref, r.Base, r.Path, r.Cluster), s.admit(r.request()))
}

func (s *service) postCheck(c *gin.Context) {
	var body repoRequest
	wait, refusal := readWait(c)
	if refusal == nil {
		refusal = readBody(c, maxBodyBytes, &body)
	}
	if refusal == nil {
		refusal = s.admitRepo(body)
	}
	if refusal != nil {
		refusal.send(c)
		return
	}
	s.start(c, body.request(), wait)
}

func (s *service) rerun(c *gin.Context) {
	var request store.Request
	wait, refusal := readWait(c)
	if refusal == nil {
		request, refusal = s.admitAgain(c)
	}
	if refusal != nil {
		refusal.send(c)
		return
	}
	s.start(c, request, wait)
}

// admitAgain returns the request of the check that the path names, if it may run again.
func (s *service) admitAgain(c *gin.Context) (store.Request, *problem) {
	old, refusal := s.peek(c, c.Param("id"))
	if refusal != nil {
		return store.Request{}, refusal
	}
	if old.WhatIf != "" {
		return store.Request{}, refuse(http.StatusConflict, "a what-if cannot run again; run check %s again instead", old.WhatIf)
	}
	// The configuration may have changed since the first run.
	if refusal = s.admit(old.Request); refusal == nil && old.Pull != nil {
		refusal = s.refuseOldHead(c, old)
	}
	return old.Request, refusal
}

// refuseOldHead refuses the check of a commit that a push has replaced: run again, it would supersede that push's check.
func (s *service) refuseOldHead(c *gin.Context, old store.Check) *problem {
	ctx, cancel := storeContext(c)
	defer cancel()
	newest, _, err := s.store.List(ctx, store.Filter{Repo: old.Repo, Pull: old.Pull.Number, Limit: 1})
	if err != nil {
		return storeProblem(c, err)
	} else if len(newest) > 0 && newest[0].Ref != old.Ref {
		return refuse(http.StatusConflict, "the pull request has a newer commit; run check %s again instead", newest[0].ID)
	}
	return nil
}

func readWait(c *gin.Context) (bool, *problem) {
	wait, err := strconv.ParseBool(cmp.Or(c.Query("wait"), "false"))
	if err != nil {
		return false, refuse(http.StatusBadRequest, "wait must be true or false")
	}
	return wait, nil
}

// accept queues a request that was admitted.
func (s *service) accept(c *gin.Context, request store.Request) (store.Check, *problem) {
	ctx, cancel := storeContext(c)
	defer cancel()
	check, err := s.submit(ctx, request)
	if err != nil {
		return check, storeProblem(c, err)
	}
	s.log.Info("check accepted", "request", requestID(c), "check", check.ID)
	return check, nil
}

// start accepts a request, and answers as the API does.
func (s *service) start(c *gin.Context, request store.Request, wait bool) {
	check, refusal := s.accept(c, request)
	if refusal != nil {
		refusal.send(c)
		return
	}
	c.Header("Location", "/api/v1/checks/"+check.ID)
	if wait {
		s.await(c, check)
	} else {
		c.PureJSON(http.StatusAccepted, s.viewCheck(c, check))
	}
}

// await answers once the check is finished. It asks the store, so it need not know which replica runs the check.
func (s *service) await(c *gin.Context, check store.Check) {
	stopping := s.stopping
	var giveUp time.Time
	for pause := 10 * time.Millisecond; !check.Status.Finished(); pause = min(pause+pause/10, 500*time.Millisecond) {
		if !giveUp.IsZero() && (check.Status == store.Queued || time.Now().After(giveUp)) {
			refuse(http.StatusServiceUnavailable, "the service is shutting down; check %s is kept, so ask for it later", check.ID).send(c)
			return
		}
		select {
		case <-time.After(pause):
		case <-c.Request.Context().Done():
			clientGone().send(c)
			return
		case <-stopping:
			// A running check may yet finish in the drain. The answer has to be out before connections are closed.
			stopping, giveUp = nil, time.Now().Add(shutdownTime-time.Second)
		}
		var ok bool
		if check, ok = s.find(c, check.ID); !ok {
			return
		}
	}
	c.PureJSON(http.StatusOK, s.viewCheck(c, check))
}

func (s *service) getCheck(c *gin.Context) {
	if check, ok := s.find(c, c.Param("id")); ok {
		c.PureJSON(http.StatusOK, s.viewCheck(c, check))
	}
}

// peek returns a check without its report.
func (s *service) peek(c *gin.Context, id string) (store.Check, *problem) {
	ctx, cancel := storeContext(c)
	defer cancel()
	check, err := s.store.Peek(ctx, id)
	if err != nil {
		return check, storeProblem(c, err)
	}
	return check, nil
}

// find returns a check, or answers why it cannot.
func (s *service) find(c *gin.Context, id string) (store.Check, bool) {
	ctx, cancel := storeContext(c)
	defer cancel()
	check, err := s.store.Get(ctx, id)
	if err != nil {
		storeError(c, err)
	}
	return check, err == nil
}
