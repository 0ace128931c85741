package operator

import (
	"fmt"
	"slices"
	"strings"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/plan"
	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/report"
	"github.com/driftlens/driftlens/rules"
)

// AsksService reports whether a Percona operator takes the images of a resource from its version service.
func AsksService(o object.Object) bool {
	return !slices.Contains([]string{"", "disabled", "never"}, strings.ToLower(o.Str("spec", "upgradeOptions", "apply")))
}

// AutoUpgrade describes how a Percona operator saves the images of its version service in its resource.
type AutoUpgrade struct {
	// Manager is the operator's name in managedFields.
	Manager string
	Images  []object.Path
	// Evidence says which versions do this, and Link where.
	Evidence, Link string
}

// Check reports the fight and the restarts, unless spec.upgradeOptions.apply turns upgrades off.
func (u AutoUpgrade) Check(p *rules.Pass, r *plan.Resource) {
	if !AsksService(Stored(r)) {
		return
	}
	images := slices.DeleteFunc(slices.Clone(u.Images), func(field object.Path) bool { return r.Now().At(field) == nil })
	if len(images) == 0 || r.Outcome.Stored == nil {
		return
	}
	fought := slices.DeleteFunc(slices.Clone(images), func(field object.Path) bool { return !p.Fights(r, field, "another:tag", u.Manager) })
	f := rules.Finding{Severity: report.Warning, Resource: r.Key, Field: object.Field("spec", "upgradeOptions", "apply"), Explains: images,
		Evidence: []string{u.Evidence}, Links: []string{u.Link},
		Advice: []string{"Set upgradeOptions.apply to disabled, and keep the images in Git.", "Or ignore the image fields, with RespectIgnoreDifferences=true."}}
	f.Fixes = func(causes []rendered.Cause) []rules.Fix {
		if len(causes) != 1 || r.Live != nil {
			// On a running database, going back to Git's tags may be a downgrade.
			return []rules.Fix{p.IgnoreFix(r.Key, images...)}
		}
		return []rules.Fix{{Summary: "Turn automatic upgrades off", Edits: []rendered.Edit{{Op: rendered.Set, At: causes[0], Value: "disabled"}}}}
	}
	for _, field := range images {
		if writer, ok := r.Writer(field); ok && writer.Name == u.Manager && !object.Equal(r.Live.At(field), r.Now().At(field)) {
			f.Severity = report.Error
			f.Evidence = append(f.Evidence, fmt.Sprintf("%s is %s in the cluster, and %s in Git", field, p.ShowLive(r, field, r.Live.At(field)), p.Show(r.Key, field, r.Now().At(field))))
		}
	}
	if len(fought) > 0 {
		f.Effect, f.Message = report.NeverSyncs, fmt.Sprintf("the operator writes its own tags into %s, so %s goes OutOfSync again and again", rules.List(fought), r.Key.Name)
		p.Report(f)
	}
	if len(fought) > 0 || !p.SyncOption(r.Target, "RespectIgnoreDifferences=true") {
		f.Effect, f.Message = report.RestartLoop, "each sync puts Git's image tags back and the operator then upgrades again; both restart the database"
		p.Report(f)
	}
}
