package render

import (
	"slices"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/internal/yamlpos"
)

// changePluginValues edits the parameter "values" in a plugin's list, and adds it where there is none.
func changePluginValues(doc *yamlpos.Editor, list object.Path, edit rendered.Edit) error {
	parameters, _ := doc.Get(list).([]any)
	i := slices.IndexFunc(parameters, func(item any) bool {
		name, _ := object.At(item, object.Field("name"))
		return name == "values"
	})
	if i >= 0 {
		return doc.Within(list.Index(i).Child("string"), func(inner *yamlpos.Editor) error { return change(inner, nil, edit) })
	}
	values, err := yamlpos.NewEditor(nil, 0)
	if err == nil {
		err = change(values, nil, edit)
	}
	if err != nil {
		return err
	}
	return doc.Append(list, map[string]any{"name": "values", "string": string(values.Bytes())})
}
