// Package secret recognises secrets by their names and takes them out of text.
package secret

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/driftlens/driftlens/internal/object"
)

// Mask stands where a secret was.
const Mask = "<masked>"

// Named reports whether a key is named like a password. Keys that name or locate a secret, such as
// existingSecret, secretName and passwordFile, are not.
func Named(key string) bool {
	parts := words(key)
	if len(parts) == 0 || parts[0] == "existing" || parts[0] == "checksum" {
		return false
	}
	last, before := parts[len(parts)-1], ""
	if len(parts) > 1 {
		before = parts[len(parts)-2]
	}
	for _, ending := range []string{"password", "passwd", "passphrase", "token", "apikey", "secretkey", "accesskey", "privatekey"} {
		if strings.HasSuffix(last, ending) {
			return true
		}
	}
	switch last {
	case "pass":
		return before != "proxy" && before != "fastcgi" && before != "uwsgi" && before != "grpc"
	case "pwd", "requirepass", "masterauth", "htpasswd":
		return true
	case "secret":
		return before == "" || slices.Contains([]string{"client", "api", "app", "jwt", "shared", "webhook", "signing", "cookie", "session", "oauth", "hmac", "consumer", "key"}, before)
	case "key":
		return slices.Contains([]string{"api", "access", "secret", "private", "encryption", "license", "signing", "master", "account"}, before)
	case "hash", "value", "base64", "b64", "plain":
		return before == "password" || before == "token" || before == "secret"
	}
	return false
}

// words splits camelCase, snake_case and dotted names into lower-case words, without trailing numbers.
func words(key string) []string {
	var spaced strings.Builder
	var previous rune
	for _, r := range key {
		if unicode.IsUpper(r) && (unicode.IsLower(previous) || unicode.IsDigit(previous)) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		previous = r
	}
	text := spaced.String()
	if !strings.HasSuffix(text, "64") {
		text = strings.TrimRight(text, "0123456789")
	}
	return strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// Holds reports whether the value at path in root is a secret by its name: under a key named like a
// password, or as the value of a name and value pair with such a name.
func Holds(root any, path object.Path, value any) bool {
	switch v := value.(type) {
	case string:
		if v == "" || v == "true" || v == "false" {
			return false
		}
	case int64, float64:
	default:
		return false
	}
	key := path.LastKey()
	if key == "value" {
		name, _ := object.At(root, path.Parent().Child("name"))
		text, _ := name.(string)
		return Named(text) || Named(path.Parent().LastKey())
	}
	return Named(key) || strings.EqualFold(path.Parent().LastKey(), "passwords")
}

// Fields returns the fields of an object that are secret without any experiment: Secret data,
// values named like a password, and text that holds one.
func Fields(o object.Object) []object.Path {
	key := o.Key()
	if key.IsCRD() {
		return nil
	}
	var out []object.Path
	object.Leaves(o, func(path object.Path, value any) {
		if path[0].Key == "metadata" && len(path) > 1 && (path[1].Key == "managedFields" || path.LastKey() == object.LastApplied) {
			return
		}
		text, _ := value.(string)
		if IsData(key, path) && len(path) > 1 || Holds(o, path, value) || Embeds(text) || followsFlag(o, path) {
			out = append(out, slices.Clone(path))
		}
	})
	return out
}

// IsData reports whether the path is, or lies in, a Secret's data.
func IsData(key object.Key, path object.Path) bool {
	return key.IsSecret() && len(path) > 0 && (path[0].Key == "data" || path[0].Key == "stringData")
}

var secretKind = regexp.MustCompile(`kind["']?:\s*["']?Secret`)

// MentionsKind reports whether text, such as a template or a patch, may define a Secret.
func MentionsKind(text string) bool { return secretKind.MatchString(text) }

// followsFlag reports whether a list item comes after one such as "--password".
func followsFlag(root any, path object.Path) bool {
	last := path[len(path)-1]
	if !last.Item || last.Index == 0 {
		return false
	}
	previous, _ := object.At(root, path.Parent().Index(last.Index-1))
	flag, _ := previous.(string)
	return IsFlag(flag)
}

var (
	assignment  = regexp.MustCompile(`([A-Za-z][\w.-]*)(\\?["']?[ \t]*[:=][ \t]*|[ \t]+)`)
	urlPassword = regexp.MustCompile(`(\w://[^\s/:@]*:)([^\s/]+)@`)
	privateKey  = regexp.MustCompile(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(-----END [A-Z ]*PRIVATE KEY-----|$)`)
	reference   = regexp.MustCompile(`^["']?(\$\(\w+\)|\$\{[\w.:-]+\}|\$[A-Z_]+|true|false|null|<random>|<masked[^>]*>|\{\}|\[\]|[|>][+-]?|\{\{.*\}\})?["']?[,;]?\s*$`)
)

// Embeds reports whether text holds a password assignment, a URL with a password or a private key.
func Embeds(text string) bool { return ScrubNamed(text) != text }

// ScrubNamed masks password assignments, passwords in URLs and private keys in configuration text.
func ScrubNamed(text string) string {
	lower := strings.ToLower(text)
	if strings.Contains(text, "PRIVATE KEY-----") {
		text = privateKey.ReplaceAllString(text, Mask)
	}
	text = ScrubURLs(text)
	if !slices.ContainsFunc([]string{"pass", "pwd", "token", "key", "secret", "masterauth"},
		func(hint string) bool { return strings.Contains(lower, hint) }) {
		return text
	}
	var out strings.Builder
	blockIndent := -1
	for line := range strings.Lines(text) {
		body := strings.TrimRight(line, "\r\n")
		indent := len(body) - len(strings.TrimLeft(body, " \t"))
		if blockIndent >= 0 && (indent > blockIndent || indent == len(body)) {
			if indent < len(body) {
				line = body[:indent] + Mask + line[len(body):]
			}
			out.WriteString(line)
			continue
		}
		blockIndent = -1
		scrubbed, opensBlock := scrubLine(body)
		if opensBlock {
			blockIndent = indent
		}
		out.WriteString(scrubbed + line[len(body):])
	}
	return out.String()
}

// ScrubURLs masks the passwords in URLs.
func ScrubURLs(text string) string {
	if !strings.Contains(text, "://") {
		return text
	}
	return urlPassword.ReplaceAllStringFunc(text, func(match string) string {
		parts := urlPassword.FindStringSubmatch(match)
		if reference.MatchString(parts[2]) {
			return match
		}
		return parts[1] + Mask + "@"
	})
}

// scrubLine masks a line from its first password on, and reports whether that opens a YAML block.
func scrubLine(line string) (string, bool) {
	for _, at := range assignment.FindAllStringSubmatchIndex(line, -1) {
		if !assigns(line, at) {
			continue
		}
		rest := line[at[1]:]
		if reference.MatchString(rest) {
			return line, strings.HasPrefix(rest, "|") || strings.HasPrefix(rest, ">")
		}
		return line[:at[1]] + Mask, false
	}
	return line, false
}

// assigns reports whether a match of assignment gives a password its value.
func assigns(line string, at []int) bool {
	before, name, separator, rest := line[:at[2]], line[at[2]:at[3]], line[at[4]:at[5]], line[at[1]:]
	// "requirepass x" is a setting and "--password x" a flag; "the password is" is prose.
	return Named(name) && !joinsIdentifier(line, at[4], separator) && (strings.TrimSpace(separator) != "" || strings.HasSuffix(before, "-") ||
		strings.TrimSpace(before) == "" && len(strings.Fields(rest)) == 1)
}
