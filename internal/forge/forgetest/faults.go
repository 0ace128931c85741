package forgetest

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

type fault struct {
	method, pathPart string
	status, times    int
	afterEffect      bool
}

// Fail answers the next API requests that have the method (any, if empty) and contain pathPart with the status.
// Status 0 drops the connection. With afterEffect the request is carried out first, so only its answer is lost.
func (f *fake) Fail(method, pathPart string, status, times int, afterEffect bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.faults = append(f.faults, &fault{method, pathPart, status, times, afterEffect})
}

func (f *fake) takeFault(c *call) *fault {
	for _, fault := range f.faults {
		if fault.times > 0 && (fault.method == "" || fault.method == c.Method) && strings.Contains(c.URL.Path, fault.pathPart) {
			fault.times--
			return fault
		}
	}
	return nil
}

func (f *fault) reply() *reply { return refuse(f.status, http.StatusText(f.status)) }

// throttle is a rate limit that a test has asked for.
type throttle struct {
	requests int
	wait     time.Duration
	answer   func(*call, time.Duration) *reply
	refused  string // the last request
	since    time.Time
	until    time.Time
}

// underWay is how long after a refusal other requests may arrive that were sent in ignorance of it.
const underWay = 500 * time.Millisecond

// Limit answers the next API requests as rate-limited, and fails the test if a client comes back before wait is over.
func (f *fake) Limit(requests int, wait time.Duration) { f.limit(requests, wait, f.dialect.limited) }

func (f *fake) limit(requests int, wait time.Duration, answer func(*call, time.Duration) *reply) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.throttle = throttle{requests: requests, wait: wait, answer: answer}
}

// LiftRateLimits switches off the forge's own limits on requests and new content, for a load test. Limit still works.
func (f *fake) LiftRateLimits() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.unlimited = true
}

func (f *fake) rateLimit(c *call) *reply {
	th, request := &f.throttle, c.Method+" "+c.URL.Path
	switch early := th.until.Sub(c.arrived); {
	case early > 0:
		if after := c.arrived.Sub(th.since); after > underWay || (after > 0 && request == th.refused) {
			f.t.Errorf("%s came %v before the rate limit was over", request, early)
		}
		return th.answer(c, early)
	case th.requests > 0:
		th.requests--
		th.refused, th.since = request, time.Now()
		th.until = th.since.Add(th.wait)
		return th.answer(c, th.wait)
	case f.unlimited:
		return nil
	}
	return f.dialect.charge(c)
}

// spend takes points from a budget for a sliding period, or returns how long it is until there are enough.
func (f *fake) spend(budget string, points, limit int, period time.Duration) time.Duration {
	now, spent := time.Now(), f.spent[budget]
	for len(spent) > 0 && now.Sub(spent[0]) >= period {
		spent = spent[1:]
	}
	if over := len(spent) + points - limit; over > 0 {
		return spent[over-1].Add(period).Sub(now)
	}
	f.spent[budget] = append(spent, slices.Repeat([]time.Time{now}, points)...)
	return 0
}

// seconds and unixAfter round up, so that a client that obeys them is never early.
func seconds(wait time.Duration) string {
	return strconv.Itoa(int((wait + time.Second - 1) / time.Second))
}

func unixAfter(wait time.Duration) string {
	return strconv.FormatInt(time.Now().Add(wait).Unix()+1, 10)
}
