package server

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/driftlens/driftlens/internal/check"
	"github.com/driftlens/driftlens/report"
)

func TestOpenAPIHasEveryRoute(t *testing.T) {
	t.Parallel()
	s := startIdle(t, Options{})
	var served, documented []string
	for _, route := range s.service.routes().Routes() {
		if strings.HasPrefix(route.Path, "/api/") {
			served = append(served, route.Method+" "+regexp.MustCompile(`:(\w+)`).ReplaceAllString(route.Path, "{$1}"))
		}
	}
	for path, item := range s.contract.document.Paths.Map() {
		for method := range item.Operations() {
			documented = append(documented, method+" "+path)
		}
	}
	slices.Sort(served)
	slices.Sort(documented)
	if !slices.Equal(served, documented) {
		t.Errorf("served:     %q\ndocumented: %q", served, documented)
	}
	if got := s.call("GET", "/api/v1/openapi.yaml", ""); got.body != openAPI {
		t.Errorf("got %d %.80q", got.code, got.body)
	}
}

// Answers show only the fields that a test happens to fill, so the types are compared too.
func TestOpenAPIHasEveryField(t *testing.T) {
	t.Parallel()
	schemas := loadOpenAPI(t).Components.Schemas
	for name, value := range map[string]any{
		"Report": report.Report{}, "CheckList": checkList{}, "Watch": watchView{}, "Problem": problem{},
		"RepoRequest": repoRequest{}, "ChartRequest": chartRequest{},
	} {
		compareFields(t, name, reflect.TypeOf(value), schemas[name].Value)
	}
	for _, rule := range check.Rules() {
		for _, effect := range rule.Effects {
			if err := schemas["Effect"].Value.VisitJSON(string(effect)); err != nil {
				t.Errorf("%s: %v", rule.ID, err)
			}
		}
	}
}

func compareFields(t *testing.T, at string, goType reflect.Type, schema *openapi3.Schema) {
	switch {
	case goType.Kind() == reflect.Pointer:
		compareFields(t, at, goType.Elem(), schema)
	case goType.Kind() == reflect.Slice && schema.Items != nil:
		compareFields(t, at+"[]", goType.Elem(), schema.Items.Value)
	case goType.Kind() == reflect.Struct && schema.Format != "date-time":
		fields := map[string]reflect.Type{}
		for _, field := range reflect.VisibleFields(goType) {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); field.IsExported() && !field.Anonymous && name != "-" {
				fields[name] = field.Type
			}
		}
		have, want := slices.Sorted(maps.Keys(schema.Properties)), slices.Sorted(maps.Keys(fields))
		if closed := schema.AdditionalProperties.Has; !slices.Equal(have, want) || closed == nil || *closed {
			t.Errorf("%s: the document has %q, and must have %q and no additionalProperties", at, have, want)
			return
		}
		for name, fieldType := range fields {
			compareFields(t, at+"."+name, fieldType, schema.Properties[name].Value)
		}
	}
}

func TestOpenAPIRefusesAnUndocumentedReportField(t *testing.T) {
	t.Parallel()
	sample, err := os.ReadFile("../report/testdata/sample.json")
	if err != nil {
		t.Fatal(err)
	}
	s := running{T: t}.strict()
	validate := func(text string) error {
		return s.validate(httptest.NewRequest("GET", "/api/v1/checks/a/report", nil), reply{http.StatusOK, http.Header{"Content-Type": {"application/json"}}, text})
	}
	if err := validate(string(sample)); err != nil {
		t.Error(err)
	}
	for _, beside := range []string{`"schemaVersion"`, `"restarts"`, `"rule"`, `"role"`, `"verified"`, `"manager"`} {
		if err := validate(strings.Replace(string(sample), beside, `"novel": 1, `+beside, 1)); err == nil || !strings.Contains(err.Error(), `"novel" is unsupported`) {
			t.Errorf("a new field beside %s: %.200v", beside, err)
		}
	}
}
