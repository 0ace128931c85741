package helm

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"

	"github.com/driftlens/driftlens/internal/object"
)

const (
	// maxOutputBytes bounds what a chart's templates print.
	maxOutputBytes = 24 << 20
	maxChartFiles  = 20_000
	// maxArchiveDepth is how deep archives of subcharts may lie in each other.
	maxArchiveDepth = 10
	// Helm makes a list as long as the index that is set in it.
	maxIndexes   = 30
	maxListItems = 10_000
)

// parsedByHelm lists the files that Helm's loader reads as YAML.
var parsedByHelm = []string{"values.yaml", "Chart.yaml", "Chart.lock", "requirements.yaml", "requirements.lock"}

// chartSize adds up a chart and the archives in it before Helm unpacks them, as Helm's limit is on each by itself.
type chartSize struct {
	files int
	bytes int64
}

// checkFiles refuses a chart's folder that would cost too much to load.
func checkFiles(dir string, files []*loader.BufferedFile) error {
	var size chartSize
	for _, file := range files {
		if err := size.file(file.Name, int64(len(file.Data)), bytes.NewReader(file.Data), 0); err != nil {
			return fmt.Errorf("%s/%w", dir, err)
		}
	}
	return nil
}

// checkArchive refuses a packed chart that would cost too much to load.
func checkArchive(data []byte) error { return new(chartSize).archive(bytes.NewReader(data), 0) }

// file starts its error with the name.
func (s *chartSize) file(name string, size int64, content io.Reader, depth int) (err error) {
	s.files, s.bytes = s.files+1, s.bytes+min(size, maxChartBytes+1)
	switch base := path.Base(name); {
	case s.bytes > maxChartBytes:
		err = fmt.Errorf("the chart and its subcharts unpack to more than the limit of %d MiB", maxChartBytes>>20)
	case s.files > maxChartFiles:
		err = fmt.Errorf("the chart and its subcharts have more than the limit of %d files", maxChartFiles)
	case size > loader.MaxDecompressedFileSize:
		err = fmt.Errorf("it is larger than Helm's limit of %d MiB for a chart's file", loader.MaxDecompressedFileSize>>20)
	case path.Ext(base) == ".tgz" && path.Base(path.Dir(name)) == "charts":
		err = s.archive(content, depth+1)
	case slices.Contains(parsedByHelm, base):
		text, _ := io.ReadAll(content)
		err = object.CheckAliases(text)
	}
	if err != nil {
		return object.InFile(name, err)
	}
	return nil
}

// archive leaves a damaged archive for Helm to refuse.
func (s *chartSize) archive(packed io.Reader, depth int) error {
	if depth > maxArchiveDepth {
		return fmt.Errorf("archives nest deeper than the limit of %d", maxArchiveDepth)
	}
	if unzipped, damaged := gzip.NewReader(packed); damaged == nil {
		entries := tar.NewReader(unzipped)
		for header, end := entries.Next(); end == nil; header, end = entries.Next() {
			if err := s.file(path.Clean(strings.ReplaceAll(header.Name, `\`, "/")), header.Size, entries, depth); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkText refuses a layer that would cost too much to parse.
func (l *Layer) checkText() error {
	if l.Assign != "" {
		if !indexesFit(l.Assign) {
			name, _, _ := strings.Cut(l.Assign, "=")
			return fmt.Errorf("%sparameter %.40q passes the limit of %d list indexes in a name, or of %d for their sum", place(l.at(nil, 0)), name, maxIndexes, maxListItems)
		}
		return nil
	}
	if len(l.Text) > maxValuesBytes {
		return fmt.Errorf("%s is larger than the limit of %d MiB for a values file", l.File, maxValuesBytes>>20)
	}
	err := object.CheckAliases(l.Text)
	if syntax, ok := errors.AsType[*object.SyntaxError](err); ok {
		if l.Host != nil {
			syntax.Line = l.Host.Entry.Line()
		}
		return object.InFile(l.File, syntax)
	}
	return err
}

var (
	escaped   = regexp.MustCompile(`(?s)\\.`)
	listIndex = regexp.MustCompile(`\[\+?(\d+)\]`)
)

// indexesFit looks at the names of an assignment in --set syntax, and not at its values.
func indexesFit(assignment string) bool {
	if !strings.Contains(assignment, "[") {
		return true
	}
	items := 0
	for part := range strings.SplitSeq(escaped.ReplaceAllString(assignment, "_"), ",") {
		name, _, assigns := strings.Cut(part, "=")
		if !assigns {
			continue
		}
		indexes := listIndex.FindAllStringSubmatch(name, maxIndexes+1)
		for _, index := range indexes {
			n, _ := strconv.Atoi(index[1])
			items += min(n, maxListItems+1)
		}
		if len(indexes) > maxIndexes || items > maxListItems {
			return false
		}
	}
	return true
}

// checkNesting refuses values that a template could not print in proportion to their size.
func (r *Release) checkNesting() (err error) {
	var extent object.Extent
	for _, layer := range r.layers {
		if err := extent.Add(layer.values); err != nil {
			return object.InFile(cmp.Or(layer.File, "the values"), err)
		}
	}
	eachChart(r.chart.helm, func(c *chart.Chart) {
		if deep := extent.Add(c.Values); deep != nil {
			err = object.InFile(r.chart.fileCause(c, "values.yaml").File, deep)
		}
	})
	return err
}
