package directory

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/google/go-jsonnet"
	"github.com/google/go-jsonnet/ast"

	"github.com/driftlens/driftlens/internal/app"
	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/worker"
)

// evaluate runs a Jsonnet file, which gives one object or a list of them.
func (w *walker) evaluate(name string, source []byte) ([]Manifest, error) {
	// Jsonnet's library loops by tail calls, which take stack: std.format makes one for each character.
	defer worker.AllowDeepStack()()
	vm, err := w.newVM(name, source)
	if err != nil {
		return nil, err
	}
	program, _, err := vm.ImportAST("", path.Base(name))
	if err != nil {
		return nil, jsonnetError(name, err)
	}
	output, err := vm.Evaluate(program)
	if err != nil {
		return nil, jsonnetError(name, err)
	}
	if strings.HasPrefix(output, "{") {
		output = "[" + output + "]"
	}
	var objects []object.Object
	if json.Unmarshal([]byte(output), &objects) != nil {
		return nil, fmt.Errorf("%s: the result is neither an object nor a list of objects", name)
	}
	var manifests []Manifest
	for _, o := range objects {
		if o == nil {
			continue
		}
		if err := checkKind(o, 0); err != nil {
			return nil, object.InFile(name, err)
		}
		manifests = append(manifests, Manifest{Object: o, File: name})
	}
	return manifests, nil
}

func (w *walker) newVM(name string, source []byte) (*jsonnet.VM, error) {
	files := &importer{
		repo: w.repo, main: name, search: []string{w.dir},
		read: map[string]jsonnet.Contents{name: jsonnet.MakeContentsRaw(source)},
	}
	for _, lib := range w.opts.Jsonnet.Libs {
		folder := path.Join(".", lib)
		if !fs.ValidPath(folder) {
			return nil, fmt.Errorf("the Jsonnet library path %s leaves the repository", lib)
		}
		files.search = append(files.search, folder)
	}
	vm := jsonnet.MakeVM()
	vm.Importer(files)
	vm.SetTraceOut(io.Discard)
	w.bind(w.opts.Jsonnet.TLAs, vm.TLAVar, vm.TLACode)
	w.bind(w.opts.Jsonnet.ExtVars, vm.ExtVar, vm.ExtCode)
	return vm, nil
}

func (w *walker) bind(variables []app.JsonnetVar, asText, asCode func(name, value string)) {
	for _, variable := range variables {
		if variable.Code {
			asCode(variable.Name, w.env.Subst(variable.Value))
		} else {
			asText(variable.Name, w.env.Subst(variable.Value))
		}
	}
}

// importer looks beside the importing file and then in the search folders, the last one first.
type importer struct {
	repo   fs.FS
	main   string
	search []string
	read   map[string]jsonnet.Contents
}

func (im *importer) Import(from, name string) (jsonnet.Contents, string, error) {
	if from == "" && name == path.Base(im.main) {
		return im.read[im.main], im.main, nil
	}
	for _, folder := range slices.Backward(append(slices.Clone(im.search), path.Dir(from))) {
		file := path.Join(folder, name)
		if path.IsAbs(name) || !fs.ValidPath(file) {
			continue
		}
		if contents, ok := im.read[file]; ok {
			return contents, file, nil
		}
		data, err := fs.ReadFile(im.repo, file)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return jsonnet.Contents{}, "", fmt.Errorf("cannot import %w", readError(file, err))
		}
		im.read[file] = jsonnet.MakeContentsRaw(data)
		return im.read[file], file, nil
	}
	return jsonnet.Contents{}, "", fmt.Errorf("cannot import %s: it is not in the repository", name)
}

var (
	// plainReason matches the start of the evaluator's own messages, as far as they hold names and no values.
	plainReason = regexp.MustCompile(`^(cannot import .*|(Undefined external variable|Field does not exist|Missing argument|Unknown variable): \S+|` +
		`function has no parameter \S+|Unexpected type \w+(, expected \w+)?|max stack frames exceeded|Division by zero|` +
		`(Object )?[aA]ssertion failed|Unexpected end of file|Unterminated String)`)
	syntaxPlace = regexp.MustCompile(`^(?:RUNTIME ERROR: )?(\S+?):\(?(\d+):\d+\S* (.*)`)
)

// jsonnetError keeps the place of an error, and its reason unless that may quote the program's data.
func jsonnetError(file string, err error) error {
	line, text, reason := 0, err.Error(), "the Jsonnet program fails here"
	if runtime, ok := errors.AsType[jsonnet.RuntimeError](err); ok {
		text = runtime.Msg
		for _, frame := range runtime.StackTrace {
			if inRepository(frame.Loc) {
				file, line = frame.Loc.FileName, frame.Loc.Begin.Line
			}
		}
	}
	if place := syntaxPlace.FindStringSubmatch(text); place != nil && strings.HasSuffix(place[1], "sonnet") {
		file, text, reason = place[1], place[3], "not valid Jsonnet"
		_, _ = fmt.Sscan(place[2], &line)
	}
	if plain := plainReason.FindString(text); plain != "" {
		reason = plain
	}
	return object.InFile(file, &object.SyntaxError{Line: line, Reason: reason})
}

func inRepository(place ast.LocationRange) bool {
	return place.IsSet() && place.FileName != "" && !strings.HasPrefix(place.FileName, "<")
}
