package server

import (
	"maps"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/driftlens/driftlens/internal/store"
)

const (
	defaultPageSize = 50
	maxPageSize     = 200
)

type checkList struct {
	Checks []checkView `json:"checks"`
	Next   string      `json:"next,omitempty"`
}

func (s *service) listChecks(c *gin.Context) {
	filter, refusal := readFilter(c.Request.URL.RawQuery)
	if refusal != nil {
		refusal.send(c)
		return
	}
	ctx, cancel := storeContext(c)
	defer cancel()
	checks, next, err := s.store.List(ctx, filter)
	if err != nil {
		storeError(c, err)
		return
	}
	page := checkList{Checks: make([]checkView, len(checks)), Next: next}
	for i, check := range checks {
		page.Checks[i] = s.viewCheck(c, check)
	}
	c.PureJSON(http.StatusOK, page)
}

// readFilter is strict, since a filter that is dropped gives a list that looks right and is not.
func readFilter(rawQuery string) (store.Filter, *problem) {
	filter := store.Filter{Limit: defaultPageSize}
	query, err := url.ParseQuery(rawQuery)
	if err != nil {
		return filter, refuse(http.StatusBadRequest, "the query is malformed")
	}
	for _, name := range slices.Sorted(maps.Keys(query)) {
		if len(query[name]) > 1 {
			return filter, refuse(http.StatusBadRequest, "%q is given more than once", clip(name, 40))
		}
		if refusal := setFilter(&filter, name, query.Get(name)); refusal != nil {
			return filter, refusal
		}
	}
	return filter, plainText(filter.Repo, filter.Watch, filter.Search, filter.After)
}

func setFilter(f *store.Filter, name, value string) (refusal *problem) {
	switch name {
	case "repo":
		f.Repo = value
	case "watch":
		f.Watch = value
	case "search":
		f.Search = value
	case "after":
		f.After = value
	case "status":
		f.Status, refusal = value, oneOf(name, value, "queued", "running", "done", "failed")
	case "verdict":
		f.Verdict, refusal = value, oneOf(name, value, "pass", "warn", "fail", "error")
	case "pull":
		refusal = readNumber(name, value, math.MaxInt32, &f.Pull)
	case "limit":
		refusal = readNumber(name, value, maxPageSize, &f.Limit)
	default:
		refusal = refuse(http.StatusBadRequest, "unknown parameter %q", clip(name, 40))
	}
	return refusal
}

// oneOf and readNumber take an empty value for none, as a form sends it.
func oneOf(name, value string, allowed ...string) *problem {
	if value == "" || slices.Contains(allowed, value) {
		return nil
	}
	return refuse(http.StatusBadRequest, "%s must be one of %s", name, strings.Join(allowed, ", "))
}

func readNumber(name, value string, limit int, into *int) *problem {
	if value == "" {
		return nil
	}
	n, err := strconv.Atoi(value)
	if err != nil || n < 1 || n > limit {
		return refuse(http.StatusBadRequest, "%s must be a number from 1 to %d", name, limit)
	}
	*into = n
	return nil
}
