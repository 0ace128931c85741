package server

import (
	"crypto/sha256"
	"math"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/gin-gonic/gin"
	"golang.org/x/time/rate"
	"k8s.io/utils/lru"

	"github.com/driftlens/driftlens/server/internal/access"
)

// The limit stops a client that has run wild. The queue's own bound is what protects the workers.
const (
	startsPerSecond = 20
	startsBurst     = 3000
	maxClients      = 10_000
)

// rateLimit keeps a token bucket for each of the clients that were seen last.
type rateLimit struct {
	perSecond rate.Limit
	burst     int
	mutex     sync.Mutex
	buckets   *lru.Cache
}

func newRateLimit(perSecond rate.Limit, burst, clients int) *rateLimit {
	return &rateLimit{perSecond: perSecond, burst: burst, buckets: lru.New(clients)}
}

// check must follow the guard, so that a client cannot get new buckets by making up tokens.
func (l *rateLimit) check(c *gin.Context) {
	if wait := l.take(clientName(c), time.Now()); wait > 0 {
		c.Header("Retry-After", strconv.Itoa(int(math.Ceil(wait.Seconds()))))
		does := "starts checks"
		if c.Request.Method == http.MethodGet {
			does = "asks for pages"
		}
		refuse(http.StatusTooManyRequests, "this client %s too fast; try again later", does).send(c)
	}
}

// take counts a request and returns 0, or returns how long the client has to wait.
func (l *rateLimit) take(client string, now time.Time) time.Duration {
	key := sha256.Sum256([]byte(client)) // Of a fixed size, and no token.
	l.mutex.Lock()
	defer l.mutex.Unlock()
	known, _ := l.buckets.Get(key)
	bucket, ok := known.(*rate.Limiter)
	if !ok {
		bucket = rate.NewLimiter(l.perSecond, l.burst)
		l.buckets.Add(key, bucket)
	}
	reservation := bucket.ReserveN(now, 1)
	wait := reservation.DelayFrom(now)
	if wait > 0 {
		reservation.CancelAt(now)
	}
	return wait
}

// clientName prefers who a client is to where it is: behind a proxy, all have one address.
func clientName(c *gin.Context) string {
	if user := access.User(c); user != "" {
		return "user " + user
	}
	if scheme, token, _ := strings.Cut(c.GetHeader("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return "token " + strings.TrimSpace(token)
	}
	return "address " + c.RemoteIP()
}
