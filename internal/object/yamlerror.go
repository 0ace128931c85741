package object

import "regexp"

var (
	quotedAlias = regexp.MustCompile(`unknown anchor '[^']*' referenced`)
	quotedValue = regexp.MustCompile("(?s)(cannot (?:decode|unmarshal) !!\\w+) `.*`")
	notUTF8     = regexp.MustCompile(`invalid (?:leading|trailing) UTF-8 octet|incomplete UTF-8 octet sequence|invalid length of a UTF-8 sequence`)
	notText     = regexp.MustCompile(`control characters are not allowed`)
)

// RewordYAML takes out of an error's text the value that a YAML parser quotes, which may be an unquoted password that
// starts with *, and names the cause where that is the file's encoding.
func RewordYAML(text string) string {
	text = quotedAlias.ReplaceAllString(text, "a value starts with * and names no anchor; quote it")
	text = quotedValue.ReplaceAllString(text, "$1 <masked>")
	text = notUTF8.ReplaceAllString(text, "the text is not UTF-8; save the file as UTF-8")
	return notText.ReplaceAllString(text, "the text holds a control character, or is UTF-16 without a byte order mark")
}
