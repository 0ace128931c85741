package snapshot

import (
	"encoding/base64"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/secret"
)

const (
	// A shorter secret cannot be told from other text, and is masked by its field alone.
	minWord = 4
	// From this length a secret counts inside any string; below it, only as a word of its own.
	minSubstring = 6
	// minDistinctive and minLetters bound the values of Secrets that are looked for elsewhere.
	minDistinctive = 8
	minLetters     = 16
)

// distinctive reports whether a Secret's value is unlikely to be a user name or a word that other objects hold by chance.
func distinctive(key, value string) bool {
	return len(value) >= minLetters || len(value) >= minDistinctive &&
		(secret.Named(key) || strings.ContainsFunc(value, func(r rune) bool { return !unicode.IsLetter(r) }))
}

// matcher finds known secrets in strings, plain or encoded.
type matcher struct {
	whole, words map[string]bool
	// substrings serves as a search for many strings at once.
	substrings *strings.Replacer
	cache      map[string]bool
}

// newMatcher skips secrets that are part of a name: the snapshot shows those anyway, and references to them must hold.
func newMatcher(secrets, names []string) *matcher {
	m := &matcher{whole: map[string]bool{}, words: map[string]bool{}, cache: map[string]bool{}}
	slices.Sort(names)
	public := strings.Join(slices.Compact(names), "\n") + "\ntrue false null none default enabled disabled password postgresql"
	var pairs []string
	for _, original := range secrets {
		text := strings.TrimSpace(original)
		if len(text) < minWord || m.whole[text] || strings.Contains(public, text) {
			continue
		}
		m.whole[text] = true
		forms := []string{base64.StdEncoding.EncodeToString([]byte(original))}
		if len(text) < minSubstring && !strings.ContainsFunc(text, separates) {
			m.words[text] = true
		} else {
			forms = append(forms, encodings(text)...)
		}
		for _, form := range forms {
			pairs = append(pairs, form, "")
		}
	}
	m.substrings = strings.NewReplacer(pairs...)
	return m
}

func encodings(text string) []string {
	quoted := object.Text([]string{text})
	forms := []string{text, quoted[2 : len(quoted)-2], url.QueryEscape(text), url.PathEscape(text)}
	if len(text) < minSubstring {
		return forms
	}
	// Inside longer encoded text a secret may start at any of three offsets. Its neighbours decide the outer characters.
	for offset := range 3 {
		encoded := base64.RawStdEncoding.EncodeToString(append(make([]byte, offset), text...))
		forms = append(forms, encoded[(offset*8+5)/6:(offset+len(text))*8/6])
	}
	return forms
}

func separates(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }

func (m *matcher) equals(text string) bool { return m.whole[text] }

func (m *matcher) matches(text string) bool {
	found, ok := m.cache[text]
	if !ok {
		found = len(m.substrings.Replace(text)) != len(text) ||
			len(m.words) > 0 && slices.ContainsFunc(strings.FieldsFunc(text, separates), func(word string) bool { return m.words[word] })
		m.cache[text] = found
	}
	return found
}
