package bot

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"github.com/driftlens/driftlens/internal/forge"
	"github.com/driftlens/driftlens/internal/store"
	"github.com/driftlens/driftlens/server/internal/configfile"
)

// ForgeConfig is an entry of the configuration's forges.
type ForgeConfig struct {
	Name              string          `yaml:"name"`
	Kind              string          `yaml:"kind"`
	URL               string          `yaml:"url"`
	TokenEnv          string          `yaml:"tokenEnv"`
	TokenFile         string          `yaml:"tokenFile"`
	App               *AppConfig      `yaml:"app"`
	WebhookSecretEnv  string          `yaml:"webhookSecretEnv"`
	WebhookSecretFile string          `yaml:"webhookSecretFile"`
	CAFile            string          `yaml:"caFile"`
	Projects          []ProjectConfig `yaml:"projects"`
}

// AppConfig is a GitHub App.
type AppConfig struct {
	ID             int64  `yaml:"id"`
	PrivateKeyEnv  string `yaml:"privateKeyEnv"`
	PrivateKeyFile string `yaml:"privateKeyFile"`
}

// ProjectConfig says how the pull requests of the projects that Name matches are checked.
type ProjectConfig struct {
	Name    string `yaml:"name"`
	Path    string `yaml:"path"`
	Cluster string `yaml:"cluster"`
	FailOn  string `yaml:"failOn"`
	// Reads names the forge's other projects that a pull request may read as the bot.
	Reads []string `yaml:"reads"`
}

var (
	forgeName   = regexp.MustCompile(`^\w[\w.-]*$`)
	projectName = regexp.MustCompile(`^[\w.+-]+(/[\w.+-]+)+$`)
)

func validProject(name string) bool { return projectName.MatchString(name) && fs.ValidPath(name) }

func (p ProjectConfig) isPattern() bool { return strings.Contains(p.Name, "*") }

// matches ignores case, as the forges do. As on the allow-list, a * crosses slashes.
func (p ProjectConfig) matches(name string) bool {
	ok, _ := regexp.MatchString("(?i)^"+strings.ReplaceAll(regexp.QuoteMeta(p.Name), `\*`, ".*")+"$", name)
	return ok
}

func (p ProjectConfig) validate() error {
	switch {
	case p.Name != "*" && !validProject(strings.ReplaceAll(p.Name, "*", "x")):
		return errors.New("a project's name is like platform/gitops or platform/*, and not a URL")
	case !slices.Contains([]string{"", "error", "warning", "never"}, p.FailOn):
		return fmt.Errorf("%s: failOn must be error, warning or never", p.Name)
	case slices.ContainsFunc(p.Reads, func(name string) bool { return !validProject(name) }):
		return fmt.Errorf("%s: reads takes whole names such as platform/charts", p.Name)
	}
	return nil
}

func (c ForgeConfig) address() string {
	usual := map[string]string{"github": "https://github.com", "gitlab": "https://gitlab.com"}
	return strings.TrimRight(cmp.Or(c.URL, usual[c.Kind]), "/")
}

// Repos returns allow-list patterns for the projects that the forges list, so that nobody has to write them twice.
// It leaves out what New will refuse.
func Repos(forges []ForgeConfig) (patterns []string) {
	for _, c := range forges {
		for _, p := range c.Projects {
			if p.validate() != nil || !strings.HasPrefix(c.address(), "http") {
				continue
			}
			for _, name := range append([]string{p.Name}, p.Reads...) {
				patterns = append(patterns, c.address()+"/"+name)
			}
		}
	}
	return patterns
}

// site is a configured forge.
type site struct {
	*forge.Forge
	name, caFile string
	projects     []ProjectConfig
}

func newSite(c ForgeConfig, file *configfile.File) (*site, error) {
	if len(c.Projects) == 0 {
		return nil, errors.New("projects is needed, as no other project is checked")
	}
	for _, p := range c.Projects {
		if err := p.validate(); err != nil {
			return nil, err
		}
	}
	config := forge.Config{Kind: c.Kind, URL: c.address(), CAFile: file.Path(c.CAFile)}
	if err := c.readSecrets(file, &config); err != nil {
		return nil, err
	}
	client, err := forge.New(config)
	if err != nil {
		return nil, err
	}
	return &site{Forge: client, name: c.Name, caFile: config.CAFile, projects: c.Projects}, nil
}

func (c ForgeConfig) readSecrets(file *configfile.File, into *forge.Config) (err error) {
	if into.WebhookSecret, err = file.Secret(c.WebhookSecretEnv, c.WebhookSecretFile, "webhookSecretEnv and webhookSecretFile"); err != nil {
		return err
	}
	switch {
	case c.App == nil:
		into.Token, err = file.Secret(c.TokenEnv, c.TokenFile, "tokenEnv and tokenFile")
		return err
	case c.Kind != "github":
		return errors.New("only kind github has an app")
	case c.TokenEnv != "" || c.TokenFile != "":
		return errors.New("give a token or an app, not both")
	case c.App.ID <= 0:
		return errors.New("app needs its id")
	}
	key, err := file.Secret(c.App.PrivateKeyEnv, c.App.PrivateKeyFile, "privateKeyEnv and privateKeyFile")
	into.AppID, into.AppKey = c.App.ID, []byte(key)
	return err
}

// settings returns the first entry that lists a project.
func (s *site) settings(project string) (ProjectConfig, bool) {
	i := slices.IndexFunc(s.projects, func(p ProjectConfig) bool { return p.matches(project) })
	if i < 0 || !validProject(project) {
		return ProjectConfig{}, false
	}
	return s.projects[i], true
}

// request is what a project's checks have in common. The allow-list heeds case, so the address is spelt as the
// configuration spells it, as far as that goes.
func (s *site) request(p ProjectConfig, project string) store.Request {
	fixed, _, _ := strings.Cut(p.Name, "*")
	return store.Request{Repo: s.CloneURL(fixed + project[len(fixed):]), Path: p.Path, Cluster: p.Cluster}
}
