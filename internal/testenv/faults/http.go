// Package faults puts faults between a test's client and a real server, and under its files.
package faults

import (
	"bytes"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

// Fault is a way to spoil a reply.
type Fault string

// The faults. Dropped and Stalled pass on the first half of the real reply, and Silent nothing.
const (
	Limited Fault = "429"
	Gone    Fault = "410"
	Broken  Fault = "500"
	Dropped Fault = "dropped"
	Stalled Fault = "stalled"
	Silent  Fault = "silent"
)

// All returns every fault.
func All() []Fault { return []Fault{Limited, Gone, Broken, Dropped, Stalled, Silent} }

// retried reports whether a client is expected to try again at once.
func (f Fault) retried() bool { return f == Limited || f == Broken || f == Dropped }

// Hangs reports whether only a client's own timeout ends the request.
func (f Fault) Hangs() bool { return f == Stalled || f == Silent }

// Proxy is an HTTP server on loopback in front of another.
type Proxy struct {
	*httptest.Server
	// Holding, if set before the first request, is called when a Stalled or Silent reply begins to wait.
	Holding func()
	next    http.Handler

	mu      sync.Mutex
	fault   Fault
	part    string
	lasting bool
	hits    int
	first   time.Time
}

// NewProxy passes everything on until it is told otherwise.
func NewProxy(t testing.TB, next http.Handler) *Proxy {
	p := &Proxy{next: next}
	p.Server = httptest.NewUnstartedServer(http.HandlerFunc(p.serve))
	p.Config.ErrorLog = log.New(io.Discard, "", 0)
	p.Start()
	t.Cleanup(func() {
		p.CloseClientConnections()
		p.Close()
	})
	return p
}

// Spoil applies a fault to the requests whose address or body holds part: to all if it is lasting, and else to the
// first. A Limited that does not last asks for a second's wait, and refuses whoever comes back sooner.
func (p *Proxy) Spoil(fault Fault, part string, lasting bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.fault, p.part, p.lasting, p.hits = fault, part, lasting, 0
}

// Mend ends the fault, and reports whether any request met it.
func (p *Proxy) Mend() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.fault = ""
	return p.hits > 0
}

// Meet runs work under the fault, which it then ends. A client of a server that hangs should give up after wait. On a
// busy machine it may do so before the spoilt request, which would prove nothing, so it is then given longer.
func (p *Proxy) Meet(t testing.TB, fault Fault, part string, lasting bool, work func(wait time.Duration) error) error {
	t.Helper()
	for wait := time.Second; ; wait *= 2 {
		p.Spoil(fault, part, lasting)
		err := work(wait)
		if p.Mend() {
			return err
		} else if !fault.Hangs() || wait > time.Minute {
			t.Fatalf("no request met the fault: %v", err)
		}
	}
}

func (p *Proxy) take(request string) (fault Fault, lasting bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.fault == "" || !strings.Contains(request, p.part) {
		return "", false
	}
	if p.hits++; p.hits == 1 {
		p.first = time.Now()
	} else if !p.lasting && (p.fault != Limited || time.Since(p.first) >= time.Second) {
		return "", false
	}
	return p.fault, p.lasting
}

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	// CGI takes no chunked body.
	r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
	switch fault, lasting := p.take(r.URL.RequestURI() + " " + string(body)); fault {
	case "":
		p.next.ServeHTTP(w, r)
	case Silent:
		p.hold(r)
	case Dropped, Stalled:
		whole := httptest.NewRecorder()
		p.next.ServeHTTP(whole, r)
		maps.Copy(w.Header(), whole.Header())
		w.WriteHeader(whole.Code)
		_, _ = w.Write(whole.Body.Bytes()[:whole.Body.Len()/2])
		_ = http.NewResponseController(w).Flush()
		if fault == Stalled {
			p.hold(r)
		}
		panic(http.ErrAbortHandler)
	default:
		if fault == Limited && !lasting {
			w.Header().Set("Retry-After", "1")
		}
		status, _ := strconv.Atoi(string(fault))
		w.WriteHeader(status)
	}
}

func (p *Proxy) hold(r *http.Request) {
	if p.Holding != nil {
		p.Holding()
	}
	<-r.Context().Done()
}

// Each runs a test for every fault on each part, once passing and once lasting. The tests mostly wait, so they run
// at the same time whatever the number of cores.
func Each(t *testing.T, parts []string, test func(t *testing.T, fault Fault, part string, lasting bool)) {
	var group sync.WaitGroup
	for _, part := range parts {
		for _, fault := range All() {
			for name, lasting := range map[string]bool{"once": false, "lasting": true} {
				if lasting || fault.retried() {
					group.Go(func() {
						t.Run(part+" "+string(fault)+" "+name, func(t *testing.T) { test(t, fault, part, lasting) })
					})
				}
			}
		}
	}
	group.Wait()
}
