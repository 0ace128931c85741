package forgetest

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"net/http"
	"slices"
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
	rerun     action = "rerequested"
)

type event struct {
	action  action
	project *project
	pull    *pull
	sender  user
	comment *comment  // nil for an event of the pull request itself
	run     *checkRun // for rerun
	before  string    // the head before a push
	oldBase string    // the base branch before it was changed
}

// Delivery is a webhook that a fake has sent.
type Delivery struct {
	URL    string
	Number int // of the pull request
	Header http.Header
	Body   []byte
	Status int // 0 where no answer came
}

type delivery struct {
	Delivery
	done chan struct{}
}

// announce starts to send an event's webhook. It returns nil if there is none. The caller holds the lock.
func (p *project) announce(e event) *delivery {
	if p.hook == "" {
		return nil
	}
	e.project = p
	header, body := p.forge.dialect.webhook(e)
	header.Set("Content-Type", "application/json")
	d := &delivery{Delivery{URL: p.hook, Number: e.pull.number, Header: header, Body: body}, make(chan struct{})}
	p.forge.deliveries = append(p.forge.deliveries, d)
	p.forge.sending.Go(func() {
		d.Status = d.Send(d.URL)
		close(d.done)
	})
	return d
}

// Deliveries waits for the webhooks that are under way, and returns all so far, oldest first.
func (f *fake) Deliveries() []Delivery {
	f.mu.Lock()
	started := slices.Clone(f.deliveries)
	f.mu.Unlock()
	var all []Delivery
	for _, d := range started {
		<-d.done
		all = append(all, d.Delivery)
	}
	return all
}

// Send delivers the same webhook to url, as a redelivery does. It returns the answer's status, or 0 if none came.
func (d Delivery) Send(url string) int {
	req, err := http.NewRequest(http.MethodPost, url, bytes.NewReader(d.Body))
	if err != nil {
		return 0
	}
	req.Header, req.Close = d.Header.Clone(), true
	client := http.Client{
		Timeout:       30 * time.Second, // GitHub Enterprise Server's
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	resp, err := client.Do(req)
	if err != nil {
		return 0
	}
	defer resp.Body.Close()
	return resp.StatusCode
}

func sign(key, message []byte) []byte {
	mac := hmac.New(sha256.New, key)
	mac.Write(message)
	return mac.Sum(nil)
}
