package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/driftlens/driftlens/internal/check"
)

// pluginSettings is all that Argo CD tells the plugin.
type pluginSettings struct {
	check.Plugin
	failOn, report string
}

// pluginParameter is a parameter as Argo CD's form is told of it. Default is only shown; it is never sent back.
type pluginParameter struct {
	Name           string `json:"name"`
	Title          string `json:"title"`
	Tooltip        string `json:"tooltip"`
	CollectionType string `json:"collectionType"`
	ItemType       string `json:"itemType,omitempty"`
	Default        string `json:"string,omitempty"`
	into           any
}

func (s *pluginSettings) parameters() []pluginParameter {
	return []pluginParameter{
		{"repo", "Chart repository", "The Helm repository or registry that holds the chart.", "string", "", "", &s.Repo},
		{"chart", "Chart", "A name in the repository, an oci:// reference or a folder. Without it, the source's own folder is rendered.", "string", "", "", &s.Chart},
		{"version", "Chart version", "The exact version of a chart that is pulled.", "string", "", "", &s.Version},
		{"valueFiles", "Values files", "Paths from the source's folder, or with a leading / from the repository's root. Later files win.", "array", "", "", &s.ValueFiles},
		{"values", "Values", "YAML that wins over the files.", "string", "", "", &s.Values},
		{"set", "Single values", "As Helm's --set. They win over all other values.", "map", "", "", &s.Set},
		{"releaseName", "Release name", "The default is the Application's name.", "string", "", "", &s.ReleaseName},
		{"failOn", "Block on", "The severity that blocks the sync: error, warning or never.", "string", "", "never", &s.failOn},
		{"report", "Report", "Add a ConfigMap of findings to the app.", "string", "boolean", "false", &s.report},
	}
}

// read takes ARGOCD_APP_PARAMETERS. No error quotes a value, which may be a secret.
func (s *pluginSettings) read(text string) error {
	var given []map[string]json.RawMessage
	if text != "" && json.Unmarshal([]byte(text), &given) != nil {
		return errors.New("ARGOCD_APP_PARAMETERS is not a JSON array of parameters")
	}
	known, seen := s.parameters(), map[string]bool{}
	for _, fields := range given {
		var name string
		_ = json.Unmarshal(fields["name"], &name) // A missing name is an unknown one.
		delete(fields, "name")
		i := slices.IndexFunc(known, func(p pluginParameter) bool { return p.Name == name })
		if i < 0 {
			var names []string
			for _, p := range known {
				names = append(names, p.Name)
			}
			return fmt.Errorf("there is no parameter %.60q; the plugin takes %s", name, strings.Join(names, ", "))
		} else if seen[name] {
			return fmt.Errorf("parameter %s is given twice", name)
		}
		seen[name] = true
		for kind, value := range fields {
			if string(value) != "null" && (kind != known[i].CollectionType || json.Unmarshal(value, known[i].into) != nil) {
				return fmt.Errorf("parameter %s must be given as `%s:`, and hold only strings", name, known[i].CollectionType)
			}
		}
	}
	s.Check = s.report == "true" || s.failOn == "error" || s.failOn == "warning"
	return s.validate()
}

var exactVersion = regexp.MustCompile(`^(v?\d+\.\d+\.\d+([-+][\w.+-]+)?|sha256:[0-9a-f]{64})$`)

func (s *pluginSettings) validate() error {
	pulled := s.Repo != "" || strings.HasPrefix(s.Chart, "oci://")
	switch {
	case !slices.Contains([]string{"", "never", "error", "warning"}, s.failOn):
		return errors.New("parameter failOn must be error, warning or never")
	case !slices.Contains([]string{"", "true", "false"}, s.report):
		return errors.New("parameter report must be true or false")
	case s.Repo != "" && s.Chart == "":
		return errors.New("parameter repo needs chart")
	case s.Version != "" && !pulled:
		return errors.New("parameter version needs repo and chart")
	case pulled && !exactVersion.MatchString(s.Version):
		return errors.New("parameter version must be one exact version, such as 1.2.3, so that only a commit can change the output")
	}
	for _, file := range s.ValueFiles {
		if file == "" || strings.Contains(file, "://") || strings.HasPrefix(file, "$") {
			return errors.New("parameter valueFiles takes paths in this repository, and no URL or $values; a leading / means its root")
		}
	}
	return nil
}
