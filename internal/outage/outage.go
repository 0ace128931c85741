// Package outage marks the failures that say nothing about what was asked for, and may be gone in a while.
// The mark is in the text, as errors cross into child processes and are stored in reports.
package outage

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const mark = "unavailable for now: "

// Mark words an error as an outage.
func Mark(err error) error {
	if In(err.Error()) {
		return err
	}
	return fmt.Errorf(mark+"%w", err)
}

// In reports whether the text of an error tells of an outage.
func In(text string) bool { return strings.Contains(text, mark) }

// Unreachable reports whether a server did not answer in time or took no connection. A host name that does not
// resolve is more often a mistake, and does not count.
func Unreachable(err error) bool {
	if _, unnamed := errors.AsType[*net.DNSError](err); unnamed {
		return false
	}
	timeout, ok := errors.AsType[net.Error](err)
	return ok && timeout.Timeout() || errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, syscall.EHOSTUNREACH)
}

// RetryAfter returns how long a reply asks its client to wait, or zero.
func RetryAfter(header http.Header) time.Duration {
	text := header.Get("Retry-After")
	if date, err := http.ParseTime(text); err == nil {
		return max(time.Until(date), 0)
	}
	seconds, _ := strconv.ParseUint(text, 10, 16)
	return time.Duration(seconds) * time.Second
}
