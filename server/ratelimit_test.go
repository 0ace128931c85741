package server

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/driftlens/driftlens/internal/testenv"
)

func TestRateLimitBuckets(t *testing.T) {
	t.Parallel()
	limit, now := newRateLimit(1, 2, 10), time.Now()
	for i, c := range []struct {
		client      string
		after, want time.Duration
	}{
		{"a", 0, 0}, {"a", 0, 0}, {"a", 0, time.Second}, {"b", 0, 0},
		{"a", 0, time.Second}, // A refusal costs nothing.
		{"a", time.Second, 0},
	} {
		if got := limit.take(c.client, now.Add(c.after)); got != c.want {
			t.Errorf("request %d: wait %s, want %s", i, got, c.want)
		}
	}
	for i := range 100 {
		limit.take(fmt.Sprint(i), now)
	}
	if got := limit.buckets.Len(); got != 10 {
		t.Errorf("%d clients are kept", got)
	}
}

func TestRateLimitIsPerToken(t *testing.T) {
	t.Parallel()
	const fast, other = "0123456789abcdef", "fedcba9876543210"
	file := configFile(t, "tokens: [{file: fast}, {file: other}]")
	testenv.Write(t, filepath.Dir(file), testenv.Files{"fast": fast, "other": other})
	s := startIdle(t, Options{ConfigFile: file})
	routes := s.service.routes()
	send := func(method, path, token string) reply {
		request, recorder := httptest.NewRequest(method, s.url+path, strings.NewReader("{}")), httptest.NewRecorder()
		request.Header.Set("Authorization", "Bearer "+token)
		routes.ServeHTTP(recorder, request)
		got := reply{recorder.Code, recorder.Header(), recorder.Body.String()}
		if err := s.validate(request, got); err != nil {
			t.Fatal(err)
		}
		return got
	}
	for _, c := range []struct {
		path  string
		least int
	}{{"/api/v1/checks", 2000}, {"/api/v1/chart-checks", 0}, {"/api/v1/checks/a/rerun", 0}} {
		sent, got := 0, reply{}
		for ; got.code != http.StatusTooManyRequests && sent < 10*startsBurst; sent++ {
			got = send("POST", c.path, fast)
		}
		if s.refused(got, http.StatusTooManyRequests, "too fast"); sent <= c.least {
			t.Errorf("%s: request %d was refused", c.path, sent)
		}
	}
	s.refused(send("POST", "/api/v1/checks", other), http.StatusBadRequest, "is needed")
	if got := send("GET", "/api/v1/checks", fast); got.code != http.StatusOK {
		t.Errorf("reading has no limit, but got %+v", got)
	}
}
