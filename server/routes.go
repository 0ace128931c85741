package server

import (
	"context"
	_ "embed" // For the OpenAPI document.
	"fmt"
	"io"
	"net/http"
	"runtime/debug"
	"time"

	"github.com/gin-gonic/gin"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/driftlens/driftlens/web"
)

// probeTime bounds the questions to the database of a readiness probe or a scrape.
const probeTime = 3 * time.Second

const assetsRoute = "/assets/*file"

//go:embed openapi.yaml
var openAPI string

func (s *service) routes() *gin.Engine {
	gin.SetMode(gin.ReleaseMode) // In any other mode gin writes to standard output.
	router := gin.New()
	router.HandleMethodNotAllowed = true
	router.RedirectTrailingSlash = false // Gin redirects before any middleware, so with no log line and no guard.
	router.Use(s.observe, gin.CustomRecoveryWithWriter(io.Discard, recovered), safeHeaders)
	router.NoRoute(s.guard.Origin, func(c *gin.Context) { refuseWith(c, http.StatusNotFound, "there is nothing at this path") })
	router.NoMethod(s.guard.Origin, func(c *gin.Context) {
		refuseWith(c, http.StatusMethodNotAllowed, "this path does not take the method")
	})

	// A forge proves itself by its signature, under whatever name it knows the service.
	router.POST("/webhooks/:forge", s.bot.Webhook)

	site := router.Group("", s.guard.Origin)
	probes := []string{http.MethodGet, http.MethodHead}
	site.Match(probes, "/healthz", func(c *gin.Context) { c.String(http.StatusOK, "ok\n") })
	site.Match(probes, "/readyz", s.ready)
	site.GET("/metrics", s.guard.API, gin.WrapH(promhttp.HandlerFor(s.metrics.registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError})))
	site.Match(probes, assetsRoute, compress, gin.WrapH(web.Assets()))
	s.guard.Routes(site)

	// The forms and the API share their bounds. Reading pages is counted apart, so that it uses up no starts.
	limit, charts := newRateLimit(startsPerSecond, startsBurst, maxClients).check, newChartChecks(s)
	pages := site.Group("", compress, s.guard.Page, newRateLimit(startsPerSecond, startsBurst, maxClients).check)
	pages.GET("/", s.homePage)
	pages.GET("/checks/:id", s.checkPage)
	pages.GET("/checks/:id/apps/:app", s.appPage)
	pages.GET("/checks/:id/apps/:app/resources/:resource", s.linesPage)
	forms := site.Group("", compress, s.guard.Page, limit)
	forms.POST("/checks", s.postCheckForm)
	forms.POST("/chart-checks", charts.postForm)
	forms.POST("/checks/:id/rerun", s.postRerunForm)
	forms.POST("/checks/:id/apps/:app/what-if", newWhatIfs(s).post)

	api := site.Group("/api/v1", s.guard.API)
	api.GET("/checks", s.listChecks)
	api.POST("/checks", limit, s.postCheck)
	api.GET("/checks/:id", s.getCheck)
	api.GET("/checks/:id/report", compress, s.getReport)
	api.POST("/checks/:id/rerun", limit, s.rerun)
	api.POST("/chart-checks", limit, charts.post)
	api.GET("/watches", s.listWatches)
	api.GET("/openapi.yaml", func(c *gin.Context) { c.Data(http.StatusOK, "application/yaml", []byte(openAPI)) })
	return router
}

func recovered(c *gin.Context, _ any) {
	internalError(c, fmt.Errorf("panic: %s", debug.Stack()))
}

func safeHeaders(c *gin.Context) {
	c.Header("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'")
	c.Header("X-Content-Type-Options", "nosniff")
	c.Header("Cache-Control", "no-store")
	c.Header("Referrer-Policy", "same-origin") // With no-referrer, a form would send "Origin: null" and be refused.
}

func (s *service) ready(c *gin.Context) {
	select {
	case <-s.stopping:
		refuseWith(c, http.StatusServiceUnavailable, "the service is shutting down")
		return
	default:
	}
	ctx, cancel := context.WithTimeout(c.Request.Context(), probeTime)
	defer cancel()
	if err := s.store.Ping(ctx); err != nil {
		storeError(c, err)
		return
	}
	c.String(http.StatusOK, "ok\n")
}
