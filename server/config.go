package server

import (
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/driftlens/driftlens/server/internal/access"
	"github.com/driftlens/driftlens/server/internal/bot"
	"github.com/driftlens/driftlens/server/internal/configfile"
	"github.com/driftlens/driftlens/server/internal/watch"
)

// config is the configuration file as it is written.
type config struct {
	AllowRepos  []string           `yaml:"allowRepos"`
	Mirrors     []string           `yaml:"mirrors"`
	Credentials []credentialConfig `yaml:"credentials"`
	Tokens      []tokenConfig      `yaml:"tokens"`
	ArgoCM      string             `yaml:"argocdCM"`
	Clusters    []clusterConfig    `yaml:"clusters"`
	PublicURL   string             `yaml:"publicURL"`
	Queue       queueConfig        `yaml:"queue"`
	KeepReports time.Duration      `yaml:"keepReports"`
	OIDC        *access.OIDCConfig `yaml:"oidc"`
	Forges      []bot.ForgeConfig  `yaml:"forges"`
	Watches     []watch.Config     `yaml:"watches"`

	file *configfile.File
}

type queueConfig struct {
	Limit   int `yaml:"limit"`
	Workers int `yaml:"workers"`
}

type credentialConfig struct {
	URL            string `yaml:"url"`
	Username       string `yaml:"username"`
	PasswordEnv    string `yaml:"passwordEnv"`
	PasswordFile   string `yaml:"passwordFile"`
	SSHKeyFile     string `yaml:"sshKeyFile"`
	KnownHostsFile string `yaml:"knownHostsFile"`
	CAFile         string `yaml:"caFile"`
	PlainHTTP      bool   `yaml:"plainHTTP"`
}

type tokenConfig struct {
	Env  string `yaml:"env"`
	File string `yaml:"file"`
}

type clusterConfig struct {
	Name       string            `yaml:"name"`
	Server     string            `yaml:"server"`
	Labels     map[string]string `yaml:"labels"`
	Kubeconfig string            `yaml:"kubeconfig"`
	Context    string            `yaml:"context"`
	InCluster  bool              `yaml:"inCluster"`
	Snapshot   string            `yaml:"snapshot"`
	Argo       *argoConfig       `yaml:"argocd"`
	// Repos is a node so that a key with nothing after it can be told from no key.
	Repos yaml.Node `yaml:"repos"`
}

type argoConfig struct {
	Server    string `yaml:"server"`
	TokenEnv  string `yaml:"tokenEnv"`
	TokenFile string `yaml:"tokenFile"`
	CAFile    string `yaml:"caFile"`
}
