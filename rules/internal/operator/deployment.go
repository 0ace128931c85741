// Package operator holds what the rules of several operators have in common.
package operator

import (
	"fmt"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/plan"
	"github.com/driftlens/driftlens/rules"
)

// Deployment is a Deployment of an operator. The zero value stands for one that was not found.
type Deployment struct {
	Key object.Key
	// Release renders it, and is nil where it is only live. From says the same in words.
	Release *plan.Release
	From    string
	// Image is that of the container at Container. Version is nil where its tag is none.
	Image     string
	Container object.Path
	Version   *semver.Version
	// Watches lists its namespaces; nil means all.
	Watches []string
	// WatchField is the variable that decides that, where the Reader tells.
	WatchField object.Path
	// OldImage is the image before the sync, or "" for a new operator.
	OldImage string
}

// read recognises an operator by its image's name, or, for a renamed image, by its command or OPERATOR_NAME.
func read(deployment object.Object, operatorName string) (Deployment, bool) {
	for i, container := range deployment.Maps("spec", "template", "spec", "containers") {
		d := Deployment{Key: deployment.Key(), Image: container.Str("image"),
			Container: object.Field("spec", "template", "spec", "containers").Named(i, container.Str("name"))}
		name, tag := SplitImage(d.Image)
		is := name == operatorName || slices.Contains(container.Strings("command"), operatorName)
		for _, variable := range container.Maps("env") {
			switch value := variable.Str("value"); {
			case variable.Str("name") == "OPERATOR_NAME":
				is = is || value == operatorName
			case variable.Str("name") != "WATCH_NAMESPACE":
			case variable.Str("valueFrom", "fieldRef", "fieldPath") == "metadata.namespace":
				d.Watches = []string{deployment.Namespace()}
			case value != "":
				d.Watches = strings.Split(strings.ReplaceAll(value, " ", ""), ",")
			}
		}
		if d.Version = TagVersion(tag); is {
			return d, true
		}
	}
	return Deployment{}, false
}

// Reader recognises one operator's Deployment. It is also given nil.
type Reader func(deployment object.Object) (Deployment, bool)

// Deployments is Find for an operator that goes by the name of its image.
func Deployments(p *rules.Pass, name string) []Deployment {
	return Find(p, name, func(deployment object.Object) (Deployment, bool) { return read(deployment, name) })
}

// Find lists the operators that there are once the repository is synced: those in Git first, and then the live ones.
// The list is made once for all apps, under the name.
func Find(p *rules.Pass, name string, read Reader) []Deployment {
	return slices.Clone(plan.Shared(p.World, "Deployments of "+name, func() []Deployment { return find(p, read) }))
}

func find(p *rules.Pass, read Reader) []Deployment {
	var out []Deployment
	for _, placed := range p.World.Kind("apps", "Deployment") {
		if placed.Head == nil {
			continue
		}
		if d, ok := read(placed.Head.Object); ok {
			d.Release, d.From = placed.Release, fmt.Sprintf("the image of %s in app %s", placed.Key, placed.Release.Name)
			before := p.Live.Get(placed.Key)
			if !p.Live.Covers(placed.Key) && placed.Base != nil {
				before = placed.Base.Object
			}
			old, _ := read(before)
			d.OldImage = old.Image
			out = append(out, d)
		}
	}
	for _, deployment := range p.Live.List(object.GroupKind{Group: "apps", Kind: "Deployment"}, "") {
		if d, ok := read(deployment); ok && len(p.World.Get(d.Key)) == 0 {
			d.From, d.OldImage = "the image of the live "+d.Key.String(), d.Image
			out = append(out, d)
		}
	}
	return out
}

// Watching returns the first operator of that name that watches the namespace.
func Watching(p *rules.Pass, name, namespace string) Deployment {
	return FirstWatching(Deployments(p, name), namespace)
}

// FirstWatching returns the first of the operators that watches the namespace.
func FirstWatching(all []Deployment, namespace string) Deployment {
	for _, d := range all {
		if len(d.Watches) == 0 || slices.Contains(d.Watches, namespace) {
			return d
		}
	}
	return Deployment{}
}

// SplitImage returns the last part of an image's name, and its tag.
func SplitImage(image string) (name, tag string) {
	image, _, _ = strings.Cut(image, "@")
	name, tag, _ = strings.Cut(image[strings.LastIndex(image, "/")+1:], ":")
	return name, tag
}

// TagVersion returns the release that a tag starts with, or nil.
func TagVersion(tag string) *semver.Version {
	release, _, _ := strings.Cut(tag, "-")
	if !strings.Contains(release, ".") {
		return nil
	}
	return ParseVersion(release)
}

// ParseVersion returns nil for text that is no version.
func ParseVersion(text string) *semver.Version {
	version, err := semver.NewVersion(text)
	if err != nil {
		return nil
	}
	return version
}

// Within reports whether a version is known and meets a constraint; every version meets the empty one.
func Within(version *semver.Version, constraint string) bool {
	if constraint == "" {
		return true
	}
	c, err := semver.NewConstraint(constraint)
	return err == nil && version != nil && c.Check(version)
}
