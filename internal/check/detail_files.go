package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/driftlens/driftlens/internal/detail"
	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/internal/yamlpos"
	"github.com/driftlens/driftlens/report"
)

// maxShownBytes bounds a file that is shown.
const maxShownBytes = 512 << 10

// fileID names a file as a cause does.
type fileID struct{ name, repo string }

// shownFile is a file as a page shows it, with the text of the secrets that its readers know.
type shownFile struct {
	detail.File
	id      fileID
	secrets []string
}

// addFiles lists each app's files, and makes each file's text once.
func (r *run) addFiles(ctx context.Context, examiners []*examiner, out *detail.Detail) {
	var files []*shownFile
	index := map[fileID]int{}
	for _, x := range examiners {
		for _, id := range x.fileIDs(ctx) {
			if _, known := index[id]; !known {
				index[id], files = len(files), append(files, &shownFile{id: id})
			}
			if _, known := x.files[id]; !known {
				x.files[id], x.out.Files = index[id], append(x.out.Files, index[id])
			}
		}
	}
	if len(files) == 0 {
		return
	}
	shelf := r.newShelf(ctx)
	each(files, func(f *shownFile) { *f = shelf.show(ctx, f.id) })
	for _, f := range files {
		out.Files = append(out.Files, f.File)
	}
	for _, x := range examiners {
		x.texts = out.Files
		for _, i := range x.out.Files {
			x.secrets = append(x.secrets, files[i].secrets...)
		}
	}
}

// fileIDs returns the app's values files in their order, and then the manifests and Applications that hold a cause.
func (x *examiner) fileIDs(ctx context.Context) (ids []fileID) {
	n := x.subject.head
	if n == nil {
		return nil
	}
	if n.result == nil && n.side.run.flags == nil {
		// They are withheld, but the page can say which they are.
		for _, name := range object.SortedKeys(n.inputs(ctx).read) {
			if isYAML(name) && n.namesValues(name) {
				ids = append(ids, fileID{name: name})
			}
		}
	} else if n.result != nil {
		for _, file := range n.result.Inputs.Files {
			ids = append(ids, fileID{file.Name, file.Repo})
		}
	}
	eachCause(x.entry, func(c report.Cause) {
		if role := rendered.Role(c.Role); c.Repo == "" && c.Line > 0 && isYAML(c.File) && (role == rendered.Manifest || role == rendered.Application || role == rendered.UserValue) {
			ids = append(ids, fileID{name: c.File})
		}
	})
	return ids
}

func isYAML(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, path.Ext(name)) || path.Base(name) == "Kustomization"
}

func eachCause(entry *report.App, visit func(report.Cause)) {
	var causes []report.Cause
	for _, f := range slices.Concat(entry.Findings, entry.Silenced) {
		causes = append(causes, f.Causes...)
	}
	for _, r := range entry.Resources {
		for _, diff := range []*report.Diff{r.Change, r.Live} {
			if diff != nil {
				causes = append(causes, diff.Causes...)
				for _, field := range diff.Fields {
					causes = append(causes, field.Causes...)
				}
			}
		}
	}
	for _, c := range causes {
		visit(c)
	}
}

// show makes a file's text for a page. It depends on the repository alone, and not on which apps are checked or were
// rendered before, so a later run of the same commits gets the same text.
func (s *shelf) show(ctx context.Context, id fileID) shownFile {
	out := shownFile{id: id, File: detail.File{Name: id.name, Repo: id.repo}}
	reading, err := s.reading(ctx, id)
	out.secrets = reading.Secrets.Literals
	var text []byte
	if err == nil {
		text, err = s.engine.Show(ctx, s.head.sources, reading.Showing)
	}
	if err != nil {
		out.Withheld = oneLine(err.Error())
		return out
	}
	out.Text = strings.ToValidUTF8(string(text), "\ufffd")
	out.Editable = reading.givesValues && id.repo == "" && !s.inSubmodule(s.resolve(id.name))
	if before, known := s.onBase(id); known {
		out.Changed = changedLines(string(yamlpos.Text(before)), string(yamlpos.Text(reading.Data)))
	}
	return out
}

// content returns a file as it is at head.
func (s *shelf) content(id fileID, readers []*node) (data []byte, err error) {
	switch {
	case id.repo != "":
		i := slices.IndexFunc(readers, func(n *node) bool { return !n.side.sources.onBase && n.valuesFile(id).Data != nil })
		if i < 0 {
			return nil, errors.New("it is empty, or lies in another repository and is no values file")
		}
		data = readers[i].valuesFile(id).Data
	case s.flags != nil && slices.ContainsFunc(s.flags.Files, func(f rendered.File) bool { return f.Name == id.name }):
		for _, f := range s.flags.Files {
			if f.Name == id.name {
				data = f.Data
			}
		}
	case s.head.sources.own() == nil:
		return nil, errors.New("it cannot be read")
	default:
		if data, err = s.head.sources.readOwn(id.name); err != nil {
			return nil, errors.New("it cannot be read")
		}
	}
	if len(data) > maxShownBytes {
		return nil, fmt.Errorf("it is larger than %d KiB", maxShownBytes>>10)
	}
	return data, nil
}

// onBase returns a file as it is on the base, which is empty for one that the change adds.
func (s *shelf) onBase(id fileID) (data []byte, known bool) {
	if s.base == nil {
		return nil, false
	}
	if id.repo == "" {
		data, _ = s.base.sources.readOwn(id.name)
		return data, len(data) <= maxShownBytes
	}
	address := func(repo string) string { return repo[:max(0, strings.LastIndex(repo, "@"))] }
	for _, subject := range s.subjects {
		if subject.checked && subject.changed && subject.release != nil && subject.release.Base != nil && subject.head != nil && subject.head.valuesFile(id).Name != "" {
			for _, file := range subject.release.Base.Inputs.Files {
				if file.Name == id.name && file.Repo != "" && address(file.Repo) == address(id.repo) {
					return file.Data, len(file.Data) <= maxShownBytes
				}
			}
		}
	}
	return nil, false
}

// valuesFile returns the file if the rendered app takes values from it.
func (n *node) valuesFile(id fileID) rendered.ValuesFile {
	for _, file := range cmp.Or(n.result, &rendered.Result{}).Inputs.Files {
		if file.Name == id.name && file.Repo == id.repo {
			return file
		}
	}
	return rendered.ValuesFile{}
}

func changedLines(before, after string) (changed []int) {
	number := 0
	for _, line := range diffLines(before, after) {
		if line.sign != '-' {
			number++
		}
		if line.sign == '+' {
			changed = append(changed, number)
		}
	}
	return changed
}
