package main

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/driftlens/driftlens/internal/testenv"
)

func TestProgressOnATerminal(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"check", "fix"} {
		t.Run(command, func(t *testing.T) {
			// The work lasts until its values file is released.
			asked, released := make(chan struct{}), make(chan struct{})
			ask, release := sync.OnceFunc(func() { close(asked) }), sync.OnceFunc(func() { close(released) })
			values := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				ask()
				<-released
				fmt.Fprint(w, soundValues)
			}))
			defer values.Close()
			defer release()
			files := webApp("web", "")
			files["apps/web.yaml"] = strings.Replace(files["apps/web.yaml"], "/values/web.yaml", `"`+values.URL+`/web.yaml"`, 1)
			dir := testenv.NewRepo(t, files).Dir

			// The piped run starts first and ends with the other, so it too lasts long enough to show progress.
			piped := make(chan string, 1)
			cmd := newProgram(t, dir).command(command)
			go func() {
				text, _ := cmd.CombinedOutput()
				ask()
				piped <- string(text)
			}()
			<-asked

			screen, terminal := openTerminal(t)
			shown := newProgram(t, dir, "NO_COLOR=1").command(command)
			shown.Stdout, shown.Stderr = terminal, terminal
			err := shown.Start()
			if terminal.Close(); err != nil {
				t.Fatal(err)
			}
			reader := bufio.NewReader(screen)
			first, _ := reader.ReadString('.')
			release()
			rest, _ := io.ReadAll(reader) // A terminal ends with EIO, not EOF.
			text, plain := strings.ReplaceAll(first+string(rest), "\r\n", "\n"), <-piped
			erased := regexp.QuoteMeta(eraseLine)
			want := regexp.MustCompile(`^(` + erased + `[a-z][\w :]*\.\.\. )+` + erased + regexp.QuoteMeta(plain) + `$`)
			if err := shown.Wait(); err != nil || !want.MatchString(text) || strings.ContainsAny(plain, "\r\x1b") {
				t.Errorf("want progress, erased, before the piped output %q; got %q (%v)", plain, text, err)
			}
		})
	}
}
