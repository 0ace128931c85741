package server

import (
	"cmp"
	"io"
	"net/http"
	"runtime/debug"
	"strconv"

	"github.com/gin-gonic/gin"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

func (s *service) routes() http.Handler {
	gin.SetMode(gin.ReleaseMode) // In any other mode gin writes to standard output.
	router := gin.New()
	router.HandleMethodNotAllowed = true
	router.Use(s.observe, gin.CustomRecoveryWithWriter(io.Discard, s.recovered), safeHeaders, s.checkOrigin)
	router.NoRoute(func(c *gin.Context) { refuse(http.StatusNotFound, "there is nothing at this path").send(c) })
	router.NoMethod(func(c *gin.Context) {
		refuse(http.StatusMethodNotAllowed, "this path does not take the method").send(c)
	})

	router.GET("/healthz", func(c *gin.Context) { c.String(http.StatusOK, "ok\n") })
	router.GET("/readyz", s.ready)
	router.GET("/metrics", s.requireToken, gin.WrapH(promhttp.HandlerFor(s.metrics.registry, promhttp.HandlerOpts{})))
	router.POST("/api/v1/checks", s.requireToken, s.postCheck)
	router.GET("/api/v1/checks/:id", s.requireToken, s.getCheck)
	router.GET("/checks/:id", s.requireTokenOrPassword, s.page)
	return router
}

func (s *service) observe(c *gin.Context) {
	c.Next()
	s.metrics.requests.WithLabelValues(cmp.Or(c.FullPath(), "other"), strconv.Itoa(c.Writer.Status())).Inc()
}

func (s *service) recovered(c *gin.Context, _ any) {
	s.log.Error("the request panicked", "route", c.FullPath(), "stack", string(debug.Stack()))
	refuse(http.StatusInternalServerError, "internal error; the service's log has more").send(c)
}

func safeHeaders(c *gin.Context) {
	c.Header("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'")
	c.Header("X-Content-Type-Options", "nosniff")
	c.Header("Cache-Control", "no-store")
}

func (s *service) ready(c *gin.Context) {
	if err := s.store.Ping(c.Request.Context()); err != nil {
		s.log.Error("the database cannot be read", "error", err)
		refuse(http.StatusServiceUnavailable, "the database cannot be read").send(c)
		return
	}
	c.String(http.StatusOK, "ok\n")
}
