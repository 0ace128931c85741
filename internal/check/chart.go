package check

import (
	"cmp"
	"fmt"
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
