package source

import (
	"bytes"
	"context"
	"errors"
	"fmt"
)

// A few Git objects that name each other can stand for any number of files.
const (
	maxListed    = 500_000
	maxGitOutput = 128 << 20
)

var errTooManyFiles = fmt.Errorf("it has more than the limit of %d files and folders, or %d MiB of their names and refs", maxListed, maxGitOutput>>20)

// gitOutput keeps what git prints, and stops git where that passes the limits.
type gitOutput struct {
	text    bytes.Buffer
	records int
	stop    context.CancelFunc
	err     error
}

func (o *gitOutput) Write(data []byte) (int, error) {
	if o.records += bytes.Count(data, []byte{0}); o.records > maxListed || o.text.Len()+len(data) > maxGitOutput {
		o.err = errTooManyFiles
		o.stop()
		return 0, o.err
	}
	return o.text.Write(data)
}

// inTime gives the download of a file that a render waits for no longer than the render has.
func (s *Session) inTime(ctx context.Context, a address, download func(context.Context) ([]byte, error)) ([]byte, error) {
	if s.options.URLTime == 0 {
		return download(ctx)
	}
	limited, cancel := context.WithTimeout(ctx, s.options.URLTime)
	defer cancel()
	data, err := download(limited)
	if err != nil && ctx.Err() == nil && errors.Is(limited.Err(), context.DeadlineExceeded) {
		return nil, fmt.Errorf("%s did not answer within %s, the limit of --render-timeout", a, s.options.URLTime)
	}
	return data, err
}
