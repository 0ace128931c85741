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
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/credentials"
)

// Credential applies to the addresses that URL is a prefix of. The longest prefix wins.
type Credential struct {
	URL                string
	Username, Password string
	SSHKeyFile         string
	KnownHostsFile     string
	CAFile             string
	PlainHTTP          bool // for a registry without TLS
	// GitOnly keeps it to the one Git repository at URL, for which it wins over any other.
	GitOnly bool
}

func (s *Session) credential(a address) (best Credential, found bool) {
	longest := -1
	for _, c := range s.options.Credentials {
		prefix, err := parseAddress(withScheme(c.URL, "https"))
		if err != nil || prefix.host != a.host || a.climbs() || !c.suits(prefix, a) {
			continue
		}
		if c.GitOnly {
			if a.scheme == prefix.scheme && a.query == "" && sameRepo(prefix, a) {
				return c, true
			}
		} else if _, ok := below(prefix.path, a.path); ok && len(prefix.path) > longest {
			best, longest = c, len(prefix.path)
		}
	}
	return best, longest >= 0
}

func (c Credential) suits(prefix, a address) bool {
	switch a.scheme {
	case prefix.scheme:
		return true
	case "ssh":
		return c.SSHKeyFile != ""
	case "https", "oci":
		return prefix.scheme != "ssh" || c.Password != ""
	}
	return false
}

// login is what HTTP requests to one origin carry.
type login struct {
	origin             string
	username, password string
	tls                tlsFiles
}

// login picks the configured credential, else the address's own user info, else known if it is for this origin.
func (s *Session) login(a address, known login) login {
	l := login{origin: a.origin(), tls: tlsFiles{ca: known.tls.ca}}
	if known.origin == l.origin {
		l = known
	}
	if a.user != nil && !s.options.Anonymous {
		l.username = a.user.Username()
		l.password, _ = a.user.Password()
	}
	if c, ok := s.credential(a); ok {
		l.tls.ca = cmp.Or(c.CAFile, l.tls.ca)
		if c.Username != "" || c.Password != "" {
			l.username, l.password = cmp.Or(c.Username, "git"), c.Password
		}
	}
	return l
}

// cloneLogins are the settings by which a clone reaches its servers. CI systems leave their token in http.<url>.extraHeader.
const cloneLogins = `^(http\..+\.[a-z]+|credential\..*|url\..*\.insteadof|core\.sshcommand)$`

// inheritedConfig returns what git would know only if it were run in the work tree being checked.
func (s *Session) inheritedConfig(ctx context.Context) [][2]string {
	repo := s.workRepo.Load()
	if repo == nil || s.options.Anonymous {
		return nil
	}
	config, _ := s.gitConfig.get(ctx, struct{}{}, func() (config [][2]string, err error) {
		out, err := repo.query(ctx, "config", "-z", "--show-scope", "--get-regexp", cloneLogins)
		for fields := records(out); len(fields) >= 2; fields = fields[2:] {
			// A global core.sshCommand may come from an includeIf for this folder.
			if key, value, _ := strings.Cut(fields[1], "\n"); fields[0] == "local" || key == "core.sshcommand" {
				config = append(config, [2]string{key, value})
			}
		}
		return config, err
	})
	return config
}

