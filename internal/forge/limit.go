package forge

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"
)

// maxWait is above any forge's window, so that a broken header cannot silence us for good.
const maxWait = 2 * time.Hour

// limit remembers until when a credential is rate-limited.
type limit struct {
	mu    sync.Mutex
	until time.Time
	// guess is the last wait that we chose ourselves, since the last call that passed.
	guess time.Duration
}

// isLimit tells a rate limit from a lack of rights, for which GitHub has the same status.
func isLimit(response *http.Response, message string) bool {
	if response.StatusCode != http.StatusForbidden {
		return response.StatusCode == http.StatusTooManyRequests
	}
	message = strings.ToLower(message)
	return response.Header.Get("Retry-After") != "" || rateHeader(response.Header, "Remaining") == "0" ||
		strings.Contains(message, "rate limit") || strings.Contains(message, "abuse detection")
}

func (l *limit) left(now time.Time) time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	return max(l.until.Sub(now), 0)
}

// passed notes a call that was answered. It may have been the last of its window.
func (l *limit) passed(header http.Header, now time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.guess = 0
	if wait, ok := untilReset(header, now); ok {
		l.hold(wait, now)
	}
}

// reached notes a call that was limited, and returns how long to wait.
func (l *limit) reached(header http.Header, now time.Time) time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	wait, ok := retryAfter(header, now)
	if !ok {
		wait, ok = untilReset(header, now)
	}
	if !ok {
		l.guess = min(max(2*l.guess, time.Minute), time.Hour)
		wait = l.guess
	}
	l.hold(max(wait, time.Second), now)
	return l.until.Sub(now)
}

func (l *limit) hold(wait time.Duration, now time.Time) {
	if until := now.Add(min(wait, maxWait)); until.After(l.until) {
		l.until = until
	}
}

func retryAfter(header http.Header, now time.Time) (time.Duration, bool) {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second, true
	}
	at, err := http.ParseTime(value)
	return at.Sub(serverTime(header, now)), err == nil
}

func untilReset(header http.Header, now time.Time) (time.Duration, bool) {
	reset, err := strconv.ParseInt(rateHeader(header, "Reset"), 10, 64)
	return time.Unix(reset, 0).Sub(serverTime(header, now)), err == nil && rateHeader(header, "Remaining") == "0"
}

// rateHeader reads GitHub's spelling or GitLab's.
func rateHeader(header http.Header, name string) string {
	return cmp.Or(header.Get("X-RateLimit-"+name), header.Get("RateLimit-"+name))
}

// serverTime is what a time in a header is measured against, as our own clock may be ahead.
func serverTime(header http.Header, now time.Time) time.Time {
	if date, err := http.ParseTime(header.Get("Date")); err == nil {
		return date
	}
	return now
}
