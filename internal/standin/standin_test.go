package standin

import (
	"bytes"
	"strings"
	"testing"

	"github.com/driftlens/driftlens/internal/object"
)

func TestReplace(t *testing.T) {
	known := Known{Data: []object.Path{object.Field("licence"), object.Field("user"), object.Field("size")}, Literals: []string{"from-another-file"}, Names: []string{"db-key"}}
	for name, c := range map[string]struct{ in, want string }{
		"equal and different": {"password: hunter2\na: {token: 'it''s', apiKey: \"hunter2\"}\n", "password: stand-in-001\na: {token: 'stand-in-002', apiKey: \"stand-in-001\"}\n"},
		"no secret":           {"password: ''\ntoken:\npass: false\npwd: $(PWD)\nencryptionKey: db-key\nsize: 3\n", "password: ''\ntoken:\npass: false\npwd: $(PWD)\nencryptionKey: db-key\nsize: 3\n"},
		"numbers":             {"password: 493817\ntoken: \"493817\"\npwd: 0755\n", "password: 100001\ntoken: \"100001\"\npwd: 0102\n"},
		"base64":              {"password: hunter2\ntoken: aHVudGVyMg==\npwd: /+8A/w==\n", "password: stand-in-001\ntoken: c3RhbmQtaW4tMDAx\npwd: standin00002\n"},
		"flows":               {"licence: AB-12-CD\nuser: backup\nbackup: {image: x/backup, db: backup}\n", "licence: stand-in-001\nuser: stand-in-002\nbackup: {image: x/backup, db: backup}\n"},
		"a file that flows":   {"licence: |\n  owner: me-1\n  AB-12\n", "licence: |\n  owner: stand-in-001\n  stand-in-002\n"},
		"URL":                 {"uri: mongodb://app:s3%40x@db/a?password=q-1&ssl=true\n", "uri: mongodb://app:stand-in-001@db/a?password=stand-in-002&ssl=true\n"},
		"configuration":       {"conf: | # token: t-0\n  port = 1\n  password = \"a b\"\n  requirepass x-1\n", "conf: | # token: stand-in-001\n  port = 1\n  password = \"stand-in-002\"\n  requirepass stand-in-003\n"},
		"JSON":                {`{"a": "{\"password\": \"x-1\", \"b\": 1}", "token": "y-1"}`, `{"a": "{\"password\": \"stand-in-001\", \"b\": 1}", "token": "stand-in-002"}`},
		"pairs and flags":     {"env: [{name: DB_PASSWORD, value: x-1}]\nargs: [--token, y-1, --pass=z-1]\n", "env: [{name: DB_PASSWORD, value: stand-in-001}]\nargs: [--token, stand-in-002, --pass=stand-in-003]\n"},
		"alias":               {"a: &p x-1\npassword: *p\n", "a: &p stand-in-001\npassword: *p\n"},
		"copies":              {"password: hunter2\nrun: x -phunter2 from-another-file\n", "password: stand-in-001\nrun: x -pstand-in-001 stand-in-002\n"},
		"comments":            {"pwd: trout # not trout, was carp99\n# password: old\n# token: |\n#   x-1\n", "pwd: stand-in-001 # not stand-in-001, was stand-in-002\n# password: stand-in-003\n# token: |\n#   stand-in-004\n"},
		"map in a comment":    {"# passwords:\n#   root: x-1\n# size: 3\n", "# passwords:\n#   root: stand-in-001\n# size: 3\n"},
		"ignore comment":      {"user: values # driftlens:ignore values/helm4 known\n", "user: stand-in-001 # driftlens:ignore values/helm4 known\n"},
		"key":                 {"privateKey: |\r\n  -----BEGIN PRIVATE KEY-----\r\n  /+8A/w==\r\n  -----END PRIVATE KEY-----\r\n", "privateKey: |\r\n  -----BEGIN PRIVATE KEY-----\r\n  standin00001\r\n  -----END PRIVATE KEY-----\r\n"},
		"several lines":       {"password: one\n  two\nb: 1\n", "password: \"stand-in-001\\\n  \"\nb: 1\n"},
		"replaced and unread": {"user: a-1\nuser: b-1\n---\npassword: c-1\n", "user: stand-in-001\nuser: stand-in-002\n---\npassword: stand-in-003\n"},
		"typographic quotes":  {"é: 1\npassword: “x-1”\n", "é: 1\npassword: “stand-in-001”\n"},
		"name in use":         {"a: stand-in-001\npassword: x-1\n", "a: stand-in-001\npassword: stand-in-002\n"},
	} {
		if got, err := Replace([]byte(c.in), known, nil); err != nil || string(got) != c.want {
			t.Errorf("%s: got %v\n%s\nwant\n%s", name, err, got, c.want)
		}
	}
}

func TestReplaceFindsAFormThatRenders(t *testing.T) {
	in, known := []byte("mode: replication\npassword: Long-Enough-99!\n"), Known{Data: []object.Path{object.Field("mode")}}
	got, err := Replace(in, known, func(text []byte) bool {
		return bytes.Contains(text, []byte("replication")) && bytes.Contains(text, []byte("!"))
	})
	if want := "mode: replication\npassword: Stand-In_000002!\n"; err != nil || string(got) != want {
		t.Errorf("got %q, %v", got, err)
	}
	if got, err = Replace(in, known, func(text []byte) bool { return bytes.Equal(text, in) }); err == nil || !strings.Contains(err.Error(), "line 2") || got != nil {
		t.Errorf("a password that nothing can replace gave %q, %v", got, err)
	}
}
