package watch

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/driftlens/driftlens/internal/store"
	"github.com/driftlens/driftlens/report"
	"github.com/driftlens/driftlens/server/internal/configfile"
)

// NotifyConfig is a webhook. Its URL is a secret, as Slack's is.
type NotifyConfig struct {
	Kind    string `yaml:"kind"`
	URLEnv  string `yaml:"urlEnv"`
	URLFile string `yaml:"urlFile"`
}

type hook struct {
	// id names the hook in a stored job, by where its URL comes from.
	id, url string
	slack   bool
}

func newHook(c NotifyConfig, file *configfile.File) (hook, error) {
	if c.Kind != "slack" && c.Kind != "generic" {
		return hook{}, errors.New("kind is slack or generic")
	}
	address, err := file.Secret(c.URLEnv, c.URLFile, "urlEnv and urlFile")
	if err != nil {
		return hook{}, err
	}
	if u, err := url.Parse(address); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return hook{}, fmt.Errorf("%s holds no http or https URL", c.URLEnv+c.URLFile)
	}
	return hook{fmt.Sprintf("%.8x", sha256.Sum256(fmt.Append(nil, c))), address, c.Kind == "slack"}, nil
}

// news is the body of a generic webhook.
type news struct {
	// Check is the same where a delivery is repeated.
	Check    string    `json:"check"`
	Watch    string    `json:"watch"`
	Repo     string    `json:"repo"`
	Cluster  string    `json:"cluster,omitempty"`
	URL      string    `json:"url,omitempty"`
	Time     time.Time `json:"time"`
	Appeared []finding `json:"appeared"`
	Cleared  []finding `json:"cleared"`
}

func (w *Watcher) news(one *watch, c store.Check, before, after record) news {
	n := news{Check: c.ID, Watch: one.Name, Repo: one.Repo, Cluster: one.Cluster, Time: c.Finished}
	if w.PublicURL != "" {
		n.URL = w.PublicURL + "/checks/" + c.ID
	}
	n.Appeared, n.Cleared = after.since(before)
	return n
}

// delivery is the job that tells one hook.
type delivery struct {
	Hook string `json:"hook"`
	News news   `json:"news"`
}

func (delivery) Kind() string { return "watch_delivery" }

func (w *Watcher) deliver(ctx context.Context, job delivery) error {
	if one := w.named(job.News.Watch); one != nil {
		if i := slices.IndexFunc(one.hooks, func(h hook) bool { return h.id == job.Hook }); i >= 0 {
			return one.hooks[i].post(ctx, job.News)
		}
	}
	return nil // The hook has left the configuration.
}

func (h hook) post(ctx context.Context, n news) error {
	var payload any = n
	if h.slack {
		payload = map[string]any{"text": n.slackText(), "unfurl_links": false, "unfurl_media": false}
	}
	body, err := json.Marshal(payload)
	if err != nil {
		return store.Never(err)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, h.url, bytes.NewReader(body))
	if err != nil {
		return store.Never(errors.New("the webhook's URL is not valid"))
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Idempotency-Key", n.Check)
	client := http.Client{Timeout: 30 * time.Second, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if err != nil {
		return fmt.Errorf("the webhook of the watch %s: %w", n.Watch, errors.Unwrap(err)) // The outer error quotes the URL.
	}
	defer response.Body.Close()
	seconds, _ := strconv.Atoi(response.Header.Get("Retry-After"))
	switch {
	case response.StatusCode < http.StatusMultipleChoices:
		return nil
	case response.StatusCode == http.StatusTooManyRequests && seconds > 0 && time.Since(n.Time) < 24*time.Hour:
		return store.Later(time.Duration(min(seconds, 3600)) * time.Second)
	}
	return fmt.Errorf("the webhook of the watch %s answered %d", n.Watch, response.StatusCode)
}

const maxSlackLines = 10

func (n news) slackText() string {
	lines := []string{"*driftlens*: " + slackCode(n.Watch)}
	if n.URL != "" {
		lines[0] += " (<" + n.URL + "|report>)"
	}
	for i, list := range [][]finding{n.Appeared, n.Cleared} {
		list = slices.SortedStableFunc(slices.Values(list), func(a, b finding) int {
			order := []report.Severity{report.Error, report.Warning, report.Info}
			return slices.Index(order, a.Severity) - slices.Index(order, b.Severity)
		})
		for _, f := range list[:min(len(list), maxSlackLines)] {
			lines = append(lines, fmt.Sprintf("• *%s %s*: %s", []string{"New", "Cleared"}[i], f.Severity, slackCode(f.summary())))
		}
		if more := len(list) - maxSlackLines; more > 0 {
			lines = append(lines, fmt.Sprintf("• and %d more %s", more, []string{"new", "cleared"}[i]))
		}
	}
	return strings.Join(lines, "\n")
}

func (f finding) summary() string {
	text := []rune(f.Message)
	if len(text) > 300 {
		text = append(text[:300], '…')
	}
	out := strings.TrimSpace(f.App + " [" + f.Rule + "] " + string(text))
	if len(f.Causes) > 0 && f.Causes[0].Line > 0 {
		out += fmt.Sprintf(" (%s:%d)", f.Causes[0].File, f.Causes[0].Line)
	}
	return out
}

// slackCode makes text from a repository inert: Slack links and mentions nothing in code.
func slackCode(text string) string {
	return "`" + strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "`", "'").Replace(strings.Join(strings.Fields(text), " ")) + "`"
}
