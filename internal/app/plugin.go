package app

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/driftlens/driftlens/internal/object"
)

// OwnPlugin is the name by which a source asks for driftlens's own config management plugin.
const OwnPlugin = "driftlens"

// Plugin names a config management plugin.
type Plugin struct {
	Name       string          `json:"name,omitempty"`
	Parameters []object.Object `json:"parameters,omitempty"`
}

// IsOwn reports whether there is a plugin, and it is driftlens.
func (p *Plugin) IsOwn() bool { return p != nil && p.Name == OwnPlugin }

// Index returns the place of a parameter, or -1.
func (p *Plugin) Index(name string) int {
	return slices.IndexFunc(p.Parameters, func(given object.Object) bool { return given.Str("name") == name })
}

// GivesValues reports whether a parameter of driftlens's own plugin holds inline values.
func GivesValues(parameter object.Object) bool {
	return parameter.Str("name") == "values" || parameter.Str("name") == "set"
}

// PluginSettings are the parameters of driftlens's own plugin.
type PluginSettings struct {
	// Chart is a name in Repo, an oci:// reference, or a folder. Without it, the source's own folder is rendered.
	Repo, Chart, Version string
	// ValueFiles start at the source's folder, or with a leading slash at the repository's root.
	ValueFiles     []string
	Values         string
	Set            map[string]string
	ReleaseName    string
	FailOn, Report string
}

// PluginParameter is a parameter as Argo CD's form is told of it. Default is only shown; it is never sent back.
type PluginParameter struct {
	Name           string `json:"name"`
	Title          string `json:"title"`
	Tooltip        string `json:"tooltip"`
	CollectionType string `json:"collectionType"`
	ItemType       string `json:"itemType,omitempty"`
	Default        string `json:"string,omitempty"`
	into           any
}

// Parameters lists what the plugin takes.
func (s *PluginSettings) Parameters() []PluginParameter {
	return []PluginParameter{
		{"repo", "Chart repository", "The Helm repository or registry that holds the chart.", "string", "", "", &s.Repo},
		{"chart", "Chart", "A name in the repository, an oci:// reference or a folder. Without it, the source's own folder is rendered.", "string", "", "", &s.Chart},
		{"version", "Chart version", "The exact version of a chart that is pulled.", "string", "", "", &s.Version},
		{"valueFiles", "Values files", "Paths from the source's folder, or with a leading / from the repository's root. Later files win.", "array", "", "", &s.ValueFiles},
		{"values", "Values", "YAML that wins over the files.", "string", "", "", &s.Values},
		{"set", "Single values", "As Helm's --set. They win over all other values.", "map", "", "", &s.Set},
		{"releaseName", "Release name", "The default is the Application's name.", "string", "", "", &s.ReleaseName},
		{"failOn", "Block on", "The severity that blocks the sync: error, warning or never.", "string", "", "never", &s.FailOn},
		{"report", "Report", "Add a ConfigMap of findings to the app.", "string", "boolean", "false", &s.Report},
	}
}

// Settings reads the parameters of driftlens's own plugin. With an error, it returns the name of the parameter at
// fault. No error quotes a value, which may be a secret.
func (p *Plugin) Settings() (s PluginSettings, faulty string, err error) {
	known := s.Parameters()
	for at, fields := range p.Parameters {
		name := fields.Str("name")
		i := slices.IndexFunc(known, func(p PluginParameter) bool { return p.Name == name })
		if i < 0 {
			var names []string
			for _, p := range known {
				names = append(names, p.Name)
			}
			return s, name, fmt.Errorf("there is no parameter %.60q; the plugin takes %s", name, strings.Join(names, ", "))
		} else if p.Index(name) != at {
			return s, name, fmt.Errorf("parameter %s is given twice", name)
		}
		for kind, value := range fields {
			if kind != "name" && value != nil && (kind != known[i].CollectionType || decode(value, known[i].into) != nil) {
				return s, name, fmt.Errorf("parameter %s must be given as `%s:`, and hold only strings", name, known[i].CollectionType)
			}
		}
	}
	if faulty, problem := s.fault(); faulty != "" {
		return s, faulty, errors.New("parameter " + faulty + " " + problem)
	}
	return s, "", nil
}

