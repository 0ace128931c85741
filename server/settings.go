package server

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/driftlens/driftlens/internal/source"
	"github.com/driftlens/driftlens/server/internal/bot"
	"github.com/driftlens/driftlens/server/internal/configfile"
)

const minTokenLength = 16

// settings is the flags and the configuration, checked and with their secrets read.
type settings struct {
	sources       source.Options
	allowsNothing bool
	config        *config
	tokens        []string
	// publicURL has no slash at its end.
	publicURL  string
	argoCM     []byte
	argoCMName string
	clusters   clusters
}

func loadSettings(options Options) (_ *settings, err error) {
	c := &config{}
	if c.file, err = configfile.Read(options.ConfigFile, c); err != nil {
		return nil, err
	}
	if err := c.validate(); err != nil {
		return nil, err
	}
	s := &settings{config: c, publicURL: strings.TrimRight(c.PublicURL, "/")}
	if err := s.loadSources(c, options); err != nil {
		return nil, err
	}
	for i, entry := range c.Tokens {
		token, err := c.file.Secret(entry.Env, entry.File, "env and file")
		if err == nil && len(token) < minTokenLength {
			err = fmt.Errorf("a token needs at least %d characters", minTokenLength)
		}
		if err != nil {
			return nil, c.file.At("tokens", i, err)
		}
		s.tokens = append(s.tokens, token)
	}
	if s.argoCMName = c.ArgoCM; c.ArgoCM != "" {
		if s.argoCM, err = os.ReadFile(c.file.Path(c.ArgoCM)); err != nil {
			return nil, c.file.At("argocdCM", 0, err)
		}
	}
	for i, entry := range c.Clusters {
		if err := s.clusters.add(c, entry); err != nil {
			return nil, c.file.At("clusters", i, err)
		}
	}
	return s, nil
}

func (c *config) validate() error {
	u, err := url.Parse(strings.TrimRight(c.PublicURL, "/"))
	switch {
	case c.PublicURL != "" && (err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" || u.String() != u.Scheme+"://"+u.Host):
		return c.file.At("publicURL", 0, errors.New("expected a scheme and a host with no path, such as https://driftlens.example.com"))
	case c.Queue.Limit < 0 || c.Queue.Workers < 0 || c.Queue.Workers > 256:
		return c.file.At("queue", 0, errors.New("limit must be positive, and workers from 1 to 256"))
	case c.KeepReports != 0 && c.KeepReports < time.Hour:
		return c.file.At("keepReports", 0, errors.New("expected at least 1h"))
	}
	return nil
}

func (s *settings) loadSources(c *config, options Options) (err error) {
	for i, pattern := range c.AllowRepos {
		if _, err := source.NewAllowList([]string{pattern}); err != nil {
			return c.file.At("allowRepos", i, err)
		}
	}
	patterns := slices.Concat(c.AllowRepos, options.AllowRepos, bot.Repos(c.Forges))
	if s.sources.Allow, err = source.NewAllowList(patterns); err != nil {
		return fmt.Errorf("--allow-repo: %w", err)
	}
	s.allowsNothing = len(patterns) == 0
	for i, text := range slices.Concat(c.Mirrors, options.Mirrors) {
		mirror, err := source.ParseMirror(text)
		if err != nil && i < len(c.Mirrors) {
			return c.file.At("mirrors", i, err)
		} else if err != nil {
			return err
		}
		s.sources.Mirrors = append(s.sources.Mirrors, mirror)
	}
	for i, entry := range c.Credentials {
		credential, err := c.credential(entry)
		if err != nil {
			return c.file.At("credentials", i, err)
		}
		s.sources.Credentials = append(s.sources.Credentials, credential)
	}
	return nil
}

func (c *config) credential(entry credentialConfig) (out source.Credential, err error) {
	if entry.URL == "" {
		return out, errors.New("url is needed")
	}
	out = source.Credential{
		URL: entry.URL, Username: entry.Username, PlainHTTP: entry.PlainHTTP,
		SSHKeyFile: c.file.Path(entry.SSHKeyFile), KnownHostsFile: c.file.Path(entry.KnownHostsFile), CAFile: c.file.Path(entry.CAFile),
	}
	for _, file := range []string{out.SSHKeyFile, out.KnownHostsFile, out.CAFile} {
		if _, err := os.Stat(file); file != "" && err != nil {
			return out, err
		}
	}
	if entry.PasswordEnv != "" || entry.PasswordFile != "" {
		out.Password, err = c.file.Secret(entry.PasswordEnv, entry.PasswordFile, "passwordEnv and passwordFile")
	}
	return out, err
}
