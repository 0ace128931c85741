package server

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/gin-gonic/gin"
	"golang.org/x/text/encoding/unicode"
)

func TestABodyMayHaveAByteOrderMark(t *testing.T) {
	const body = `{"values": "name: café\r\n"}` + "\r\n"
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(body)
	if err != nil {
		t.Fatal(err)
	}
	for _, saved := range []string{body, "\ufeff" + body, wide} {
		c, _ := gin.CreateTestContext(httptest.NewRecorder())
		c.Request = httptest.NewRequest(http.MethodPost, chartChecksPath, strings.NewReader(saved))
		var got chartRequest
		if refusal := readBody(c, maxBodyBytes, &got); refusal != nil || got.Values != "name: café\r\n" {
			t.Errorf("%q gives %+v, %+v", saved, got, refusal)
		}
	}
}