var exactVersion = regexp.MustCompile(`^(v?\d+\.\d+\.\d+([-+][\w.+-]+)?|sha256:[0-9a-f]{64})$`)

// Pulls reports whether the chart comes from a Helm repository or a registry.
func (s *PluginSettings) Pulls() bool { return s.Repo != "" || strings.HasPrefix(s.Chart, "oci://") }

func (s *PluginSettings) fault() (parameter, problem string) {
	// A tag or digest in a reference would win over the version.
	name := path.Base(s.Chart)
	tag := strings.IndexAny(name, ":@")
	switch {
	case !slices.Contains([]string{"", "never", "error", "warning"}, s.FailOn):
		return "failOn", "must be error, warning or never"
	case !slices.Contains([]string{"", "true", "false"}, s.Report):
		return "report", "must be true or false"
	case s.Repo != "" && s.Chart == "":
		return "repo", "needs chart"
	case s.Version != "" && !s.Pulls():
		return "version", "needs repo and chart"
	case s.Pulls() && tag >= 0 && name[tag+1:] != s.Version:
		return "chart", "must not hold a tag or digest; give it as version"
	case s.Pulls() && !exactVersion.MatchString(s.Version):
		return "version", "must be one exact version, such as 1.2.3, so that only a commit can change the output"
	}
	for _, file := range s.ValueFiles {
		if file == "" || strings.Contains(file, "://") || strings.HasPrefix(file, "$") {
			return "valueFiles", "takes paths in this repository, and no URL or $values; a leading / means its root"
		}
	}
	return "", ""
}

// Restate returns the source that renders the same without the plugin, except that its values files start at the
// folder of the one given, and that no variable is expanded in its options.
func (s *PluginSettings) Restate(given Source) (Source, error) {
	from := Source{RepoURL: given.RepoURL, Path: given.Path, Chart: given.Chart, TargetRevision: given.TargetRevision}
	switch {
	case s.Pulls():
		from = Source{RepoURL: cmp.Or(s.Repo, s.Chart), Chart: s.Chart, TargetRevision: s.Version}
	case strings.HasPrefix(s.Chart, "/"):
		from.Path = path.Join(".", s.Chart)
	case s.Chart != "":
		from.Path = path.Join(given.Path, s.Chart)
	}
	if !fs.ValidPath(path.Clean(from.Path)) {
		return given, fmt.Errorf("chart %s lies outside the repository", s.Chart)
	}
	if s.Chart+s.Values+s.ReleaseName != "" || len(s.ValueFiles)+len(s.Set) > 0 {
		from.Helm = &Helm{ValueFiles: s.ValueFiles, Values: s.Values, ReleaseName: s.ReleaseName}
		for _, name := range object.SortedKeys(s.Set) {
			from.Helm.Parameters = append(from.Helm.Parameters, Parameter{Name: name, Value: s.Set[name]})
		}
	}
	return from, nil
}

// Restated returns what driftlens's own plugin makes of the source, as far as its parameters can be read.
// Any other source is returned as it is.
func (s Source) Restated() Source {
	if !s.Plugin.IsOwn() {
		return s
	}
	settings, _, _ := s.Plugin.Settings()
	restated, _ := settings.Restate(s)
	return restated
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// ReportName names the ConfigMap of findings. It tells apart the apps, and the releases of one app, that share a namespace.
func (s *PluginSettings) ReportName(instance string) string {
	const longest = 200
	name := instance
	if s.ReleaseName != "" && s.ReleaseName != name {
		name += "-" + s.ReleaseName
	}
	plain := strings.Trim(notInName.ReplaceAllString(name, "-"), "-")
	if plain != name || len(plain) > longest {
		sum := sha256.Sum256([]byte(name))
		plain = fmt.Sprintf("%.*s-%x", longest, plain, sum[:3])
	}
	return plain + "-driftlens"
}
