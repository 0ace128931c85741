package secret

import (
	"regexp"
	"slices"
)

// identifier matches names whose parts are joined by colons, so that one part may look like a password's key and
// the rest like its value. Each shape is narrow, as "user:a/password:b" has to stay a secret.
var identifier = regexp.MustCompile(`(?:^|[\s"'=(\[,])(` +
	// Argo CD's tracking id.
	`[a-z0-9][\w.-]*:[a-z0-9.-]*/[A-Z][A-Za-z0-9]*:[a-z0-9-]*/[\w.:-]+` +
	// An Amazon resource name, and a Kubernetes user or role.
	`|arn:aws[a-z-]*:[a-z0-9-]+:[a-z0-9-]*:\d*:[\w/.:@+*-]+` +
	`|system:[a-z]+:[a-z0-9.:-]+` +
	// An image with a version, and a URL's host and port.
	`|[a-z0-9.-]+(?::\d+)?(?:/[a-z0-9._-]+)+:(?:latest|v?\d+\.\d+[\w.-]*)(?:@sha256:[0-9a-f]+)?` +
	`|[a-z][a-z0-9+]*://[a-z0-9.-]+:\d{1,5}` +
	`)(?:$|[\s"'\\),;\]}]|/[^\s@]*(?:\s|$))`)

// joinsIdentifier reports whether the separator that starts at an offset is only a colon within an identifier.
func joinsIdentifier(line string, offset int, separator string) bool {
	return separator == ":" && slices.ContainsFunc(identifier.FindAllStringSubmatchIndex(line, -1),
		func(at []int) bool { return at[2] < offset && offset < at[3]-1 })
}
