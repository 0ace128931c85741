package render

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/driftlens/driftlens/internal/app"
	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/internal/secret"
	"github.com/driftlens/driftlens/render/internal/helm"
	"github.com/driftlens/driftlens/render/internal/lab"
)

// defaultKubeVersion stands in where neither the Application, the cluster nor a flag gives one.
const defaultKubeVersion = "v1.34.0"

var plainVersion = regexp.MustCompile(`\d+(\.\d+){1,2}`)

// kubeVersion drops a vendor's suffix, as Argo CD does.
func (l *loader) kubeVersion(own string) string {
	version := cmp.Or(own, l.request.KubeVersion, defaultKubeVersion)
	return cmp.Or(plainVersion.FindString(version), version)
}

func (l *loader) apiVersions(own []string) []string {
	if len(own) > 0 {
		return own
	}
	return l.request.APIVersions
}

type helmUnit struct {
	*helm.Release
	layers []*helm.Layer
	// secrets keeps what inspect has found.
	secrets *helm.Secrets
}

func (l *loader) helm(s *source) (unit, error) {
	if s.Helm == nil {
		s.Helm = &app.Helm{}
	}
	chart, err := l.chart(s)
	if err != nil && !l.dry {
		return nil, err
	}
	layers, err := l.layers(s, chart)
	if err != nil || l.dry {
		return nil, err
	}
	destination := l.request.App.Spec.Destination.Namespace
	if s.plugin != nil {
		s.Helm.Namespace = cmp.Or(destination, "default")
	}
	release, err := l.charts.NewRelease(chart, helm.Options{
		Name:      cmp.Or(s.Helm.ReleaseName, l.request.App.Name),
		Namespace: cmp.Or(s.Helm.Namespace, destination), Destination: destination,
		KubeVersion: l.kubeVersion(s.Helm.KubeVersion), APIVersions: l.apiVersions(s.Helm.APIVersions),
		SkipCRDs: s.Helm.SkipCRDs, SkipTests: s.Helm.SkipTests, SkipSchema: s.Helm.SkipSchemaValidation || l.request.SkipSchemas,
	}, layers, l.budget)
	return helmUnit{release, layers, &helm.Secrets{}}, err
}

func (l *loader) chart(s *source) (*helm.Chart, error) {
	if flags := l.request.Flags; flags != nil && flags.Archive != nil {
		return l.charts.Archive(flags.Archive)
	}
	if s.tree == nil {
		data, err := l.sources.Chart(s.RepoURL, s.Chart, s.TargetRevision)
		if err != nil {
			return nil, l.inSource(s, err, "targetRevision")
		}
		return l.charts.Archive(data)
	}
	if !exists(s.tree, path.Join(s.dir, "Chart.yaml")) {
		return nil, l.inSource(s, fmt.Errorf("%s has no Chart.yaml", s.dir), "path")
	}
	fetch := l.sources.Chart
	if l.dry {
		fetch = nil
	}
	return l.charts.Folder(l.blanked(s.tree), helm.Home{Repo: s.tree.Repo, Dir: s.dir}, fetch)
}

// layers returns a source's values, weakest first.
func (l *loader) layers(s *source, chart *helm.Chart) ([]*helm.Layer, error) {
	if l.request.Flags != nil {
		return flagLayers(l.request.Flags), nil
	}
	layers, err := l.valueFiles(s, chart)
	if err != nil {
		return nil, err
	}
	if s.Helm.ValuesObject != nil {
		layers = append(layers, l.hosted(s, object.Field("helm", "valuesObject"), helm.Layer{Text: []byte(object.YAML(s.Helm.ValuesObject))}))
		if strings.TrimSpace(s.Helm.Values) != "" {
			l.shadowedValues(s)
		}
	} else if s.Helm.Values != "" {
		layers = append(layers, l.hosted(s, object.Field("helm", "values"), helm.Layer{Text: []byte(s.Helm.Values)}))
	}
	layers = append(layers, l.parameters(s)...)
	for i, parameter := range s.Helm.FileParameters {
		field := object.Field("helm", "fileParameters").Index(i)
		file, err := l.locate(s, chart, parameter.Path)
		var content []byte
		if err == nil {
			content, err = l.read(file)
		}
		if err != nil && !l.dry {
			return nil, l.sourceSpot(s, field).error(fileError("file", file, parameter.Path, err))
		}
		layers = append(layers, l.hosted(s, field, helm.Layer{Assign: parameter.Name + "=file", Content: append([]byte{}, content...)}))
	}
	return layers, nil
}

func flagLayers(flags *rendered.HelmFlags) []*helm.Layer {
	var layers []*helm.Layer
	for _, file := range flags.Files {
		layers = append(layers, &helm.Layer{Text: file.Data, File: file.Name})
	}
	for _, assignment := range flags.Set {
		layers = append(layers, &helm.Layer{Assign: assignment})
	}
	for _, assignment := range flags.SetString {
		layers = append(layers, &helm.Layer{Assign: assignment, AsString: true})
	}
	return layers
}

// hosted gives a layer its place in the Application.
func (l *loader) hosted(s *source, field object.Path, layer helm.Layer) *helm.Layer {
	at := l.sourceSpot(s, field)
	layer.File, layer.Repo = at.name, at.repo
	layer.Host = &helm.Host{File: at.file, Entry: at.entry, Exact: at.exact}
	return &layer
}

