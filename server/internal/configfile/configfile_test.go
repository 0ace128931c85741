package configfile

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/driftlens/driftlens/internal/testenv"
)

func utf16(t *testing.T, mark unicode.BOMPolicy, text string) string {
	t.Helper()
	text, err := unicode.UTF16(unicode.LittleEndian, mark).NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

// read returns the tokens that a configuration leads to, or its error.
func read(t *testing.T, config, token string) string {
	t.Helper()
	dir := t.TempDir()
	testenv.Write(t, dir, testenv.Files{"c.yaml": config, "token": token})
	var into struct {
		Name   string
		Tokens []struct{ File string }
	}
	f, err := Read(filepath.Join(dir, "c.yaml"), &into)
	if err != nil {
		return filepath.Base(err.Error())
	}
	var tokens []string
	for _, entry := range into.Tokens {
		value, err := f.Secret("", entry.File, "env and file")
		if err != nil {
			return filepath.Base(err.Error())
		}
		tokens = append(tokens, value)
	}
	return fmt.Sprintf("%s %q", into.Name, tokens)
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const config, token, clean = "name: café\ntokens:\n- file: token\n", "hunter2\n", `café ["hunter2"]`
	crlf := strings.NewReplacer("\n", "\r\n").Replace
	for name, c := range map[string]struct{ config, token, want string }{
		"clean":              {config, token, clean},
		"CRLF":               {crlf(config), crlf(token), clean},
		"a BOM":              {"\ufeff" + config, "\ufeff" + token, clean},
		"UTF-16":             {utf16(t, unicode.UseBOM, crlf(config)), utf16(t, unicode.UseBOM, crlf(token)), clean},
		"no last newline":    {strings.TrimSpace(config), strings.TrimSpace(token), clean},
		"empty documents":    {"---\n" + config + "---\n# The end\n", token, clean},
		"JSON":               {"{\n\t\"name\": \"caf\\u00e9\",\n\t\"tokens\": [{\"file\": \"token\"}]\n}", token, clean},
		"anchors":            {"name: a\ntokens: [&t {file: token}, {<<: *t}]", token, `a ["hunter2" "hunter2"]`},
		"a line in UTF-16":   {utf16(t, unicode.UseBOM, crlf(config+"nmae: b\n")), token, `c.yaml:4: unknown key "nmae"`}, //nolint:misspell // The slip is meant.
		"two documents":      {config + "---\nname: b\n", token, "c.yaml: the configuration must be one YAML document"},
		"Latin-1":            {"name: caf\xe9\n", token, "c.yaml: the text is not UTF-8; save the file as UTF-8"},
		"no BOM":             {utf16(t, unicode.IgnoreBOM, "name: a"), token, "c.yaml: the text holds a control character, or is UTF-16 without a byte order mark"},
		"a token without it": {config, utf16(t, unicode.IgnoreBOM, token), "token is binary, or UTF-16 without a byte order mark"},
		"a star":             {"name: *hunter2\n", token, "c.yaml: a value starts with * and names no anchor; quote it"},
		"a wrong tag":        {"name: !!int hunter2\n", token, "c.yaml: cannot decode !!str <masked> as a !!int"},
	} {
		if got := read(t, c.config, c.token); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
