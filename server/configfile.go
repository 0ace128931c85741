package server

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// config is the configuration file as it is written.
type config struct {
	AllowRepos  []string           `yaml:"allowRepos"`
	Mirrors     []string           `yaml:"mirrors"`
	Credentials []credentialConfig `yaml:"credentials"`
	Tokens      []tokenConfig      `yaml:"tokens"`
	ArgoCM      string             `yaml:"argocdCM"`
	Clusters    []clusterConfig    `yaml:"clusters"`

	name string
	root yaml.Node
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

func readConfig(name string) (*config, error) {
	c := &config{name: name}
	if name == "" {
		return c, nil
	}
	data, err := os.ReadFile(name)
	if err != nil {
		return nil, fmt.Errorf("--config: %w", err)
	}
	if err := yaml.Unmarshal(data, &c.root); err != nil {
		return nil, c.reword(err)
	}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	decoder.KnownFields(true)
	if err := decoder.Decode(c); err != nil && !errors.Is(err, io.EOF) {
		return nil, c.reword(err)
	}
	if err := decoder.Decode(&yaml.Node{}); !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%s: the configuration must be one YAML document", name)
	}
	return c, nil
}

var (
	linePrefix = regexp.MustCompile(`^line (\d+): `)
	unknownKey = regexp.MustCompile(`field (.*) not found in type .*`)
	wrongType  = regexp.MustCompile(`(?s)cannot unmarshal .* into (\S+)$`)
)

// reword drops Go's type names from a YAML error, and the quoted value, which may be a misplaced secret.
func (c *config) reword(err error) error {
	text := strings.TrimPrefix(err.Error(), "yaml: ")
	if list, ok := errors.AsType[*yaml.TypeError](err); ok {
		text = list.Errors[0]
	}
	place := c.name
	if match := linePrefix.FindStringSubmatch(text); match != nil {
		place, text = place+":"+match[1], text[len(match[0]):]
	}
	if match := wrongType.FindStringSubmatch(text); match != nil {
		switch wanted := match[1]; {
		case strings.HasPrefix(wanted, "[]"):
			text = "expected a list"
		case wanted == "string":
			text = "expected a string"
		case wanted == "bool":
			text = "expected true or false"
		default:
			text = "expected keys and values"
		}
	}
	return fmt.Errorf("%s: %s", place, unknownKey.ReplaceAllString(text, `unknown key "$1"`))
}

// at places an error at a top-level key or, if that holds a list, at one of its items.
func (c *config) at(key string, item int, err error) error {
	top := c.root.Content[0]
	node := top
	for i := 0; i+1 < len(top.Content); i += 2 {
		if top.Content[i].Value == key {
			node = top.Content[i+1]
		}
	}
	if node.Kind == yaml.SequenceNode && item < len(node.Content) {
		node = node.Content[item]
	}
	return fmt.Errorf("%s:%d: %s: %w", c.name, node.Line, key, err)
}

// path resolves a path against the file's folder.
func (c *config) path(name string) string {
	if name == "" || filepath.IsAbs(name) {
		return name
	}
	name = filepath.Join(filepath.Dir(c.name), name)
	if absolute, err := filepath.Abs(name); err == nil {
		return absolute
	}
	return name
}

// secret reads an environment variable or a file. keys names the two settings, for errors.
func (c *config) secret(env, file, keys string) (string, error) {
	if (env == "") == (file == "") {
		return "", fmt.Errorf("give exactly one of %s", keys)
	}
	value, from := os.Getenv(env), "the environment variable "+env
	if file != "" {
		data, err := os.ReadFile(c.path(file))
		if err != nil {
			return "", err
		}
		value, from = string(data), c.path(file)
	}
	if value = strings.TrimSpace(value); value == "" {
		return "", fmt.Errorf("%s is empty", from)
	}
	return value, nil
}
