package render

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"github.com/driftlens/driftlens/internal/app"
	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/internal/yamlpos"
	"github.com/driftlens/driftlens/render/internal/helm"
	"github.com/driftlens/driftlens/render/internal/kustomize"
	"github.com/driftlens/driftlens/render/internal/lab"
	"github.com/driftlens/driftlens/render/internal/textlab"
)

// kustomizeUnit is a kustomization, with the charts that it inflates.
type kustomizeUnit struct {
	l   *loader
	s   *source
	lab *textlab.Lab
	// releases holds the inflated charts by their input; first lists those of the plain build.
	releases map[string]*helm.Release
	first    []*helm.Release
}

func (l *loader) kustomize(s *source) (unit, error) {
	if s.Kustomize == nil {
		s.Kustomize = &app.Kustomize{}
	}
	u := &kustomizeUnit{l: l, s: s, releases: map[string]*helm.Release{}}
	if l.dry {
		kustomize.Reach(u.input(s.tree, nil))
		return nil, nil
	}
	return u, nil
}

// inflate is one of a Release's ways to render.
type inflate func(*helm.Release) ([]lab.Doc, error)

func (u *kustomizeUnit) input(files textlab.FS, how inflate) kustomize.Input {
	return kustomize.Input{
		Repo: files, Dir: u.s.dir, Options: *u.s.Kustomize, Env: u.s.env, BuildOptions: u.l.buildOptions(u.s),
		Git: u.l.sources.Git, URL: u.l.sources.URL,
		Helm: func(c kustomize.Chart) ([]byte, error) {
			release, err := u.release(c)
			if err != nil {
				return nil, err
			}
			docs, err := how(release)
			if err != nil {
				return nil, withoutSecrets(release, err)
			}
			var stream strings.Builder
			for _, doc := range docs {
				stream.WriteString("---\n" + object.YAML(doc.Object))
			}
			return []byte(stream.String()), nil
		},
	}
}

func (u *kustomizeUnit) release(c kustomize.Chart) (*helm.Release, error) {
	chart, err := u.chart(c)
	if err != nil {
		return nil, err
	}
	defaults, _ := chart.File("values.yaml")
	texts, err := c.Values(defaults)
	if err != nil {
		return nil, err
	}
	// Argo CD passes the capabilities as flags, which beat the kustomization's own.
	apis := u.l.apiVersions(u.s.Kustomize.APIVersions)
	if len(apis) == 0 {
		apis = c.APIVersions
	}
	options := helm.Options{
		Name: cmp.Or(c.ReleaseName, "release-name"), Namespace: c.Namespace,
		KubeVersion: u.l.kubeVersion(cmp.Or(u.s.Kustomize.KubeVersion, u.l.request.KubeVersion, c.KubeVersion)),
		APIVersions: apis,
		SkipCRDs:    !c.IncludeCRDs, SkipTests: c.SkipTests, SkipHooks: c.SkipHooks, SkipSchema: u.l.request.SkipSchemas,
	}
	id := fmt.Sprintf("%p %v %q", chart, options, texts)
	if u.releases[id] == nil {
		layers := make([]*helm.Layer, len(texts))
		for i, text := range texts {
			layers[i] = &helm.Layer{Text: text, File: "the values of chart " + chart.Name()}
		}
		release, err := u.l.charts.NewRelease(chart, options, layers, u.l.budget)
		if err != nil {
			return nil, err
		}
		if u.releases[id] = release; u.lab == nil {
			u.first = append(u.first, release)
		}
	}
	return u.releases[id], nil
}

func (u *kustomizeUnit) chart(c kustomize.Chart) (*helm.Chart, error) {
	if c.Files != nil {
		return u.l.charts.Folder(u.l.blanked(c.Files), helm.Home{Repo: u.s.tree.Repo, Dir: c.Dir}, nil)
	}
	if c.Devel && c.Version == "" {
		c.Version = ">0.0.0-0"
	}
	data, err := u.l.sources.Chart(c.Repo, c.Name, c.Version)
	if err != nil {
		return nil, err
	}
	return u.l.charts.Archive(data)
}

func (u *kustomizeUnit) run(files textlab.FS, how inflate) ([]lab.Doc, kustomize.Result, error) {
	built, err := kustomize.Build(u.input(files, how))
	if err != nil {
		return nil, built, err
	}
	out := lab.Place{Namespace: u.l.request.App.Spec.Destination.Namespace}
	for _, o := range built.Objects {
		if err := out.Add(o, "", 0); err != nil {
			return nil, built, placed(u.s.dir, 0, err)
		}
	}
	return out.Docs, built, nil
}

func (u *kustomizeUnit) build(steady bool) ([]lab.Doc, error) {
	how := (*helm.Release).Render
	if steady {
		how = (*helm.Release).Steady
	}
	docs, built, err := u.run(u.s.tree, how)
	if err != nil && len(built.Encrypted) > 0 {
		return nil, notChecked(fmt.Sprintf("source %s was left out: %s", u.s.dir, built.Encrypted[0]))
	}
	for _, reason := range built.Encrypted {
		u.l.leaveOut(reason)
	}
	if u.s.tree.Repo == "" {
		u.l.found.Manifests = append(u.l.found.Manifests, built.Files...)
	}
	u.lab = &textlab.Lab{Files: u.s.tree, Repo: u.s.tree.Repo, Read: built.Files, Plain: docs, Budget: u.l.budget,
		Build: func(files textlab.FS) ([]lab.Doc, error) {
			docs, _, err := u.run(files, how)
			return docs, err
		}}
	return docs, err
}

