package tmpl

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"encoding/pem"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"github.com/driftlens/driftlens/internal/rendered"
)

// unstable lists the template functions whose result differs between renders.
var unstable = map[string]rendered.Instability{
	"randAlphaNum": rendered.Random, "randAlpha": rendered.Random, "randAscii": rendered.Random,
	"randNumeric": rendered.Random, "randBytes": rendered.Random, "randInt": rendered.Random,
	"uuidv4": rendered.Random, "shuffle": rendered.Random, "encryptAES": rendered.Random,
	"htpasswd": rendered.Random, "bcrypt": rendered.Random, "genPrivateKey": rendered.Random,
	"genCA": rendered.Random, "genCAWithKey": rendered.Random,
	"genSelfSignedCert": rendered.Random, "genSelfSignedCertWithKey": rendered.Random,
	"genSignedCert": rendered.Random, "genSignedCertWithKey": rendered.Random,
	"now": rendered.Clock, "ago": rendered.Clock,
	"keys": rendered.Order, "values": rendered.Order,
}

// Site is a call of an unstable function.
type Site struct {
	Func string
	// Template and Line locate the call, or the tpl call that runs it.
	Template string
	Line     int
	id       string
}

// Kind says why the call's result differs.
func (s Site) Kind() rendered.Instability { return unstable[s.Func] }

// Pin answers the unstable functions of rewritten templates for one render. Each call site has two fixed
// answers, so that renders can be compared: an ordinary one, and another where Vary says so.
// It is a Helm client provider, whose lookups find nothing, as under Argo CD.
type Pin struct {
	// Vary selects the sites that give their other answer; nil selects none.
	Vary func(Site) bool
	// Years moves the other clock by more than a year, and not by a day.
	Years bool
	// Called lists the sites that ran, and LookedUp is set if the chart called lookup.
	Called   []Site
	LookedUp bool
}

// GetClientFor implements Helm's engine.ClientProvider.
func (p *Pin) GetClientFor(apiVersion, kind string) (dynamic.NamespaceableResourceInterface, bool, error) {
	if apiVersion != hookAPI {
		p.LookedUp = true
		return hookClient{}, false, nil
	}
	return hookClient{pin: p, fn: kind}, false, nil
}

// hookClient has the two methods that lookup calls.
type hookClient struct {
	dynamic.NamespaceableResourceInterface
	pin *Pin
	fn  string
}

func (hookClient) List(context.Context, metav1.ListOptions) (*unstructured.UnstructuredList, error) {
	return nil, apierrors.NewNotFound(schema.GroupResource{}, "")
}

func (c hookClient) Get(_ context.Context, id string, _ metav1.GetOptions, _ ...string) (*unstructured.Unstructured, error) {
	if c.pin == nil {
		return nil, apierrors.NewNotFound(schema.GroupResource{}, id)
	}
	return &unstructured.Unstructured{Object: map[string]any{"f": func(args ...any) any {
		if c.fn == "tpl" {
			text, ok := args[0].(string)
			if !ok {
				return args[0]
			}
			return Rewrite(id, text)
		}
		return c.pin.answer(newSite(c.fn, id), args)
	}}}, nil
}

// newSite reads "line:offset:template", where the template of text given to tpl is that call's own id.
func newSite(fn, id string) Site {
	site := Site{Func: fn, Template: id, id: id}
	for {
		parts := strings.SplitN(site.Template, ":", 3)
		line, err := strconv.Atoi(parts[0])
		if err != nil || len(parts) < 3 {
			return site
		}
		site.Line, site.Template = line, parts[2]
	}
}

func (p *Pin) answer(site Site, args []any) any {
	if !slices.Contains(p.Called, site) {
		p.Called = append(p.Called, site)
	}
	other := p.Vary != nil && p.Vary(site)
	switch site.Kind() {
	case rendered.Clock:
		return p.clock(site.Func, other)
	case rendered.Order:
		return ordered(site.Func, args, other)
	}
	return random(site.Func, args, other, fmt.Sprint(site.id, other, args))
}

// clock stays in the current month, for charts that compare the date with their own.
func (p *Pin) clock(fn string, other bool) any {
	today := time.Now().UTC()
	start := time.Date(today.Year(), today.Month(), 10, 4, 5, 6, 7, time.UTC)
	now := start
	if other && p.Years {
		now = now.AddDate(1, 1, 0)
	} else if other {
		now = now.Add(8*24*time.Hour + 13*time.Hour + 31*time.Minute + 31100*time.Millisecond)
	}
	if fn == "ago" {
		return (now.Sub(start) + time.Hour).Round(time.Second).String()
	}
	return now
}

func ordered(fn string, maps []any, reverse bool) any {
	keys, values := []string{}, []any{}
	for _, arg := range maps {
		m := reflect.ValueOf(arg)
		if m.Kind() != reflect.Map {
			continue
		}
		names := m.MapKeys()
		slices.SortFunc(names, func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) })
		if reverse {
			slices.Reverse(names)
		}
		for _, name := range names {
			keys, values = append(keys, name.String()), append(values, m.MapIndex(name).Interface())
		}
	}
	if fn == "keys" {
		return keys
	}
	return values
}

type certificate struct{ Cert, Key string }

// maxRandom keeps a made-up string small enough for the child's memory; the real render meets the real size.
const maxRandom = 1 << 20

func random(fn string, args []any, other bool, seed string) any {
	const digits, letters = "0123456789", "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	number := func(i int) int {
		n, _ := strconv.Atoi(fmt.Sprint(args[i]))
		return n
	}
	text := func(alphabet string, n int) string {
		out := make([]byte, min(max(n, 0), maxRandom))
		for i := range out {
			sum := sha256.Sum256(fmt.Append(nil, seed, i))
			out[i] = alphabet[int(binary.BigEndian.Uint16(sum[:]))%len(alphabet)]
		}
		// The two answers must differ even where the template keeps only the first character.
		if len(out) > 0 {
			out[0] = alphabet[map[bool]int{false: 1, true: 2}[other]]
		}
		return string(out)
	}
	block := func(kind string) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: []byte(text(letters, 96))}))
	}
	switch fn {
	case "randAlphaNum", "randAscii":
		return text(letters+digits, number(0))
	case "randAlpha":
		return text(letters, number(0))
	case "randNumeric":
		return text(digits, number(0))
	case "randBytes":
		return base64.StdEncoding.EncodeToString([]byte(text(letters, number(0))))
	case "randInt":
		if other {
			return max(number(0), number(1)-1)
		}
		return number(0)
	case "uuidv4":
		h := text("abcdef"+digits, 30)
		return h[:8] + "-" + h[8:12] + "-4" + h[12:15] + "-a" + h[15:18] + "-" + h[18:]
	case "shuffle":
		runes := []rune(fmt.Sprint(args[0]))
		if other && len(runes) > 0 {
			runes = append(runes[1:], runes[0])
		}
		return string(runes)
	case "htpasswd":
		return fmt.Sprint(args[0]) + ":$2a$10$" + text(letters, 53)
	case "bcrypt":
		return "$2a$10$" + text(letters, 53)
	case "encryptAES":
		return text(letters, 44)
	case "genPrivateKey":
		return block("RSA PRIVATE KEY")
	}
	cert := certificate{block("CERTIFICATE"), block("RSA PRIVATE KEY")}
	if strings.HasSuffix(fn, "WithKey") {
		cert.Key = fmt.Sprint(args[len(args)-1])
	}
	return cert
}
