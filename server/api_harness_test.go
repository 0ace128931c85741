package server

import (
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/getkin/kin-openapi/routers/legacy"

	"github.com/driftlens/driftlens/internal/check"
	"github.com/driftlens/driftlens/internal/store"
	"github.com/driftlens/driftlens/internal/testenv"
)

func loadOpenAPI(t *testing.T) *openapi3.T {
	t.Helper()
	document, err := openapi3.NewLoader().LoadFromData([]byte(openAPI))
	if err == nil {
		err = document.Validate(t.Context())
	}
	if err != nil {
		t.Fatal(err)
	}
	return document
}

// contract is the OpenAPI document.
type contract struct {
	document *openapi3.T
	router   routers.Router
}

// strict returns a client that holds every exchange to the OpenAPI document.
func (s running) strict() running {
	document := loadOpenAPI(s.T)
	router, err := legacy.NewRouter(document)
	if err != nil {
		s.Fatal(err)
	}
	s.contract = &contract{document, router}
	return s
}

func startAPI(t *testing.T, options Options) running { return start(t, options).strict() }

func (s running) holdToContract(request *http.Request, got reply) {
	s.Helper()
	if err := s.validate(request, got); err != nil {
		s.Errorf("%s %s answered %d against the OpenAPI document: %v", request.Method, request.URL, got.code, err)
	}
	if id := got.header.Get(requestIDHeader); id == "" || got.code >= 400 && !strings.Contains(got.body, `"requestId":"`+id+`"`) {
		s.Errorf("%s %s lacks its request id: %+v", request.Method, request.URL, got)
	}
}

func (s running) validate(request *http.Request, got reply) error {
	route, params, err := s.contract.router.FindRoute(request)
	switch {
	case err != nil && got.code >= 400:
		return visitJSON(s.contract.document, "Problem", got.body)
	case err != nil && strings.HasPrefix(request.URL.Path, "/api/"):
		return err
	case route == nil:
		return nil // A page.
	}
	request.Header.Set("Content-Type", "application/json")
	options := &openapi3filter.Options{IncludeResponseStatus: true, AuthenticationFunc: openapi3filter.NoopAuthenticationFunc}
	input := &openapi3filter.RequestValidationInput{Request: request, PathParams: params, Route: route, Options: options}
	// The document must also allow each request that the service takes.
	if got.code < 400 {
		if err := openapi3filter.ValidateRequest(s.Context(), input); err != nil {
			return err
		}
	}
	return openapi3filter.ValidateResponse(s.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: input, Status: got.code, Header: got.header, Body: io.NopCloser(strings.NewReader(got.body)), Options: options,
	})
}

func visitJSON(document *openapi3.T, schema, text string) error {
	var value any
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		return err
	}
	return document.Components.Schemas[schema].Value.VisitJSON(value)
}

func (s running) get(path string, into any) {
	s.Helper()
	got := s.call("GET", path, "")
	if err := json.Unmarshal([]byte(got.body), into); err != nil || got.code != http.StatusOK {
		s.Fatalf("GET %s: %+v", path, got)
	}
}

func (s running) refused(got reply, code int, detail string) {
	s.Helper()
	var p problem
	err := json.Unmarshal([]byte(got.body), &p)
	if err != nil || got.code != code || p.Status != code || !strings.Contains(p.Detail, detail) || got.header.Get("Content-Type") != "application/problem+json" {
		s.Errorf("got %+v, want %d %q", got, code, detail)
	}
}

// metrics returns a scrape, which must have a line that starts with each of want.
func (s running) metrics(want ...string) string {
	s.Helper()
	text := s.call("GET", "/metrics", "").body
	for _, line := range want {
		if !strings.Contains(text, "\n"+line) {
			s.Errorf("the metrics lack %s", line)
		}
	}
	return text
}

// idleService answers requests but works no jobs, so checks stay queued. Its stop only begins the shutdown.
type idleService struct {
	running
	service *service
	log     *logLines
}

func startIdle(t *testing.T, options Options) idleService {
	log, stopping := &logLines{}, make(chan struct{})
	loaded, err := loadSettings(options)
	if err != nil {
		t.Fatal(err)
	}
	loaded.sources.CacheDir = t.TempDir()
	s := &service{
		settings: loaded, log: slog.New(slog.NewJSONHandler(log, &slog.HandlerOptions{Level: slog.LevelDebug})),
		store: openStore(t, store.Options{Dir: t.TempDir(), Limit: loaded.config.Queue.Limit}), checker: check.New(0, 0), stopping: stopping,
	}
	t.Cleanup(func() {
		s.checker.Close()
		_ = s.store.Close() // A test may have closed it.
	})
	if err := s.assemble(true); err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(s.routes())
	t.Cleanup(server.Close)
	return idleService{running{T: t, url: server.URL, stop: func() { close(stopping) }}.strict(), s, log}
}

// logged waits for the log line of a request that has the message, since it can follow the answer.
func (s idleService) logged(message, request string) (found map[string]any) {
	s.Helper()
	if !testenv.Eventually(func() bool {
		return slices.ContainsFunc(s.log.all(), func(line string) bool {
			found = nil
			return json.Unmarshal([]byte(line), &found) == nil && found["msg"] == message && found["request"] == request
		})
	}) {
		s.Fatalf("no line %q for the request %s in %q", message, request, s.log.all())
	}
	return found
}

// logLines is a log that tests can search while it grows.
type logLines struct {
	mutex sync.Mutex
	lines []string
}

func (l *logLines) Write(line []byte) (int, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.lines = append(l.lines, string(line))
	return len(line), nil
}

func (l *logLines) all() []string {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return slices.Clone(l.lines)
}

func (l *logLines) String() string { return strings.Join(l.all(), "") }

func openStore(t *testing.T, options store.Options) *store.Store {
	t.Helper()
	db, err := store.Open(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	return db
}

func create(t *testing.T, db *store.Store, request store.Request) store.Check {
	t.Helper()
	c, err := db.Create(t.Context(), request)
	if err != nil {
		t.Fatal(err)
	}
	return c
}
