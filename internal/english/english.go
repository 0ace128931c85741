// Package english holds the wording that a report's views share.
package english

import "fmt"

// Count returns a number with its noun, as in "1 app" and "2 apps".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
