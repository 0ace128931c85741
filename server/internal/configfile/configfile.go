// Package configfile reads the service's configuration, and the files and secrets that it names.
package configfile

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

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/yamlpos"
)

// File is a configuration that has been read. The zero File is one in the current folder.
type File struct {
	name string
	root yaml.Node
}

// Read decodes a file into a struct, and refuses keys that the struct lacks. Without a name it reads nothing.
func Read(name string, into any) (*File, error) {
	f := &File{name: name}
	if name == "" {
		return f, nil
	}
	data, err := os.ReadFile(name)
	if err != nil {
		return nil, fmt.Errorf("--config: %w", err)
	}
	if err := yaml.Unmarshal(data, &f.root); err != nil {
		return nil, object.InFile(name, object.NewSyntaxError(err, 1))
	}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	decoder.KnownFields(true)
	if err := decoder.Decode(into); err != nil && !errors.Is(err, io.EOF) {
		return nil, f.reword(err)
	}
	// A "---" at the end starts a further document, which is empty.
	for {
		var more yaml.Node
		if err := decoder.Decode(&more); errors.Is(err, io.EOF) {
			return f, nil
		} else if err != nil || more.Content[0].ShortTag() != "!!null" {
			return nil, fmt.Errorf("%s: the configuration must be one YAML document", name)
		}
	}
}

var (
	linePrefix = regexp.MustCompile(`^line (\d+): `)
	unknownKey = regexp.MustCompile(`field (.*) not found in type .*`)
	wrongType  = regexp.MustCompile(`(?s)cannot unmarshal .* into (\S+)$`)
)

// reword drops Go's type names from a YAML error, and the quoted value, which may be a misplaced secret.
func (f *File) reword(err error) error {
	text := strings.TrimPrefix(object.RewordYAML(err.Error()), "yaml: ")
	if list, ok := errors.AsType[*yaml.TypeError](err); ok {
		text = list.Errors[0]
	}
	place := f.name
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
		case strings.HasPrefix(wanted, "int"):
			text = "expected a whole number"
		case wanted == "time.Duration":
			text = "expected a time, such as 10m or 720h"
		default:
			text = "expected keys and values"
		}
	}
	return fmt.Errorf("%s: %s", place, unknownKey.ReplaceAllString(text, `unknown key "$1"`))
}

// At places an error at a top-level key or, if that holds a list, at one of its items.
func (f *File) At(key string, item int, err error) error {
	if len(f.root.Content) == 0 {
		return fmt.Errorf("%s: %w", key, err)
	}
	top := f.root.Content[0]
	node := top
	for i := 0; i+1 < len(top.Content); i += 2 {
		if top.Content[i].Value == key {
			node = top.Content[i+1]
		}
	}
	if node.Kind == yaml.SequenceNode && item < len(node.Content) {
		node = node.Content[item]
	}
	return fmt.Errorf("%s:%d: %s: %w", f.name, node.Line, key, err)
}

// Path resolves a path against the file's folder.
func (f *File) Path(name string) string {
	if name == "" || filepath.IsAbs(name) {
		return name
	}
	name = filepath.Join(filepath.Dir(f.name), name)
	if absolute, err := filepath.Abs(name); err == nil {
		return absolute
	}
	return name
}

// Secret reads an environment variable or a file. keys names the two settings, for errors.
func (f *File) Secret(env, file, keys string) (string, error) {
	if (env == "") == (file == "") {
		return "", fmt.Errorf("give exactly one of %s", keys)
	}
	value, from := os.Getenv(env), "the environment variable "+env
	if file != "" {
		data, err := os.ReadFile(f.Path(file))
		if err != nil {
			return "", err
		}
		value, from = string(yamlpos.Text(data)), f.Path(file)
	}
	if value = strings.TrimSpace(value); value == "" {
		return "", fmt.Errorf("%s is empty", from)
	} else if strings.Contains(value, "\x00") {
		return "", fmt.Errorf("%s is binary, or UTF-16 without a byte order mark", from)
	}
	return value, nil
}
