package appset

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/driftlens/driftlens/internal/object"
)

func (e *expander) git(spec object.Object, at object.Path) ([]params, error) {
	generate, entries := e.gitDirectories, spec.Maps("directories")
	if len(entries) == 0 {
		generate, entries = e.gitFiles, spec.Maps("files")
	}
	if len(entries) == 0 {
		return nil, fmt.Errorf("%s needs directories or files", at)
	}
	var include, exclude []string
	for _, entry := range entries {
		if entry.Bool("exclude") {
			exclude = append(exclude, entry.Str("path"))
		} else {
			include = append(include, entry.Str("path"))
		}
	}
	repo, err := e.open(spec.Str("repoURL"), spec.Str("revision"))
	var sets []params
	if err == nil {
		sets, err = generate(repo, include, exclude, spec.Str("pathParamPrefix"))
	}
	if errors.Is(err, errMagic) {
		return nil, &offlineError{at, err.Error()}
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", at, err)
	}
	for _, p := range sets {
		if err := e.addValues(p, spec, at); err != nil {
			return nil, err
		}
	}
	return sets, nil
}

func (e *expander) open(repoURL, revision string) (*tree, error) {
	key := [2]string{repoURL, revision}
	if e.trees[key] == nil {
		if e.in.Git == nil {
			return nil, errors.New("repositories are not available")
		}
		source, err := e.in.Git(repoURL, revision)
		if err != nil {
			return nil, err
		}
		e.trees[key] = newTree(source)
	}
	return e.trees[key], nil
}

func (e *expander) gitDirectories(repo *tree, include, exclude []string, prefix string) ([]params, error) {
	dirs, err := repo.directories(".", include, exclude)
	sets := make([]params, len(dirs))
	for i, dir := range dirs {
		sets[i] = params{}
		e.addPath(sets[i], prefix, dir, "")
	}
	return sets, err
}

func (e *expander) gitFiles(repo *tree, include, exclude []string, prefix string) ([]params, error) {
	files, err := repo.files(include, exclude)
	if err != nil {
		return nil, err
	}
	var sets []params
	for _, file := range files {
		text, err := repo.read(file)
		if err != nil {
			return nil, object.InFile(file, err)
		}
		contents, err := decodeParams(text)
		if err != nil {
			return nil, object.InFile(file, err)
		}
		for _, content := range contents {
			p := params{}
			if e.engine.goTemplate {
				maps.Copy(p, content)
			} else {
				flatten(p, "", content)
			}
			e.addPath(p, prefix, path.Dir(file), path.Base(file))
			sets = append(sets, p)
		}
	}
	return sets, nil
}

// decodeParams reads the first document of a file, which is a map or a list of maps. An empty one counts as a map.
func decodeParams(text []byte) ([]params, error) {
	data, err := yaml.YAMLToJSON(text)
	if err != nil {
		return nil, object.NewSyntaxError(err, 1)
	}
	sets := make([]params, 1)
	if bytes.HasPrefix(data, []byte("[")) {
		err = json.Unmarshal(data, &sets)
	} else {
		err = json.Unmarshal(data, &sets[0])
	}
	if err != nil {
		return nil, errors.New("the file is neither a map nor a list of maps")
	}
	return sets, nil
}

// addPath adds the parameters that describe a folder, and a file in it if one is given.
func (e *expander) addPath(p params, prefix, dir, file string) {
	parts := map[string]any{"basename": path.Base(dir), "basenameNormalized": normalize(path.Base(dir))}
	if file != "" {
		parts["filename"], parts["filenameNormalized"] = file, normalize(file)
	}
	segments := strings.Split(dir, "/")
	if e.engine.goTemplate {
		parts["path"], parts["segments"] = dir, segments
		if prefix == "" {
			p["path"] = parts
		} else {
			p[prefix] = map[string]any{"path": parts}
		}
		return
	}
	name := "path"
	if prefix != "" {
		name = prefix + ".path"
	}
	p[name] = dir
	flatten(p, name+".", parts)
	for i, segment := range segments {
		p[fmt.Sprintf("%s[%d]", name, i)] = segment
	}
}
