package render

import (
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/driftlens/driftlens/internal/app"
	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/internal/secret"
	"github.com/driftlens/driftlens/internal/standin"
	"github.com/driftlens/driftlens/internal/yamlpos"
	"github.com/driftlens/driftlens/render/internal/helm"
	"github.com/driftlens/driftlens/render/internal/lab"
	"github.com/driftlens/driftlens/render/internal/remote"
)

// The methods of a child that a what-if needs.
const (
	methodSecrets  = "secrets"
	methodTogether = "together"
	methodVet      = "vet"
)

// Secrets is where an app's input holds secrets.
type Secrets struct {
	standin.Known
	// Files are the files of charts that flow into a Secret. Unread are those that the output does not depend on,
	// so that nothing tells whether they are secret.
	Files, Unread []string
}

// Secrets finds an app's secrets. Of an app that loads but does not render, it takes all that may be one.
func (e *Engine) Secrets(ctx context.Context, sources rendered.Sources, request rendered.Request) (Secrets, error) {
	var out Secrets
	err := e.pool.Call(ctx, methodSecrets, request, &out, remote.Host(ctx, sources))
	return out, err
}

// ReplaceTogether gives the secrets in a batch of files their stand-ins.
func (e *Engine) ReplaceTogether(ctx context.Context, batch standin.Batch) (standin.Replaced, error) {
	var out standin.Replaced
	err := e.pool.Call(ctx, methodTogether, batch, &out, remote.Host(ctx))
	return out, err
}

// Vet refuses an edit that leaves no valid YAML, or changes more of an Application than its inline values.
func (e *Engine) Vet(ctx context.Context, edit rendered.Rewrite) error {
	return e.pool.Call(ctx, methodVet, edit, &struct{}{}, remote.Host(ctx))
}

func (l *loader) secrets() (out Secrets, err error) {
	units, err := l.units()
	if err != nil {
		return out, err
	}
	var names, held []string
	for _, u := range units {
		if u == nil {
			continue
		}
		docs, err := u.build(true)
		switch u := u.(type) {
		case helmUnit:
			out.add(u.Release, err == nil)
		case *kustomizeUnit:
			for _, release := range u.first {
				out.add(release, err == nil)
			}
		}
		for _, doc := range docs {
			if names = append(names, doc.Key.Name, doc.Key.Namespace); doc.Key.IsSecret() {
				out.Names, held = append(out.Names, doc.Key.Name), append(held, heldIn(doc)...)
			}
		}
	}
	public := strings.Join(names, "\n")
	out.Literals = slices.Concat(out.Literals, l.found.Secrets, slices.DeleteFunc(held, func(text string) bool { return strings.Contains(public, text) }))
	return out, nil
}

func (s *Secrets) add(release *helm.Release, renders bool) {
	var found helm.Secrets
	if renders {
		found = release.Secrets()
		dormant := release.DormantSecrets(found)
		found.Data, found.Literals = append(found.Data, dormant.Data...), append(found.Literals, dormant.Literals...)
	} else {
		found = release.SuspectedSecrets()
		found.Data = found.Values
	}
	unread, files := release.FileUse()
	s.Data, s.Literals = append(s.Data, found.Data...), append(s.Literals, found.Literals...)
	s.Names, s.Files, s.Unread = append(s.Names, release.PublishedNames()...), append(s.Files, files...), append(s.Unread, unread...)
}

// heldIn returns a Secret's data, which a template or a generator may have written into it.
func heldIn(doc lab.Doc) (texts []string) {
	object.Leaves(doc.Object, func(path object.Path, value any) {
		if text, ok := value.(string); ok && secret.IsData(doc.Key, path) {
			if path[0].Key == "data" {
				text = lab.Decoded(text)
			}
			texts = append(texts, text)
		}
	})
	return texts
}

// blanked hides the content of the files that the request names.
func (l *loader) blanked(files fs.FS) fs.FS {
	if len(l.request.Blank) == 0 {
		return files
	}
	return blankedFS{files, l.request.Blank}
}

type blankedFS struct {
	fs.FS
	blank []string
}

func (b blankedFS) ReadFile(name string) ([]byte, error) {
	if slices.Contains(b.blank, name) {
		return []byte(helm.Blank), nil
	}
	return fs.ReadFile(b.FS, name)
}

func (b blankedFS) ReadDir(name string) ([]fs.DirEntry, error) { return fs.ReadDir(b.FS, name) }

func (b blankedFS) Stat(name string) (fs.FileInfo, error) { return fs.Stat(b.FS, name) }

func vet(edit rendered.Rewrite) error {
	after, hasApps, err := withoutInlineValues(edit.After)
	if err != nil {
		return object.InFile(edit.File, err)
	}
	before, hadApps, _ := withoutInlineValues(edit.Before)
	if (hasApps || hadApps) && !object.Equal(before, after) {
		return fmt.Errorf("%s: a what-if can change only the inline values of an Application: helm.values, valuesObject and parameters, or the plugin's values and set", edit.File)
	}
	return nil
}

// withoutInlineValues reads a file's documents, less the inline values of its Applications.
func withoutInlineValues(data []byte) (docs []any, hasApps bool, err error) {
	for _, doc := range object.Documents(yamlpos.Text(data)) {
		o, err := doc.Decode()
		if err != nil {
			return nil, false, err
		} else if o == nil {
			continue
		}
		for _, item := range o.Flatten() {
			if app.IsApplication(item) || app.IsSet(item) {
				hasApps = true
				if err := dropInlineValues(item, yamlpos.Parse(data).DocAt(doc.Line)); err != nil {
					return nil, false, err
				}
			}
			docs = append(docs, map[string]any(item))
		}
	}
	return docs, hasApps, nil
}

// dropInlineValues also parses a block of values, so that its error has a line of the file.
func dropInlineValues(o object.Object, root *yaml.Node) (err error) {
	if root != nil && app.IsApplication(o) {
		yamlpos.Walk(root, func(path object.Path, e yamlpos.Entry) {
			if entryIsValuesText(path, e) && yamlpos.IsBlock(e.Value) && err == nil {
				_, err = object.Document{Text: []byte(e.Value.Value), Line: e.Value.Line + 1}.Decode()
			}
		})
	}
	for _, spec := range []object.Object{o.Map("spec"), o.Map("spec", "template", "spec")} {
		for _, source := range append(spec.Maps("sources"), spec.Map("source")) {
			if plugin := source.Map("plugin"); plugin.Str("name") == app.OwnPlugin {
				given, _ := plugin["parameters"].([]any)
				given = slices.DeleteFunc(given, func(item any) bool {
					parameter, _ := item.(map[string]any)
					return app.GivesValues(parameter)
				})
				if plugin["parameters"] = given; len(given) == 0 {
					delete(plugin, "parameters")
				}
			}
			options := source.Map("helm")
			for _, key := range []string{"values", "valuesObject", "parameters"} {
				delete(options, key)
			}
			if len(options) == 0 {
				delete(source, "helm")
			}
		}
	}
	return err
}