func (u *kustomizeUnit) origin(lab.Doc) rendered.Cause {
	return rendered.Cause{Role: rendered.Manifest, File: kustomize.Find(u.s.tree, u.s.dir), Repo: u.s.tree.Repo}
}

// sameObject reports whether Kustomize may have made one object of the other.
func sameObject(built, written object.Key) bool {
	return built.Kind == written.Kind && written.Name != "" && strings.Contains(built.Name, written.Name)
}

// inspect carries over what the inflated charts show. A patch may have replaced an unstable field, so the
// whole build is made again with their other output.
func (u *kustomizeUnit) inspect(result *rendered.Result, objects map[object.Key]*rendered.Object) {
	known := map[object.Key][]rendered.Unstable{}
	for _, release := range u.first {
		secrets := release.Secrets()
		result.Secrets = append(result.Secrets, secrets.Literals...)
		unstable, _ := release.Unstable()
		for key, o := range objects {
			for written, fields := range secrets.Fields {
				if sameObject(key, written) {
					o.Secret = append(o.Secret, fields...)
				}
			}
			for written, fields := range unstable {
				if sameObject(key, written) {
					known[key] = append(known[key], fields...)
				}
			}
		}
	}
	if len(known) == 0 {
		return
	}
	varied, _, err := u.run(u.s.tree, (*helm.Release).Varied)
	if err != nil {
		result.NotChecked = append(result.NotChecked, "unstable output: the kustomization does not build with other random values")
		return
	}
	outcome := lab.Compare(u.lab.Plain, varied)
	for key, o := range objects {
		for _, move := range outcome.Moves[key] {
			field := rendered.Unstable{Kind: rendered.Random}
			for _, candidate := range known[key] {
				if candidate.Field.Overlaps(lab.AsData(key, move.Path)) {
					field = candidate
				}
			}
			field.Field = lab.AsData(key, move.Path)
			o.Unstable, o.Next = append(o.Unstable, field), outcome.Docs[key]
		}
	}
}

func (u *kustomizeUnit) trace(ask rendered.Ask, base unit, queries []rendered.Query) [][]rendered.Cause {
	out := make([][]rendered.Cause, len(queries))
	if old, ok := base.(*kustomizeUnit); ok && ask == rendered.WhatChanged {
		return u.lab.WhatChanged(old.s.tree, queries)
	} else if ask == rendered.WhatChanged {
		return out
	}
	for i, q := range queries {
		if out[i] = u.lab.WhatSets(q); len(out[i]) == 0 {
			out[i] = u.override(q)
		}
		if len(out[i]) == 0 {
			out[i] = []rendered.Cause{u.manifest(q)}
		}
		out[i] = u.l.intoText(u.s, u.lab.Plain, q, out[i])
	}
	return out
}

// override finds the field's value among the Application's own edits.
func (u *kustomizeUnit) override(q rendered.Query) []rendered.Cause {
	value := lab.ByKey(u.lab.Plain)[q.Key].Object.At(q.Field)
	options, _ := object.FromJSON([]byte(object.Text(u.s.Kustomize)))
	var causes []rendered.Cause
	object.Leaves(options, func(at object.Path, option any) {
		text, want := u.s.env.Subst(object.Text(option)), object.Text(value)
		tail := text[strings.LastIndexAny(text, "=:")+1:]
		if value != nil && (text == want || at[0].Key == "images" && strings.Contains(want, tail) || at.LastKey() == "patch" && strings.Contains(text, ": "+want)) {
			field := object.Field("kustomize").Join(at)
			causes = append(causes, u.l.sourceSpot(u.s, field).cause(u.l.request.App.SourcePath(u.s.index).Join(field)))
		}
	})
	return causes
}

// manifest returns the line in whichever manifest of the object has most of the field, or else the kustomization.
func (u *kustomizeUnit) manifest(q rendered.Query) rendered.Cause {
	best, bestDepth := u.origin(lab.Doc{}), -1
	for _, name := range u.lab.Read {
		if ext := path.Ext(name); ext != ".yaml" && ext != ".yml" && ext != ".json" {
			continue
		}
		for _, root := range u.l.parsed(u.s.tree, name).Docs {
			kind, _ := yamlpos.Find(root, object.Field("kind"))
			written, _ := yamlpos.Find(root, object.Field("metadata", "name"))
			key := object.Key{Group: q.Key.Group, Kind: kind.Value.Value, Name: written.Value.Value}
			if _, depth := yamlpos.Find(root, q.Field); sameObject(q.Key, key) && depth > bestDepth {
				best, bestDepth = u.l.manifestLine(u.s, lab.Doc{Key: key, From: name, Line: root.Line}, q.Field), depth
			}
		}
	}
	return best
}