func (l *loader) shadowedValues(s *source) {
	layer := l.hosted(s, object.Field("helm", "values"), helm.Layer{Text: []byte(s.Helm.Values)})
	values, _ := object.Document{Text: layer.Text}.Decode()
	note := rendered.Note{Kind: rendered.Misread, Detail: "Argo CD ignores helm.values whole where helm.valuesObject is set; move it there"}
	object.Leaves(values, func(at object.Path, value any) {
		if secret.Holds(values, at, value) {
			l.found.Secrets = append(l.found.Secrets, object.Text(value))
		}
		if !object.Equal(s.Helm.ValuesObject.At(at), value) {
			note.Causes = append(note.Causes, layer.Cause(at))
		}
	})
	if len(note.Causes) > 0 {
		l.found.Notes = append(l.found.Notes, note)
	}
}

var bareComma = regexp.MustCompile(`\\?,`)

// parameters returns the plain parameters and then the forced ones. Of two with one name, the last counts.
func (l *loader) parameters(s *source) []*helm.Layer {
	var plain, forced []*helm.Layer
	for i, parameter := range s.Helm.Parameters {
		if slices.ContainsFunc(s.Helm.Parameters[i+1:], func(p app.Parameter) bool {
			return p.Name == parameter.Name && p.ForceString == parameter.ForceString
		}) {
			continue
		}
		value, unknown := s.expand(parameter.Value)
		if !strings.HasPrefix(value, "{") || !strings.HasSuffix(value, "}") {
			value = bareComma.ReplaceAllString(value, `\,`)
		}
		layer := l.hosted(s, object.Field("helm", "parameters").Index(i), helm.Layer{Assign: parameter.Name + "=" + value, AsString: parameter.ForceString})
		if secret.Named(parameter.Name) {
			l.found.Secrets = append(l.found.Secrets, parameter.Value)
		}
		if len(unknown) > 0 {
			l.found.Notes = append(l.found.Notes, rendered.Note{Kind: rendered.Misread,
				Causes: []rendered.Cause{layer.Cause(object.Field(strings.Split(parameter.Name, ".")...))},
				Detail: "Argo CD takes each $ in the parameter for the start of a variable, and replaces one that it does not know with nothing; write $$ for a $"})
		}
		if parameter.ForceString {
			forced = append(forced, layer)
		} else {
			plain = append(plain, layer)
		}
	}
	return append(plain, forced...)
}

func (u helmUnit) build(steady bool) ([]lab.Doc, error) {
	render := u.Render
	if steady {
		render = u.Steady
	}
	docs, err := render()
	if err != nil {
		return nil, withoutSecrets(u.Release, err)
	}
	return docs, nil
}

// withoutSecrets masks a render's error at once, as a failed render returns no list of secrets to mask by later.
func withoutSecrets(release *helm.Release, err error) error {
	message := release.WithoutMovingWords(err.Error()) + release.MisreadHint()
	where, reason, placed := strings.Cut(message, ": ")
	scrubber := secret.NewScrubber(release.SuspectedSecrets().Literals, nil)
	if !placed || strings.ContainsAny(strings.Split(where, " (")[0], " \"") {
		return errors.New(scrubber.Scrub(message))
	}
	return errors.New(where + ": " + scrubber.Scrub(reason))
}

func (u helmUnit) origin(doc lab.Doc) rendered.Cause { return u.Chart().Template(doc.From, 0) }

func (u helmUnit) inspect(result *rendered.Result, objects map[object.Key]*rendered.Object) {
	unstable, next := u.Unstable()
	secrets := u.Secrets()
	for key, o := range objects {
		if o.Secret, o.Unstable = secrets.Fields[key], unstable[key]; len(o.Unstable) > 0 {
			o.Next = next[key]
		}
	}
	result.Secrets = append(result.Secrets, secrets.Literals...)
	result.SecretValues = append(result.SecretValues, secrets.Values...)
	result.Values = append(result.Values, u.Written()...)
	result.Given = append(result.Given, u.Given()...)
	result.Notes = append(result.Notes, u.Notes()...)
	result.NotChecked = append(result.NotChecked, u.NotChecked...)
	u.secrets.Literals, u.secrets.Data = secrets.Literals, secrets.Data
	for _, layer := range u.layers {
		if layer.Repo == "" && layer.File != "" && layer.Host == nil {
			result.ValuesFiles = append(result.ValuesFiles, layer.File)
		}
	}
}

func (u helmUnit) trace(ask rendered.Ask, base unit, queries []rendered.Query) [][]rendered.Cause {
	switch ask {
	case rendered.WhereWritten:
		out := make([][]rendered.Cause, len(queries))
		for i, q := range queries {
			out[i] = []rendered.Cause{u.Cause(q.Field)}
		}
		return out
	case rendered.WhatSteadies:
		return u.WhatSteadies(queries)
	case rendered.WhatChanged:
		if old, ok := base.(helmUnit); ok {
			return u.WhatChanged(old.Release, queries)
		}
		return make([][]rendered.Cause, len(queries))
	}
	return u.WhatSets(queries)
}
