package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"go.yaml.in/yaml/v3"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/credentials"
)

// helmRepo is an entry of Helm's repositories.yaml.
type helmRepo struct {
	Name, URL, Username, Password string
	CAFile                        string `yaml:"caFile"`
	CertFile                      string `yaml:"certFile"`
	KeyFile                       string `yaml:"keyFile"`
	Insecure                      bool   `yaml:"insecure_skip_tls_verify"`
	PassCredentials               bool   `yaml:"pass_credentials_all"`
}

func (r helmRepo) login(a address) login {
	return login{a.origin(), r.Username, r.Password, tlsFiles{r.CAFile, r.CertFile, r.KeyFile, r.Insecure}}
}

func helmConfig(variable, name string) string {
	home, _ := os.UserHomeDir()
	base := filepath.Join(home, ".config")
	switch runtime.GOOS {
	case "darwin":
		base = filepath.Join(home, "Library", "Preferences")
	case "windows":
		base = os.Getenv("APPDATA")
	}
	dir := cmp.Or(os.Getenv("HELM_CONFIG_HOME"), filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), base), "helm"))
	if path := os.Getenv(variable); path != "" || !filepath.IsAbs(dir) && home == "" {
		// Without a home, the path would point into the repository being checked.
		return path
	}
	return filepath.Join(dir, name)
}

func readHelmRepos() ([]helmRepo, error) {
	path := helmConfig("HELM_REPOSITORY_CONFIG", "repositories.yaml")
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var config struct{ Repositories []helmRepo }
	// The parser's message could quote a password.
	if err == nil && yaml.Unmarshal(data, &config) != nil {
		err = fmt.Errorf("%s is not a valid list of Helm repositories", path)
	}
	return config.Repositories, err
}

// helmRepoAt returns the entry with the longest URL that a lies under. An unreadable file gives none,
// so that it does not get in the way of public charts.
func (s *Session) helmRepoAt(a address) (best helmRepo) {
	repos, _ := s.helm()
	for _, repo := range repos {
		if prefix, err := parseAddress(repo.URL); err == nil && prefix.origin() == a.origin() && !a.climbs() {
			if _, ok := below(prefix.path, a.path); ok && len(repo.URL) > len(best.URL) {
				best = repo
			}
		}
	}
	return best
}

// storedCredential asks Helm's registry file, then Docker's. A broken helper must not stop an anonymous pull.
func storedCredential(ctx context.Context, host string) auth.Credential {
	helm, _ := credentials.NewStore(helmConfig("HELM_REGISTRY_CONFIG", "registry/config.json"), credentials.StoreOptions{})
	docker, _ := credentials.NewStoreFromDocker(credentials.StoreOptions{})
	for _, store := range []*credentials.DynamicStore{helm, docker} {
		if store == nil {
			continue
		}
		if c, err := credentials.Credential(store)(ctx, host); err == nil && c != auth.EmptyCredential {
			return c
		}
	}
	return auth.EmptyCredential
}
