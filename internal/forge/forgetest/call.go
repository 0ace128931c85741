package forgetest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// object is a JSON object.
type object = map[string]any

// call is one API request.
type call struct {
	*http.Request
	body    []byte
	out     http.Header
	arrived time.Time
	pattern string
	// What the path names, where it names them.
	project *project
	pull    *pull
}

// reply is an answer to a call. Status 0 drops the connection.
type reply struct {
	status int
	body   any
}

func ok(body any) *reply      { return &reply{http.StatusOK, body} }
func created(body any) *reply { return &reply{http.StatusCreated, body} }

func refuse(status int, message string) *reply { return &reply{status, object{"message": message}} }

// route is a method and a path below the API's root. The first match wins: ServeMux refuses GitHub's overlapping paths.
type route struct {
	pattern string
	handle  func(*call) *reply
}

func (f *fake) match(c *call) func(*call) *reply {
	path, found := strings.CutPrefix(c.URL.EscapedPath(), f.root)
	if !found {
		return nil
	}
	got := strings.Split(c.Method+" "+path, "/")
	for _, r := range f.routes {
		if values, found := bind(strings.Split(r.pattern, "/"), got); found {
			for name, value := range values {
				c.SetPathValue(name, value)
			}
			c.pattern = r.pattern
			return r.handle
		}
	}
	return nil
}

func bind(want, got []string) (values map[string]string, found bool) {
	if len(want) != len(got) {
		return nil, false
	}
	values = map[string]string{}
	for i, segment := range want {
		if strings.HasPrefix(segment, "{") && got[i] != "" {
			values[strings.Trim(segment, "{}")], _ = url.PathUnescape(got[i])
		} else if segment != got[i] {
			return nil, false
		}
	}
	return values, true
}

func (c *call) writes() bool { return c.Method != http.MethodGet && c.project != nil }

// decode reports whether the body is JSON that fits into.
func (c *call) decode(into any) bool { return json.Unmarshal(c.body, into) == nil }

func (c *call) query(name string) string { return c.URL.Query().Get(name) }

// wants reports whether a value passes the filter of that name in the query.
func (c *call) wants(name, value string) bool { return c.query(name) == "" || c.query(name) == value }

func (c *call) id(name string) int64 {
	id, _ := strconv.ParseInt(c.PathValue(name), 10, 64)
	return id
}

// findPull reports whether the path names a pull request that exists, or none.
func (c *call) findPull() bool {
	if c.PathValue("number") == "" {
		return true
	}
	c.pull = c.project.pull(int(c.id("number")))
	return c.pull != nil
}

// pages is a list's division into pages.
type pages struct{ current, size, last int }

// page cuts out the page that the call asks for, and links to the others.
func (c *call) page(items []object, defaultSize int) ([]object, pages) {
	number := func(name string, otherwise int) int {
		if n, err := strconv.Atoi(c.query(name)); err == nil && n > 0 {
			return n
		}
		return otherwise
	}
	p := pages{current: number("page", 1), size: min(number("per_page", defaultSize), 100)}
	p.last = max(1, (len(items)+p.size-1)/p.size)
	var links []string
	link := func(rel string, page int) {
		query := c.URL.Query()
		query.Set("page", strconv.Itoa(page))
		links = append(links, fmt.Sprintf(`<http://%s%s?%s>; rel=%q`, c.Host, c.URL.EscapedPath(), query.Encode(), rel))
	}
	if p.current > 1 {
		link("prev", p.current-1)
		link("first", 1)
	}
	if p.current < p.last {
		link("next", p.current+1)
		link("last", p.last)
	}
	if len(links) > 0 {
		c.out.Set("Link", strings.Join(links, ", "))
	}
	return append([]object{}, items[min((p.current-1)*p.size, len(items)):min(p.current*p.size, len(items))]...), p
}

func longer(text string, characters int) bool { return utf8.RuneCountInString(text) > characters }

func blank(text string) bool { return strings.TrimSpace(text) == "" }

func stamp(at time.Time) string { return at.UTC().Format(time.RFC3339) }

// orNull turns a zero value into JSON's null.
func orNull[T comparable](value T) any {
	var zero T
	if value == zero {
		return nil
	}
	return value
}

// webURL reports whether a link is one that a forge accepts. Leaving it out is fine.
func webURL(link string) bool {
	return link == "" || strings.HasPrefix(link, "http://") || strings.HasPrefix(link, "https://")
}
