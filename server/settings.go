package server

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/driftlens/driftlens/internal/source"
)

const minTokenLength = 16

// settings is the flags and the configuration, checked and with their secrets read.
type settings struct {
	sources       source.Options
	allowsNothing bool
	// tokens holds hashes, which all take the same time to compare.
	tokens     [][sha256.Size]byte
	argoCM     []byte
	argoCMName string
	clusters   clusters
}

func loadSettings(options Options) (*settings, error) {
	c, err := readConfig(options.ConfigFile)
	if err != nil {
		return nil, err
	}
	s := &settings{}
	if err := s.loadSources(c, options); err != nil {
		return nil, err
	}
	for i, entry := range c.Tokens {
		token, err := c.secret(entry.Env, entry.File, "env and file")
		if err == nil && len(token) < minTokenLength {
			err = fmt.Errorf("a token needs at least %d characters", minTokenLength)
		}
		if err != nil {
			return nil, c.at("tokens", i, err)
		}
		s.tokens = append(s.tokens, sha256.Sum256([]byte(token)))
	}
	if s.argoCMName = c.ArgoCM; c.ArgoCM != "" {
		if s.argoCM, err = os.ReadFile(c.path(c.ArgoCM)); err != nil {
			return nil, c.at("argocdCM", 0, err)
		}
	}
	for i, entry := range c.Clusters {
		if err := s.clusters.add(c, entry); err != nil {
			return nil, c.at("clusters", i, err)
		}
	}
	return s, nil
}

func (s *settings) loadSources(c *config, options Options) (err error) {
	for i, pattern := range c.AllowRepos {
		if _, err := source.NewAllowList([]string{pattern}); err != nil {
			return c.at("allowRepos", i, err)
		}
	}
	patterns := slices.Concat(c.AllowRepos, options.AllowRepos)
	if s.sources.Allow, err = source.NewAllowList(patterns); err != nil {
		return fmt.Errorf("--allow-repo: %w", err)
	}
	s.allowsNothing = len(patterns) == 0
	for i, text := range slices.Concat(c.Mirrors, options.Mirrors) {
		mirror, err := source.ParseMirror(text)
		if err != nil && i < len(c.Mirrors) {
			return c.at("mirrors", i, err)
		} else if err != nil {
			return err
		}
		s.sources.Mirrors = append(s.sources.Mirrors, mirror)
	}
	for i, entry := range c.Credentials {
		credential, err := c.credential(entry)
		if err != nil {
			return c.at("credentials", i, err)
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
		SSHKeyFile: c.path(entry.SSHKeyFile), KnownHostsFile: c.path(entry.KnownHostsFile), CAFile: c.path(entry.CAFile),
	}
	for _, file := range []string{out.SSHKeyFile, out.KnownHostsFile, out.CAFile} {
		if _, err := os.Stat(file); file != "" && err != nil {
			return out, err
		}
	}
	if entry.PasswordEnv != "" || entry.PasswordFile != "" {
		out.Password, err = c.secret(entry.PasswordEnv, entry.PasswordFile, "passwordEnv and passwordFile")
	}
	return out, err
}
