package check

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/driftlens/driftlens/internal/app"
	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/internal/source"
)

// openChart makes an app of a chart that is named on the command line.
func (r *run) openChart() error {
	c := r.Chart
	r.flags = &rendered.HelmFlags{Set: c.Set, SetString: c.SetString}
	for _, name := range c.Values {
		data, err := ReadFile(name)
		if err != nil {
			return fmt.Errorf("values file %w", err)
		}
		r.flags.Files = append(r.flags.Files, rendered.File{Name: filepath.ToSlash(name), Data: data})
	}
	if len(c.Inline) > 0 {
		r.flags.Files = append(r.flags.Files, rendered.File{Name: inlineName, Data: c.Inline})
	}
	r.checkout = &source.Checkout{}
	from := app.Source{RepoURL: c.Repo, Chart: c.Name, TargetRevision: c.Version, Helm: &app.Helm{}}
	info, err := os.Stat(c.Name)
	switch {
	case c.Repo != "":
	case strings.HasPrefix(c.Name, "oci://"):
		from.RepoURL = c.Name
	case err == nil && info.IsDir():
		from.Chart = ""
		r.checkout.Head, from.Path, err = r.session.Folder(c.Name)
	case err == nil:
		r.flags.Archive, err = ReadFile(c.Name)
	case strings.Count(c.Name, "/") == 1 && !strings.HasPrefix(c.Name, ".") && !strings.HasSuffix(c.Name, ".tgz") && !exists(path.Dir(c.Name)):
		from.RepoURL, from.Chart = "@"+path.Dir(c.Name), path.Base(c.Name)
	default:
		return fmt.Errorf("chart %s is no folder or archive; for a chart in a repository, add --repo", c.Name)
	}
	if err != nil && from.RepoURL == "" {
		return err
	}
	a := app.Application{Name: cmp.Or(c.Release, releaseName(c.Name)), Spec: app.Spec{
		Source: &from, Destination: app.Destination{Namespace: cmp.Or(c.Namespace, "default")},
		SyncPolicy: app.SyncPolicy{SyncOptions: c.SyncOptions},
	}}
	r.head = r.newSide(false)
	r.head.apps = []*node{r.head.node(a)}
	return r.round.enter(r)
}

func exists(name string) bool {
	_, err := os.Stat(name)
	return err == nil
}

var (
	versionSuffix = regexp.MustCompile(`(-v?\d+\.\d+.*)?\.(tgz|tar\.gz)$|[:@].*$`)
	notInRelease  = regexp.MustCompile(`[^a-z0-9]+`)
)

// releaseName names a release after its chart.
func releaseName(chart string) string {
	if absolute, err := filepath.Abs(chart); err == nil && exists(chart) {
		chart = absolute
	}
	name := notInRelease.ReplaceAllString(strings.ToLower(versionSuffix.ReplaceAllString(filepath.Base(chart), "")), "-")
	return cmp.Or(strings.Trim(name[:min(len(name), 53)], "-"), "release")
}

// maxFileBytes bounds a file that is named on the command line.
const maxFileBytes = 100 << 20

// ReadFile reads a file that the user names. Its error starts with the name.
func ReadFile(name string) ([]byte, error) {
	info, err := os.Stat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%s does not exist", name)
	case err != nil:
		return nil, fmt.Errorf("%s: %w", name, errors.Unwrap(err))
	// A pipe that nobody writes to would block for ever; the shell's own, as in <(…), have a writer.
	case !info.Mode().IsRegular() && !strings.HasPrefix(name, "/dev/fd/") && !strings.HasPrefix(name, "/proc/self/fd/") && name != "/dev/stdin":
		return nil, fmt.Errorf("%s is not a regular file", name)
	case info.Size() > maxFileBytes:
		return nil, fmt.Errorf("%s is larger than %d MiB", name, maxFileBytes>>20)
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if len(data) > maxFileBytes {
		return nil, fmt.Errorf("%s is larger than %d MiB", name, maxFileBytes>>20)
	}
	return data, err
}
