package source

import (
	"fmt"
	"os"
	"strconv"
)

// becomeAnonymous drops the logins of the configuration and of Helm. What says how to trust a server stays.
func (s *Session) becomeAnonymous() {
	var public []Credential
	for _, c := range s.options.Credentials {
		if !c.GitOnly {
			c = Credential{URL: c.URL, CAFile: c.CAFile, PlainHTTP: c.PlainHTTP}
		}
		public = append(public, c)
	}
	s.options.Credentials = public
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
