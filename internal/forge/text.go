package forge

import (
	"net/url"
	"strings"
	"unicode"
	"unicode/utf8"
)

// clip shortens text to a number of bytes, between characters.
func clip(text string, size int) string {
	const ellipsis = "…"
	if len(text) <= size {
		return text
	}
	end := size - len(ellipsis)
	for end > 0 && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end] + ellipsis
}

// hidden reports whether a character could end a line, or change how the text around it is shown.
func hidden(r rune) bool { return r != '\n' && r != '\t' && !unicode.IsGraphic(r) }

func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if hidden(r) {
			return utf8.RuneError
		}
		return r
	}, strings.ReplaceAll(text, "\r\n", "\n"))
}

func oneLine(text string) string { return printable(strings.Join(strings.Fields(text), " ")) }

// fenced returns lines as a code block that none of them can close.
func fenced(language string, lines []string) string {
	var body strings.Builder
	longest, run := 2, 0
	for _, line := range lines {
		body.WriteString(line + "\n")
	}
	for _, r := range body.String() {
		if run++; r != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	fence := strings.Repeat("`", longest+1)
	return fence + language + "\n" + body.String() + fence
}

// quoted makes text from a repository inert. Its lines are indented as well as fenced, since GitLab looks for quick
// actions with a pattern that knows fences of three backticks only.
func quoted(text string) string {
	lines := strings.Split(clip(printable(strings.TrimSpace(text)), 4000), "\n")
	for i := range lines {
		lines[i] = "  " + lines[i]
	}
	return fenced("text", lines)
}

// webLink returns a link that is safe in Markdown and that a forge takes for a status, or "".
func webLink(link string) string {
	u, err := url.Parse(link)
	if err != nil || u.Host == "" || u.User != nil || u.Scheme != "http" && u.Scheme != "https" {
		return ""
	}
	return strings.NewReplacer("(", "%28", ")", "%29", " ", "%20", "<", "%3C", ">", "%3E", `\`, "%5C").Replace(u.String())
}

// optional leaves an empty text out of a request.
func optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
