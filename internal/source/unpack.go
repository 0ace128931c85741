package source

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"
)

const (
	maxUnpackedSize  = 128 << 20
	maxUnpackedFiles = 50_000
	maxPathLength    = 1024
)

// unpack reads a tar archive, compressed or not, into memory. As in Argo CD, a chart loses its top folder.
func unpack(data []byte, isChart bool) (*node, error) {
	stream := &io.LimitedReader{R: bytes.NewReader(data), N: maxUnpackedSize}
	if isGzip(data) {
		var err error
		if stream.R, err = gzip.NewReader(stream.R); err != nil {
			return nil, err
		}
	}
	files, err := readTar(tar.NewReader(stream), isChart)
	if stream.N == 0 {
		err = errUnpackedSize
	}
	if err != nil {
		return nil, err
	}
	return assemble(files), nil
}

var errUnpackedSize = errors.New("the archive unpacks to more than 128 MiB or 50,000 files")

func readTar(archive *tar.Reader, dropTop bool) (map[string]*node, error) {
	files := map[string]*node{}
	// Sparse files are larger than the stream that holds them, so sizes are added up too.
	for total := int64(0); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return files, nil
		}
		if err != nil {
			return nil, err
		}
		if total += min(header.Size, maxUnpackedSize+1); total > maxUnpackedSize || len(files) >= maxUnpackedFiles {
			return nil, errUnpackedSize
		}
		name := path.Clean(header.Name)
		if !fs.ValidPath(name) || len(name) > maxPathLength {
			return nil, fmt.Errorf("the archive holds the invalid path %q", oneLine(header.Name))
		}
		if dropTop {
			_, name, _ = strings.Cut(name, "/")
		}
		switch header.Typeflag {
		case tar.TypeReg:
			data, err := readLimited(archive)
			if err != nil {
				return nil, pathError("read", name, err)
			}
			files[name] = inMemory(0, data)
		case tar.TypeSymlink:
			files[name] = inMemory(fs.ModeSymlink, []byte(header.Linkname))
		}
	}
}

func inMemory(mode fs.FileMode, data []byte) *node {
	return &node{
		mode: mode,
		read: func() ([]byte, error) { return bytes.Clone(data), nil },
		size: func() int64 { return int64(len(data)) },
	}
}
