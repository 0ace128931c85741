package secret

import (
	"encoding/base64"
	"encoding/json"
	"net/url"
	"strconv"
	"strings"
	"testing"
)

// core is the part of a secret that the fuzzer cannot write by itself.
const core = "Zq7Xv9Kw3Jb5"

func FuzzScrubber(f *testing.F) {
	f.Add("a\"\\<", " é\n", "refused: ")
	f.Add("", "", "https://me:")
	f.Fuzz(func(t *testing.T, before, after, around string) {
		text := before + core + after
		asJSON, _ := json.Marshal(text)
		scrubber := NewScrubber([]string{text}, nil)
		for _, form := range []string{text, strconv.Quote(text), string(asJSON), url.QueryEscape(text)} {
			if got := scrubber.Scrub(around + form + around); strings.Contains(got, core) && !strings.Contains(around+before+after, core) {
				t.Errorf("%q is left of %q", got, form)
			}
		}
		if encoded := base64.StdEncoding.EncodeToString([]byte(text)); strings.Contains(scrubber.Scrub(around+" "+encoded), encoded) {
			t.Errorf("the Base64 of %q is left", text)
		}
	})
}

func FuzzNamedSecrets(f *testing.F) {
	f.Add("user: a\n", "\nport: 1")
	f.Add("token: |\n  a\n", "\"; b=c\r\nurl: a://b:c@d")
	f.Fuzz(func(t *testing.T, before, after string) {
		if strings.Contains(before+after, core) {
			return
		}
		for _, setting := range []string{"password: " + core, "db --password=" + core, "url: mongodb://me:" + core + "@db"} {
			text := before + "\n" + setting + " " + after
			if got := ScrubNamed(text); strings.Contains(got, core) {
				t.Errorf("ScrubNamed leaves %q", got)
			}
			rest, at := "", 0
			for _, span := range Spans(text) {
				if span.Start < at || span.End <= span.Start || span.End > len(text) {
					t.Fatalf("the span %v of %q is out of order or bounds", span, text)
				}
				rest, at = rest+text[at:span.Start], span.End
			}
			if strings.Contains(rest+text[at:], core) {
				t.Errorf("Spans leaves %q of %q", rest+text[at:], text)
			}
		}
	})
}
