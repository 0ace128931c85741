package kustomize

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/driftlens/driftlens/internal/object"
)

const maxReason = 400

// placedError already names its file, so the kustomizations above it add nothing.
type placedError struct{ error }

func (e placedError) Unwrap() error { return e.error }

// inLayer names the layer's file, and the line of an entry in it.
func (r *resolver) inLayer(l *layer, entry string, err error) error {
	if _, placed := errors.AsType[placedError](err); placed {
		return err
	}
	file := r.tree.show(l.file)
	if line := lineOf(l.text, entry); line > 0 {
		return placedError{fmt.Errorf("%s:%d: %w", file, line, err)}
	}
	return placedError{object.InFile(file, err)}
}

// lineOf returns the line of the first key or value that is the given text, or 0.
func lineOf(text []byte, scalar string) int {
	var root yaml.Node
	if scalar == "" || yaml.Unmarshal(text, &root) != nil {
		return 0
	}
	var find func(*yaml.Node) int
	find = func(node *yaml.Node) int {
		if node.Value == scalar {
			return node.Line
		}
		for _, child := range node.Content {
			if line := find(child); line > 0 {
				return line
			}
		}
		return 0
	}
	return find(&root)
}

// plain drops the operation and path that a file system puts before its reason.
func plain(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return errors.New("the path does not exist")
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

var unknownField = regexp.MustCompile(`unknown field "([^"]*)"`)

// malformed words why a file is no kustomization.
func (r *resolver) malformed(l *layer, err error) error {
	if syntax := syntaxError(l.text); syntax != nil {
		return r.inLayer(l, "", syntax)
	}
	if field := unknownField.FindStringSubmatch(err.Error()); field != nil {
		return r.inLayer(l, field[1], errors.New("a kustomization has no field "+field[1]))
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		got, _, _ := strings.Cut(wrong.Value, " ")
		return r.inLayer(l, wrong.Field[strings.LastIndex(wrong.Field, ".")+1:], fmt.Errorf("%s cannot be a YAML %s", wrong.Field, got))
	}
	return r.inLayer(l, "", withoutContent(err))
}

// syntaxError returns the first fault of a YAML stream whose aliases have been checked, or nil.
func syntaxError(text []byte) error {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for {
		var value any
		if err := decoder.Decode(&value); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			syntax := object.NewSyntaxError(err, 1)
			syntax.Reason = contentStart.ReplaceAllString(syntax.Reason, "$1")
			return syntax
		}
	}
}

var (
	mountPath  = regexp.MustCompile(regexp.QuoteMeta(mountPrefix) + `\d+[^\s'"\\:]*`)
	failedPath = regexp.MustCompile(`(?:accumulation of path|merging from path) '([^']*)'`)
	// wrapping is what Kustomize says of each folder on the way down, having first tried it as a file.
	wrapping = regexp.MustCompile(`^(accumulating (resources|components): |accumulation err='accumulating resources from '[^']*': it is a folder[^']*': |` +
		`recursed (accumulation of|merging from) path '[^']*': )`)
	failedFile = regexp.MustCompile(`(?s)^(?:accumulation err=')?(?:accumulating|merging) resources from '([^']*)': (.*?)(?:': must build at directory.*)?$`)
)

// explain words an error of Kustomize, whose own text runs through every base and quotes whole files.
func (r *resolver) explain(root *layer, err error) error {
	text, dir := innermost(err.Error(), root.dir)
	place := r.tree.show(root.file)
	for file := range r.tree.written {
		if r.isKustomizationOf(file, dir) {
			place = r.tree.show(file)
		}
	}
	if at := failedFile.FindStringSubmatch(text); at != nil {
		text = at[2]
		if !strings.HasPrefix(at[1], ".resolved-") {
			place = r.name(&layer{dir: dir}, at[1])
		}
	}
	if lower := strings.ToLower(text); strings.Contains(lower, "yaml") || strings.Contains(lower, "unable to parse") {
		for _, m := range r.manifests {
			if syntax := syntaxError(m.text); syntax != nil {
				return object.InFile(m.name, syntax)
			}
		}
	}
	return object.InFile(place, withoutContent(errors.New(mountPath.ReplaceAllStringFunc(text, r.tree.show))))
}

func (r *resolver) isKustomizationOf(file, dir string) bool {
	name, ok := strings.CutPrefix(file, dir+"/")
	return ok && !strings.Contains(name, "/") && !strings.HasPrefix(name, ".")
}

// innermost returns the cause of an error, and the folder in which it arose.
func innermost(text, dir string) (cause, where string) {
	for {
		if inner, ok := strings.CutPrefix(text, "accumulateDirectory: "); ok {
			text, _ = strconv.Unquote(inner)
			continue
		}
		prefix := wrapping.FindString(text)
		if prefix == "" {
			return text, dir
		}
		if at := failedPath.FindStringSubmatch(prefix); at != nil {
			dir = at[1]
		}
		text = text[len(prefix):]
	}
}

var (
	configDump = regexp.MustCompile("(?s)trouble configuring builtin (\\w+) with config: `.*`: |plugin (\\S+) fails configuration: ")
	// contentStart matches the last words before Kustomize prints patches, objects, literals or values.
	contentStart = regexp.MustCompile(`(?s)(unable to parse SM or JSON patch|illegally qualifies as both|literal sources|env source files|` +
		`invalid utf8 bytes|testing value \S+ failed|wrong node kind: expected \w+ but got \w+|invalid map key|unsupported value|` +
		`cannot unmarshal \S+|cannot decode \S+|failed to (?:un)?marshal|merging (?:config|vars|CRDs)|` +
		`must specify a target for JSON patch|(?:multiple strategic-merge|Multiple Strategic-Merge) [pP]atches|unexpected kind|value is not|out of bounds|too many possible referral targets).*`)
	// quoted matches text in double quotes; where that is an object's id, the first group holds it.
	quoted = regexp.MustCompile(`("\w+\.[\w.\[\]-]+/[\w.:\[\]-]+")|"(?:[^"\\]|\\.)*"`)
	dump   = regexp.MustCompile("(?s)( in object| in yaml| from generator &)?[ :]*(map\\[|[&]?\\{|`|\\[patch: |\n).*")
)

// withoutContent cuts an error of Kustomize where it starts to quote its input, which may be secret.
func withoutContent(err error) error {
	text := configDump.ReplaceAllString(err.Error(), "$1$2: ")
	if _, cause, ok := strings.Cut(text, "}: id resid.ResId{"); ok {
		text = describeClash(cause)
	}
	text = strings.TrimPrefix(text, "loading KV pairs: ")
	text = contentStart.ReplaceAllString(text, "$1")
	text = strings.NewReplacer("literal sources", "a generator's literal is not of the form key=value",
		"env source files", "a generator's env file is not valid UTF-8").Replace(text)
	text = quoted.ReplaceAllStringFunc(dump.ReplaceAllString(text, ""), func(match string) string {
		return cmp.Or(quoted.FindStringSubmatch(match)[1], "…")
	})
	if len(text) > maxReason {
		text = strings.ToValidUTF8(text[:maxReason], "") + "…"
	}
	return errors.New(text)
}

var clashingID = regexp.MustCompile(`Kind:"([^"]*)".*? Name:"([^"]*)".*?\} (.*)`)

// describeClash words a generator's conflict with another object, which Kustomize prints as Go values.
func describeClash(text string) string {
	if id := clashingID.FindStringSubmatch(text); id != nil {
		return fmt.Sprintf("the generated %s %s %s", id[1], id[2], id[3])
	}
	return "a generated object conflicts with another"
}
