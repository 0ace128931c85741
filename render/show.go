package render

import (
	"context"
	"errors"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/internal/secret"
	"github.com/driftlens/driftlens/internal/standin"
	"github.com/driftlens/driftlens/internal/yamlpos"
	"github.com/driftlens/driftlens/render/internal/helm"
	"github.com/driftlens/driftlens/render/internal/remote"
)

// Show returns a values file, Application, manifest or kustomization with a stand-in for each secret, and the same lines.
// An error says why that cannot be done, and holds no secret.
func (e *Engine) Show(ctx context.Context, sources rendered.Sources, file rendered.Showing) ([]byte, error) {
	var text []byte
	err := e.pool.Call(ctx, methodShow, file, &text, remote.Host(ctx, sources))
	return text, err
}

// inputs lists the values files of an inspected render, and all that is secret in them.
func (o *output) inputs(result *rendered.Result) rendered.Inputs {
	in := rendered.Inputs{Secrets: rendered.Secrets{Literals: slices.Clone(result.Secrets)}}
	learn := func(release *helm.Release, known helm.Secrets) {
		dormant := release.DormantSecrets(known)
		in.Secrets.Data = slices.Concat(in.Secrets.Data, known.Data, dormant.Data)
		in.Secrets.Literals = append(in.Secrets.Literals, dormant.Literals...)
		in.Secrets.Names = append(in.Secrets.Names, release.PublishedNames()...)
	}
	for _, u := range o.units {
		switch u := u.(type) {
		case helmUnit:
			learn(u.Release, *u.secrets)
			for _, layer := range append([]*helm.Layer{u.OwnDefaults()}, u.layers...) {
				if layer == nil || layer.File == "" || layer.Host != nil && layer.Host.Entry.Line() == 0 {
					continue
				}
				file := rendered.ValuesFile{Name: layer.File, Repo: layer.Repo, Inline: layer.Host != nil}
				if file.Repo != "" && !file.Inline {
					file.Data = layer.Text
				}
				in.Files = append(in.Files, file)
			}
		case *kustomizeUnit:
			for _, release := range u.first {
				learn(release, release.Secrets())
			}
		}
	}
	for _, o := range result.Objects {
		if o.Key.IsSecret() {
			in.Secrets.Names = append(in.Secrets.Names, o.Key.Name)
		}
	}
	return in
}

func show(file rendered.Showing) ([]byte, error) {
	known, err := knownIn(file)
	if err != nil {
		return nil, err
	}
	return standin.Replace(file.Data, known, nil)
}

// knownIn adds to what renders have shown the places that are secret by the file's own structure.
func knownIn(file rendered.Showing) (standin.Known, error) {
	known := standin.Known{Data: slices.Clone(file.Secrets.Data), Literals: file.Secrets.Literals, Names: file.Secrets.Names, Passwords: file.Passwords}
	spans, err := yamlpos.ParseSpans(file.Data)
	if err != nil {
		return known, errors.New("it is not valid YAML")
	}
	flows := map[string]bool{}
	for _, path := range file.Secrets.Data {
		flows[path.String()] = true
	}
	for _, doc := range spans.Docs {
		if doc.Kind == yaml.ScalarNode && doc.Value != "" {
			return known, errors.New("it is plain text, in which secrets cannot be told apart")
		}
		eachSecret(doc, flows, file.Secrets.Data, func(path object.Path, _ *yaml.Node) { known.Data = append(known.Data, slices.Clone(path)) })
		yamlpos.Walk(doc, func(path object.Path, e yamlpos.Entry) {
			if text := yamlpos.Resolve(e.Value).Value; entryIsValuesText(path, e) && text != "" && err == nil {
				var more []string
				more, err = inlineSecrets(text, flows, file.Secrets.Data)
				known.Passwords = append(known.Passwords, more...)
			}
		})
	}
	return known, err
}

// inlineSecrets returns the secrets in an Application's helm.values, which is one string in which only their text finds them.
func inlineSecrets(text string, flows map[string]bool, values []object.Path) (secrets []string, err error) {
	for _, doc := range yamlpos.Parse([]byte(text)).Docs {
		eachSecret(doc, flows, values, func(_ object.Path, node *yaml.Node) {
			for line := range strings.Lines(node.Value) {
				if line = strings.TrimSpace(line); len(line) >= 4 && strings.Contains(text, line) {
					secrets = append(secrets, line)
				} else if strings.Trim(line, "0123456789{}[],") != "" || len(line) == 3 {
					err = errors.New("a secret in its helm.values is too short, or too oddly written, for a stand-in")
				}
			}
		})
	}
	return secrets, err
}

// eachSecret visits the scalars that flow into a Secret or are part of one, where they are written: an alias leads to its anchor.
func eachSecret(doc *yaml.Node, flows map[string]bool, values []object.Path, visit func(object.Path, *yaml.Node)) {
	marked := map[*yaml.Node]bool{}
	var mark func(*yaml.Node)
	mark = func(node *yaml.Node) {
		if node = yamlpos.Resolve(node); node != nil && !marked[node] {
			marked[node] = true
			for _, child := range node.Content {
				mark(child)
			}
		}
	}
	markValues := func(root *yaml.Node) {
		for _, path := range values {
			if e, depth := yamlpos.Find(root, path); depth == len(path) {
				mark(e.Value)
			}
		}
	}
	markValues(doc)
	yamlpos.Walk(doc, func(path object.Path, e yamlpos.Entry) {
		if path.LastKey() == "valuesObject" {
			markValues(yamlpos.Resolve(e.Value))
		} else if secretPlace(path, e, flows) {
			mark(e.Value)
		}
	})
	yamlpos.Walk(doc, func(path object.Path, e yamlpos.Entry) {
		if marked[e.Value] && e.Value.Kind == yaml.ScalarNode && e.Value.Tag != "!!bool" && e.Value.Tag != "!!null" {
			visit(path, e.Value)
		}
	})
}

// secretPlace reports whether all under an entry is secret: a Secret's data, a generator's literals, a patch of a
// Secret, text that defines one, or a Helm parameter that flows into one.
func secretPlace(path object.Path, e yamlpos.Entry, flows map[string]bool) bool {
	beside := func(keys ...string) string {
		if found, depth := yamlpos.Find(e.Parent, object.Field(keys...)); depth == len(keys) {
			return yamlpos.Resolve(found.Value).Value
		}
		return ""
	}
	if inParameter(path.Parent(), "map") && flows[path.LastKey()] {
		return true
	} else if entryIsValuesText(path, e) {
		return false
	}
	switch path[len(path)-1].Key {
	case "stringData", object.LastApplied:
		return true
	case "data":
		return beside("kind") == "Secret"
	case "literals":
		return path.Parent().LastKey() == "secretGenerator" || beside("kind") == "SecretGenerator"
	case "value":
		return flows[beside("name")] || beside("op") != "" && (strings.HasPrefix(beside("path"), "/data") || strings.HasPrefix(beside("path"), "/stringData"))
	case "patch":
		if beside("target", "kind") == "Secret" || strings.Contains(e.Value.Value, "stringData") || strings.Contains(e.Value.Value, "/data/") {
			return true
		}
	}
	return secret.MentionsKind(e.Value.Value)
}
