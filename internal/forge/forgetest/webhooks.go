package forgetest

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"net/http"
	"time"
)

// action is what happened, in GitHub's words.
type action string

const (
	opened    action = "opened"
	pushed    action = "synchronize"
	closed    action = "closed"
	reopened  action = "reopened"
	commented action = "created"
	edited    action = "edited"
	deleted   action = "deleted"
)

type event struct {
	action  action
	project *project
	pull    *pull
	sender  user
	comment *comment // nil for an event of the pull request itself
	before  string   // the head before a push
	oldBase string   // the base branch before it was changed
}

// announce starts to send an event's webhook, and returns a channel that is closed once that is answered or has
// failed. The caller holds the lock.
func (p *project) announce(e event) <-chan struct{} {
	done, url := make(chan struct{}), p.hook
	if url == "" {
		close(done)
		return done
	}
	e.project = p
	header, body := p.forge.dialect.webhook(e)
	header.Set("Content-Type", "application/json")
	p.forge.sending.Go(func() {
		defer close(done)
		send(url, header, body)
	})
	return done
}

func send(url string, header http.Header, body []byte) {
	req, err := http.NewRequest(http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return
	}
	req.Header, req.Close = header, true
	client := http.Client{
		Timeout:       30 * time.Second, // GitHub Enterprise Server's
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	if resp, err := client.Do(req); err == nil {
		_ = resp.Body.Close()
	}
}

func sign(key, message []byte) []byte {
	mac := hmac.New(sha256.New, key)
	mac.Write(message)
	return mac.Sum(nil)
}
