package server

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/gin-gonic/gin"
	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxBodyBytes  = 64 << 10
	maxFieldBytes = 2048
)

// readBody decodes a JSON object of strings.
func readBody(c *gin.Context, limit int64, into any) *problem {
	// Windows' tools start a file with a byte order mark.
	decoder := json.NewDecoder(transform.NewReader(http.MaxBytesReader(c.Writer, c.Request.Body, limit), textunicode.BOMOverride(transform.Nop)))
	decoder.DisallowUnknownFields() // A misspelt "base" would silently check something else.
	err := decoder.Decode(into)
	if err == nil {
		if _, end := decoder.Token(); !errors.Is(end, io.EOF) {
			err = cmp.Or(end, errors.New("more follows the object"))
		}
	}
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return refuse(http.StatusRequestEntityTooLarge, "the body is over %d KiB", limit>>10)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		return refuse(http.StatusBadRequest, "%q must be a string", wrong.Field)
	} else if ok || errors.Is(err, io.EOF) {
		return refuse(http.StatusBadRequest, "the body must be a JSON object")
	} else if err != nil {
		return refuse(http.StatusBadRequest, "the body is not a valid request: %s", clip(strings.TrimPrefix(err.Error(), "json: "), 200))
	}
	return nil
}

// plainText refuses what PostgreSQL cannot store or index, which would otherwise look like a fault of the database.
func plainText(fields ...string) *problem {
	for _, text := range fields {
		if len(text) > maxFieldBytes {
			return refuse(http.StatusBadRequest, "a field is over %d bytes", maxFieldBytes)
		}
		if !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
			return refuse(http.StatusBadRequest, "a field holds a control character or is not UTF-8")
		}
	}
	return nil
}
