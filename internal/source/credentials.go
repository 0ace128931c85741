package source

import (
	"cmp"
	"context"
	"strconv"
	"strings"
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
