package secret

import (
	"fmt"
	"strings"
	"testing"

	"github.com/driftlens/driftlens/internal/object"
)

func TestNamed(t *testing.T) {
	for _, key := range []string{"password", "pgo_admin_password", "PGPASSWORD", "adminPassword2", "clientSecret", "AWS_SECRET_ACCESS_KEY", "api-key", "authToken", "--password", "requirepass"} {
		if !Named(key) {
			t.Errorf("%s is named like a password", key)
		}
	}
	for _, key := range []string{"existingSecret", "secretName", "passwordKey", "passwordFile", "credentialsSecret", "checksum/secret", "topologyKey", "key", "proxy_pass", "db_password_length", "bypass"} {
		if Named(key) {
			t.Errorf("%s only names or locates a secret, or is none", key)
		}
	}
}

func TestScrubNamed(t *testing.T) {
	for text, want := range map[string]string{
		"user: a\npgo_admin_password: \"x y\"\r\nport: 1": "user: a\npgo_admin_password: <masked>\r\nport: 1",
		`{"password":"x","a":1}`:                          `{"password":<masked>`,
		"postgres://app:p@ss@db:5432/x":                   "postgres://app:<masked>@db:5432/x",
		"requirepass abc":                                 "requirepass <masked>",
		"run --password abc":                              "run --password <masked>",
		"token: |\n  abc\nnext: 1":                        "token: |\n  <masked>\nnext: 1",
		"-----BEGIN EC PRIVATE KEY-----\nabc":             "<masked>",
		"password: ${DB_PASSWORD}":                        "",
		"mysql://app:$(PASSWORD)@db":                      "",
		"the password is set elsewhere":                   "",
	} {
		if want == "" {
			want = text
		}
		if got := ScrubNamed(text); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}

func TestColonsInIdentifiersAssignNothing(t *testing.T) {
	for _, text := range []string{
		"web:/Secret:web/web", "team_api-token:apps/Deployment:web/web", `{"id":"web:example.com/Password:/db"}`,
		"arn:aws:secretsmanager:eu-west-1:123456789012:secret:prod/db-AbCdEf", "system:serviceaccount:vault-token:default",
		"image: example.com/team/refresh-token:v1.2.3", "url: http://auth-token:8080/v1/login",
	} {
		if got := ScrubNamed(text); got != text || len(Spans(text)) > 0 {
			t.Errorf("%q became %q, with spans %v", text, got, Spans(text))
		}
	}
	for _, text := range []string{
		"secret:hunter2", "run /password:hunter2", "user:app/password:hunter2", "web:/Secret:web/web password:hunter2",
		"web:/Secret:web/password: hunter2", "http://token:8080/hunter2@db", "http://db:80/password:hunter2", "db.example.com/token:hunter2",
	} {
		if got := ScrubNamed(text); strings.Contains(got, "hunter2") {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestFields(t *testing.T) {
	o, err := object.Document{Text: []byte(`{kind: Pod, spec: {automountServiceAccountToken: true, containers: [{
		args: [--token, abc, --port, "1"], env: [{name: DB_PASSWORD, value: x}, {name: DB_USER, value: u}]}]}}`)}.Decode()
	if err != nil {
		t.Fatal(err)
	}
	if got, want := fmt.Sprint(Fields(o)), "[spec.containers[0].args[1] spec.containers[0].env[0].value]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestScrubberKnowsEncodings(t *testing.T) {
	s := NewScrubber([]string{`a b"c&d`, "orders"}, []string{"orders-db"})
	if got, want := s.Scrub(`a b"c&d a+b%22c%26d YSBiImMmZA== a b\"c&d orders`), "<masked> <masked> <masked> <masked> orders"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestScrubLine(t *testing.T) {
	for _, c := range []struct {
		line  string
		whole bool
		want  string
	}{
		{"auth: {pin: 42, user: a}", false, "auth: {pin: <masked>"},
		{"replicas: 142", false, "replicas: 142"},
		{`  seed: "a\tb" # old: x`, true, "  seed: <masked>"},
		{"  - folded text", true, "  - <masked>"},
		{`  password: ""`, true, `  password: ""`},
	} {
		if got := ScrubLine(c.line, []string{"42"}, c.whole); got != c.want {
			t.Errorf("%q became %q, want %q", c.line, got, c.want)
		}
	}
}
