package server

import (
	"compress/gzip"
	"strconv"
	"strings"

	"github.com/gin-gonic/gin"
)

// compress gzips an answer's body for a client that takes it.
func compress(c *gin.Context) {
	c.Writer.Header().Add("Vary", "Accept-Encoding")
	if !takesGzip(c.GetHeader("Accept-Encoding")) || c.GetHeader("Range") != "" {
		return
	}
	w := &gzipWriter{ResponseWriter: c.Writer}
	c.Writer = w
	defer func() {
		if c.Writer = w.ResponseWriter; w.packer != nil {
			_ = w.packer.Close() // Only a client that has left makes it fail.
		}
	}()
	c.Next()
}

func takesGzip(accepted string) bool {
	for entry := range strings.SplitSeq(strings.ToLower(strings.ReplaceAll(accepted, " ", "")), ",") {
		if name, weight, weighted := strings.Cut(entry, ";q="); name == "gzip" {
			q, _ := strconv.ParseFloat(weight, 64)
			return !weighted || q > 0
		}
	}
	return false
}

// gzipWriter decides at the first write, before which gin sends no header. So an answer without a body stays as it is.
type gzipWriter struct {
	gin.ResponseWriter
	packer *gzip.Writer
}

func (w *gzipWriter) Write(data []byte) (int, error) {
	if header := w.Header(); w.packer == nil {
		if w.Written() || header.Get("Content-Encoding") != "" || header.Get("Content-Type") == "" {
			return w.ResponseWriter.Write(data)
		}
		header.Set("Content-Encoding", "gzip")
		header.Del("Content-Length")
		if tag := header.Get("ETag"); strings.HasPrefix(tag, `"`) {
			header.Set("ETag", "W/"+tag)
		}
		w.packer, _ = gzip.NewWriterLevel(w.ResponseWriter, gzip.BestSpeed) // The level is valid.
	}
	return w.packer.Write(data)
}

func (w *gzipWriter) WriteString(text string) (int, error) { return w.Write([]byte(text)) }
