package pgdeployer

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/yamlpos"
)

const (
	settingsFile = "values.yaml"
	// maxSettings bounds untrusted text that is parsed in this process. The stock settings take 4 KiB.
	maxSettings = 64 << 10
	curlyQuotes = "“”‘’"
	// builtInSince is the version from which the playbook loads its own values before the user's.
	builtInSince = "1.4.0"
)

var (
	settingsField = object.Field("data", settingsFile)

	errSyntax = errors.New("it is no valid YAML map")
)

// settings is the playbook's variables. The API server never looks inside that text.
type settings struct {
	// keys is in the order of writing, and written holds each key's values in that order; the last one counts.
	keys    []string
	written map[string][]string
	// defaults are the playbook's own.
	defaults map[string]string
}

// readSettings takes only the top-level keys from the syntax tree, so that no alias is ever expanded.
// Its errors quote nothing of the text.
func readSettings(configMap object.Object, j job) (*settings, error) {
	text, found := configMap.At(settingsField).(string)
	if !found {
		return nil, fmt.Errorf("it has no key %s", settingsFile)
	} else if len(text) > maxSettings {
		return nil, fmt.Errorf("they are larger than %d KiB", maxSettings>>10)
	}
	root := yamlpos.Parse([]byte(text)).DocAt(0)
	if root == nil || root.Kind != yaml.MappingNode {
		return nil, errSyntax
	}
	s := &settings{written: map[string][]string{}, defaults: playbookDefaults(j)}
	for i := 0; i+1 < len(root.Content); i += 2 {
		key, value := root.Content[i], yamlpos.Resolve(root.Content[i+1])
		if yamlpos.IsMerge(key) {
			return nil, errors.New("they use a merge key")
		}
		if s.written[key.Value] == nil {
			s.keys = append(s.keys, key.Value)
		}
		text := value.Value
		if value.Kind != yaml.ScalarNode || !strings.HasPrefix(value.Tag, "!!") {
			text = computed
		} else if value.Tag == "!!null" {
			text = ""
		}
		s.written[key.Value] = append(s.written[key.Value], text)
	}
	return s, nil
}

// computed stands for a value that only Ansible can tell, as does any text that holds it.
const computed = "{{"

func playbookDefaults(j job) map[string]string {
	defaults := map[string]string{"namespace_mode": "dynamic", "reconcile_rbac": "true", "create_rbac": "true"}
	if j.before(builtInSince) {
		return defaults
	}
	defaults["namespace"], defaults["pgo_operator_namespace"], defaults["pgo_installation_name"] = "pgo", "pgo", "devtest"
	for _, use := range []string{"primary", "replica", "backup"} {
		defaults[use+"_storage"] = "default"
	}
	for i, name := range []string{"default", "hostpathstorage", "nfsstorage", "nfsstoragered", "storageos", "primarysite", "alternatesite", "gce", "rook"} {
		defaults[fmt.Sprintf("storage%d_name", i+1)] = name
	}
	return defaults
}

func (s *settings) has(key string) bool { return s.written[key] != nil }

// raw returns the value that Ansible takes.
func (s *settings) raw(key string) string {
	if values := s.written[key]; len(values) > 0 {
		return values[len(values)-1]
	}
	return s.defaults[key]
}

// get returns the value as it was meant, so that curly quotes are reported once and not by every rule.
func (s *settings) get(key string) string { return strings.Trim(s.raw(key), curlyQuotes) }

func (s *settings) known(keys ...string) bool {
	return !slices.ContainsFunc(keys, func(key string) bool { return strings.Contains(s.raw(key), computed) })
}

// on reads a switch as Ansible's bool filter does.
func (s *settings) on(key string) bool { return isTrue(s.get(key)) }

func isTrue(text string) bool {
	return slices.Contains([]string{"true", "yes", "on", "1"}, strings.ToLower(text))
}

// home returns the namespace in which the operator is installed.
func (s *settings) home() string { return s.get("pgo_operator_namespace") }

// listed returns the namespaces that the operator is told to watch.
func (s *settings) listed() []string { return splitNamespaces(cmp.Or(s.get("namespace"), s.home())) }

func (s *settings) placed() bool {
	return s.known("namespace", "pgo_operator_namespace", "namespace_mode") && s.home() != ""
}

func splitNamespaces(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ' ' })
}
