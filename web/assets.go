package web

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"net/http"
	"path"
	"strings"
	"time"
)

// Assets serves the pages' styles, scripts and icon under /assets/.
func Assets() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := strings.TrimPrefix(r.URL.Path, "/")
		data, err := files.ReadFile(name)
		if name == "assets/style.css" {
			data, err = joined("assets/css/*.css"), nil
		}
		kind := map[string]string{".css": "text/css; charset=utf-8", ".js": "text/javascript; charset=utf-8", ".svg": "image/svg+xml"}[path.Ext(name)]
		if err != nil || kind == "" {
			http.NotFound(w, r)
			return
		}
		// A browser asks each time, so that it never mixes the modules of two versions.
		w.Header().Set("Cache-Control", "no-cache")
		w.Header().Set("ETag", fmt.Sprintf(`"%.12x"`, sha256.Sum256(data)))
		w.Header().Set("Content-Type", kind)
		http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(data))
	})
}

// joined returns the embedded files that match, one after the other.
func joined(pattern string) (out []byte) {
	names, _ := fs.Glob(files, pattern)
	for _, name := range names {
		data, _ := files.ReadFile(name)
		out = append(out, data...)
	}
	return bytes.ReplaceAll(out, []byte("\r\n"), []byte("\n"))
}
