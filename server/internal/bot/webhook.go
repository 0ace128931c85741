package bot

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/driftlens/driftlens/internal/forge"
)

const (
	maxBody        = 25 << 20
	largeBody      = 1 << 20
	maxLargeBodies = 4
	enqueueTime    = 30 * time.Second
)

// Webhook serves POST /webhooks/:forge. It answers 202 once the event is stored, and 204 to one that it ignores,
// since GitLab switches off a hook that gets errors.
func (b *Bot) Webhook(c *gin.Context) {
	s := b.sites[c.Param("forge")]
	if s == nil {
		b.options.Refuse(c, http.StatusNotFound, "the configuration has no forge of this name")
		return
	}
	event, delivery, err := b.readEvent(c, s)
	if err != nil {
		b.refuse(c, s, err)
		return
	}
	if event == nil {
		c.Status(http.StatusNoContent)
		return
	}
	if _, listed := s.settings(event.Project); !listed {
		b.log.InfoContext(c.Request.Context(), "ignoring a project that is not listed", "forge", s.name, "project", event.Project)
		c.Status(http.StatusNoContent)
		return
	}
	// Most forges never send an event again, so it is stored even if this one has stopped waiting.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(c.Request.Context()), enqueueTime)
	defer cancel()
	job := pullChanged{
		address: address{Forge: s.name, Project: event.Project, Number: event.Number, Installation: event.Installation},
		Command: event.Command, Reopened: event.Reopened, Delivery: delivery, Received: time.Now(),
	}
	if err := b.store.Enqueue(ctx, job); err != nil {
		b.log.ErrorContext(ctx, "cannot store a webhook", "forge", s.name, "project", event.Project, "pull", event.Number, "error", err)
		b.options.Refuse(c, http.StatusServiceUnavailable, "the event could not be stored; deliver it again")
		return
	}
	c.Status(http.StatusAccepted)
}

// readEvent also returns a digest of the body. Unlike the forge's delivery id, that is covered by the signature and
// is the same on every redelivery.
func (b *Bot) readEvent(c *gin.Context, s *site) (*forge.Event, string, error) {
	var body bytes.Buffer
	reader := http.MaxBytesReader(c.Writer, c.Request.Body, maxBody)
	_, err := body.ReadFrom(io.LimitReader(reader, largeBody))
	if err == nil && body.Len() == largeBody {
		select {
		case b.largeBodies <- struct{}{}:
			defer func() { <-b.largeBodies }()
			_, err = body.ReadFrom(reader)
		case <-c.Request.Context().Done():
			err = c.Request.Context().Err()
		}
	}
	if err != nil {
		return nil, "", err
	}
	event, err := s.ReadWebhook(c.Request.Header, body.Bytes())
	sum := sha256.Sum256(body.Bytes())
	return event, hex.EncodeToString(sum[:12]), err
}

func (b *Bot) refuse(c *gin.Context, s *site, err error) {
	status, detail := http.StatusBadRequest, "the body is not an event of this forge; the webhook must send JSON"
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		status, detail = http.StatusRequestEntityTooLarge, "the body is over 25 MiB"
	} else if errors.Is(err, forge.ErrProof) {
		status, detail = http.StatusUnauthorized, "the webhook's signature or token does not match the configured secret"
	}
	b.log.WarnContext(c.Request.Context(), "refusing a webhook", "forge", s.name, "error", err)
	b.options.Refuse(c, status, detail)
}
