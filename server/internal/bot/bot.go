// Package bot checks the pull requests that forges announce by webhook, and publishes the results.
package bot

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"

	"github.com/gin-gonic/gin"

	"github.com/driftlens/driftlens/internal/store"
	"github.com/driftlens/driftlens/server/internal/configfile"
)

// Options configure a Bot.
type Options struct {
	Forges []ForgeConfig
	File   *configfile.File
	// PublicURL is where people reach the service, with no slash at its end; without it nothing links to a report.
	PublicURL string
	Store     *store.Store
	Log       *slog.Logger
	// Admit says why a request may not run.
	Admit func(store.Request) error
	// Refuse aborts a request with an error.
	Refuse func(c *gin.Context, status int, detail string)
}

// Bot is safe for concurrent use, and any number of replicas may share its store.
type Bot struct {
	options Options
	store   *store.Store
	log     *slog.Logger
	sites   map[string]*site
	// largeBodies bounds the memory that unverified webhooks can take.
	largeBodies chan struct{}
}

// New checks the configuration and registers the bot's jobs with the store. It sends no request.
func New(options Options) (*Bot, error) {
	b := &Bot{
		options: options, store: options.Store, log: cmp.Or(options.Log, slog.Default()),
		sites: map[string]*site{}, largeBodies: make(chan struct{}, maxLargeBodies),
	}
	file := cmp.Or(options.File, &configfile.File{})
	for i, config := range options.Forges {
		if err := b.add(config, file); err != nil {
			return nil, file.At("forges", i, err)
		}
	}
	store.Handle(b.store, b.pullChanged)
	store.Handle(b.store, b.pullChecked)
	return b, nil
}

func (b *Bot) add(config ForgeConfig, file *configfile.File) error {
	if config.Name = cmp.Or(config.Name, config.Kind); !forgeName.MatchString(config.Name) {
		return errors.New("name is needed, of letters, digits, dots and dashes, as it ends the webhook's URL")
	}
	if b.sites[config.Name] != nil {
		return fmt.Errorf("two forges are named %q", config.Name)
	}
	s, err := newSite(config, file)
	if err != nil {
		return fmt.Errorf("%s: %w", config.Name, err)
	}
	for _, p := range s.projects {
		// A pattern may well be wider than the repositories that its cluster admits.
		if p.isPattern() {
			continue
		}
		if err := b.options.Admit(s.request(p, p.Name)); err != nil {
			return fmt.Errorf("%s: %w", config.Name, err)
		}
	}
	b.sites[config.Name] = s
	return nil
}

// link returns the address of a check's page, or "".
func (b *Bot) link(id string) string {
	if b.options.PublicURL == "" || id == "" {
		return ""
	}
	return b.options.PublicURL + "/checks/" + id
}