func (s *Session) gitLogin(ctx context.Context, a address) gitEnv {
	l := s.login(a, login{})
	env := gitEnv{secret: l.password, config: [][2]string{{"http.lowSpeedLimit", "1"}, {"http.lowSpeedTime", strconv.Itoa(int(s.patience.stall.Seconds()))}, {"fetch.unpackLimit", "1"}}}
	env.config = append(env.config, s.inheritedConfig(ctx)...)
	if s.options.Anonymous {
		env.vars = withoutGitLogins()
		env.config = append(env.config, [2]string{"http.emptyAuth", "false"})
	}
	if s.options.Allow != nil || l.username != "" {
		env.config = append(env.config, [2]string{"http.followRedirects", "false"})
	}
	if l.tls.ca != "" {
		env.vars = append(env.vars, "GIT_SSL_CAINFO="+l.tls.ca)
	}
	if a.isHTTP() && l.username+l.password != "" {
		// With a name alone, the user's own helpers may still know the password.
		if l.password != "" {
			env.config = append(env.config, [2]string{"credential.helper", ""})
		}
		const helper = `!f() { test "$1" != get || printf 'username=%s\npassword=%s\n' "$DRIFTLENS_GIT_USERNAME" "$DRIFTLENS_GIT_PASSWORD"; }; f`
		env.config = append(env.config, [2]string{"credential." + a.origin() + ".username", l.username}, [2]string{"credential." + a.origin() + ".helper", helper})
		env.vars = append(env.vars, "DRIFTLENS_GIT_USERNAME="+l.username, "DRIFTLENS_GIT_PASSWORD="+strings.TrimSpace(l.password))
	}
	if c, _ := s.credential(a); a.scheme == "ssh" && c.SSHKeyFile+c.KnownHostsFile != "" {
		env.vars = append(env.vars, "GIT_SSH_COMMAND="+c.sshCommand())
	}
	return env
}

func (c Credential) sshCommand() string {
	quote := func(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }
	command := "ssh -o BatchMode=yes -o ConnectTimeout=15"
	if c.SSHKeyFile != "" {
		command += " -o IdentitiesOnly=yes -i " + quote(c.SSHKeyFile)
	}
	if c.KnownHostsFile != "" {
		command += " -o StrictHostKeyChecking=yes -o " + quote(`UserKnownHostsFile="`+c.KnownHostsFile+`"`)
	}
	return command
}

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

// becomeAnonymous drops the logins of the configuration, Helm and Docker. What says how to trust a server stays.
func (s *Session) becomeAnonymous() {
	var public []Credential
	for _, c := range s.options.Credentials {
		if !c.GitOnly {
			c = Credential{URL: c.URL, CAFile: c.CAFile, PlainHTTP: c.PlainHTTP}
		}
		public = append(public, c)
	}
	s.options.Credentials, s.registries.anonymous = public, true
	s.helm = func() ([]helmRepo, error) { return nil, nil }
}

// publicRoute is route for an anonymous session. A mirror's own address may hold a login.
func publicRoute(a, target address) (address, error) {
	if target.scheme == "file" || target.scheme == "ssh" {
		return address{}, fmt.Errorf("%s is not a public source, and this check may read no other", a)
	}
	target.user, target.query = nil, a.query
	return target, nil
}

// registries holds a session's registries, each made once.
type registries struct {
	known     memo[string, *registry]
	anonymous bool
}

func (m *registries) get(ctx context.Context, key string, open func() (*registry, error)) (*registry, error) {
	return m.known.get(ctx, key, func() (*registry, error) {
		r, err := open()
		if err == nil && m.anonymous {
			r.client.Credential = nil
		}
		return r, err
	})
}

// withoutGitLogins returns the variables that hide this user's helpers, headers, .netrc and certificates from git.
func withoutGitLogins() []string {
	vars := []string{
		"HOME=" + os.DevNull, "NETRC=" + os.DevNull, "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1",
		"GIT_CONFIG_PARAMETERS=", "GIT_ASKPASS=", "GIT_ALLOW_PROTOCOL=git:http:https",
	}
	for _, name := range []string{"GIT_SSL_CERT", "GIT_SSL_KEY"} {
		if os.Getenv(name) != "" {
			vars = append(vars, name+"=")
		}
	}
	// Our own settings are numbered after the inherited ones, which therefore have to keep their places.
	count, _ := strconv.Atoi(os.Getenv("GIT_CONFIG_COUNT"))
	for i := range count {
		vars = append(vars, fmt.Sprintf("GIT_CONFIG_KEY_%d=driftlens.unused", i))
	}
	return vars
}
