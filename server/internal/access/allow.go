package access

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Allow names the people who may sign in. One match is enough.
type Allow struct {
	Emails  []string `yaml:"emails"`
	Domains []string `yaml:"domains"`
	Groups  []string `yaml:"groups"`
}

func (a Allow) validate() error {
	all := slices.Concat(a.Emails, a.Domains, a.Groups)
	if len(all) == 0 {
		return errors.New("allow needs emails, domains or groups, since a provider may let anyone have an account")
	}
	if slices.Contains(all, "") {
		return errors.New("allow has an empty entry")
	}
	for _, email := range a.Emails {
		if !strings.Contains(email, "@") || strings.Contains(email, "*") {
			return fmt.Errorf("allow.emails: %q is not one e-mail address", email)
		}
	}
	for _, domain := range a.Domains {
		if strings.ContainsAny(domain, "@*/") {
			return fmt.Errorf("allow.domains: %q is not a name such as example.com", domain)
		}
	}
	return nil
}

// person is what a provider says about someone.
type person struct {
	Issuer  string `json:"issuer"`
	Subject string `json:"subject"`
	// Email is empty unless the provider has verified it.
	Email string `json:"email,omitempty"`
	// Groups holds only those that are allowed, as some people are in hundreds.
	Groups []string `json:"groups,omitempty"`
}

func (a Allow) admits(p person) bool {
	at := strings.LastIndex(p.Email, "@")
	return at > 0 && (holdsName(a.Emails, p.Email) || holdsName(a.Domains, p.Email[at+1:])) ||
		slices.ContainsFunc(p.Groups, func(group string) bool { return slices.Contains(a.Groups, group) })
}

// holdsName ignores case. It compares lengths, since Unicode folds the Kelvin sign to k.
func holdsName(names []string, name string) bool {
	return slices.ContainsFunc(names, func(n string) bool { return len(n) == len(name) && strings.EqualFold(n, name) })
}

// learn adds the claims of an ID token or of the UserInfo endpoint.
func (p *person) learn(from interface{ Claims(into any) error }, groupsClaim string, allow Allow) error {
	var claims map[string]json.RawMessage
	if err := from.Claims(&claims); err != nil {
		return err
	}
	// Some providers send the flag as a string, and a lone group without a list.
	if email := texts(claims["email"]); len(email) == 1 && strings.Trim(string(claims["email_verified"]), `"`) == "true" {
		p.Email = email[0]
	}
	for _, group := range texts(claims[groupsClaim]) {
		if slices.Contains(allow.Groups, group) {
			p.Groups = append(p.Groups, group)
		}
	}
	return nil
}

func texts(claim json.RawMessage) (list []string) {
	var one string
	if json.Unmarshal(claim, &one) == nil {
		return []string{one}
	}
	if json.Unmarshal(claim, &list) != nil {
		return nil
	}
	return list
}
