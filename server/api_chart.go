package server

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gin-gonic/gin"
	"golang.org/x/sync/semaphore"

	"github.com/driftlens/driftlens/internal/store"
)

const (
	maxValuesBytes = 1 << 20
	// maxChartBodyBytes leaves room for JSON's escapes, which take up to six bytes for one.
	maxChartBodyBytes = 6*maxValuesBytes + maxBodyBytes

	// Finding the secrets takes a download and some renders. That cannot wait in the queue, which is stored.
	maxChartRequests = 32
	maxChartRenders  = 2
	standInTime      = time.Minute
)

var (
	// A chart in a registry may lie in a folder, so slashes are allowed; no part starts with a dot.
	chartName   = regexp.MustCompile(`^\w[\w.+-]*(/\w[\w.+-]*)*$`)
	releaseName = regexp.MustCompile(`^[a-z0-9]([a-z0-9.-]{0,51}[a-z0-9])?$`)
	dnsLabel    = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$`)
)

type chartRequest struct {
	Chart       string `json:"chart"`
	Repo        string `json:"repo"`
	Version     string `json:"version"`
	Release     string `json:"release"`
	Namespace   string `json:"namespace"`
	KubeVersion string `json:"kubeVersion"`
	Values      string `json:"values"`
}

// validate lets only remote charts pass. The pipeline would also take a folder, an archive or a Helm alias, and
// those are the server's own.
func (r chartRequest) validate() *problem {
	address := cmp.Or(r.Repo, r.Chart)
	u, err := url.Parse(address)
	remote := err == nil && u.Host != "" && slices.ContainsFunc([]string{"https://", "http://", "oci://"}, func(scheme string) bool {
		return strings.HasPrefix(address, scheme)
	})
	switch {
	case r.Chart == "":
		return refuse(http.StatusBadRequest, `"chart" is needed`)
	case r.Repo == "" && (!remote || u.Scheme != "oci"):
		return refuse(http.StatusBadRequest, `without "repo", "chart" must be an oci:// reference`)
	case !remote:
		return refuse(http.StatusBadRequest, `"repo" must be an https://, http:// or oci:// URL`)
	case u.User != nil || strings.ContainsAny(address, "?#"):
		return refuse(http.StatusBadRequest, "the chart's address is stored, so it may hold no credentials or query; put credentials in the configuration")
	case r.Repo != "" && !chartName.MatchString(r.Chart):
		return refuse(http.StatusBadRequest, `with "repo", "chart" must be the name of a chart in it`)
	case r.Release != "" && !releaseName.MatchString(r.Release):
		return refuse(http.StatusBadRequest, `"release" must be at most 53 lower-case letters, digits, dots and hyphens`)
	case r.Namespace != "" && !dnsLabel.MatchString(r.Namespace):
		return refuse(http.StatusBadRequest, `"namespace" must be at most 63 lower-case letters, digits and hyphens`)
	case len(r.Values) > maxValuesBytes:
		return refuse(http.StatusRequestEntityTooLarge, `"values" is over %d MiB`, maxValuesBytes>>20)
	}
	return plainText(r.Chart, r.Repo, r.Version, r.KubeVersion)
}

func (r chartRequest) request() store.Request {
	return store.Request{Chart: &store.Chart{
		Name: r.Chart, Repo: r.Repo, Version: r.Version, Values: r.Values, Release: r.Release, Namespace: r.Namespace, KubeVersion: r.KubeVersion,
	}}
}

// chartChecks takes requests to check a chart with posted values.
type chartChecks struct {
	service *service
	// requests bounds the bodies in memory, and renders the work on them.
	requests, renders *semaphore.Weighted
}

func newChartChecks(s *service) *chartChecks {
	return &chartChecks{s, semaphore.NewWeighted(maxChartRequests), semaphore.NewWeighted(maxChartRenders)}
}

func (h *chartChecks) post(c *gin.Context) {
	var request store.Request
	wait, refusal := readWait(c)
	if refusal == nil {
		request, refusal = h.read(c, func() (body chartRequest, refusal *problem) {
			refusal = readBody(c, maxChartBodyBytes, &body)
			return body, refusal
		})
	}
	if refusal != nil {
		refusal.send(c)
		return
	}
	h.service.start(c, request, wait)
}

// read returns a request that may be stored: its values hold stand-ins for their secrets.
func (h *chartChecks) read(c *gin.Context, decode func() (chartRequest, *problem)) (store.Request, *problem) {
	if !h.requests.TryAcquire(1) {
		return store.Request{}, chartsBusy()
	}
	defer h.requests.Release(1)
	body, refusal := decode()
	request := body.request()
	if refusal == nil {
		refusal = cmp.Or(body.validate(), h.service.admit(request))
	}
	if refusal == nil {
		request.Chart.Values, refusal = h.standIns(c.Request.Context(), request)
	}
	if c.Request.Context().Err() != nil {
		refusal = clientGone()
	}
	if refusal != nil {
		return store.Request{}, refusal
	}
	return request, nil
}

func (h *chartChecks) standIns(ctx context.Context, request store.Request) (string, *problem) {
	waiting, cancel := context.WithTimeout(ctx, standInTime)
	defer cancel()
	if h.renders.Acquire(waiting, 1) != nil {
		return "", chartsBusy()
	}
	defer h.renders.Release(1)
	ctx, cancel = context.WithTimeout(ctx, standInTime)
	defer cancel()
	values, err := h.service.checker.StandIns(ctx, h.service.options(request))
	switch {
	// Even without an error: a search that was cut short may have missed a secret.
	case ctx.Err() != nil:
		return "", refuse(http.StatusUnprocessableEntity, "fetching and rendering the chart took more than %s", standInTime)
	case err != nil:
		return "", refuse(http.StatusUnprocessableEntity, "%v", err)
	}
	return string(values), nil
}

func chartsBusy() *problem {
	return refuse(http.StatusTooManyRequests, "too many charts are being rendered; try again later")
}
