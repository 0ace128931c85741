// Package appset expands an ApplicationSet into its Applications, as Argo CD's controller does.
package appset

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/driftlens/driftlens/internal/object"
)

const maxApplications = 5000

// Cluster is a cluster that Argo CD has a Secret for.
type Cluster struct {
	Name, Server        string
	Labels, Annotations map[string]string
}

// Inputs is what generators read.
type Inputs struct {
	// Git returns the tree of a repository. The revision is as the generator gives it, and may be empty.
	Git      func(repoURL, revision string) (fs.FS, error)
	Clusters []Cluster
	// ClustersKnown says that Clusters is complete. Without it, a clusters generator adds a note to NotChecked.
	ClustersKnown bool
}

// Result is an expanded set.
type Result struct {
	// Applications are in the order of their generators.
	Applications []object.Object
	// NotChecked names the generators that cannot be expanded offline, each with the reason.
	NotChecked []string
}

// params is one set of template parameters. Its values have the Go types that Argo CD gives them,
// since templates can tell: numbers are float64, and a generator's values are a map[string]string.
type params = map[string]any

type expander struct {
	in     Inputs
	set    object.Object
	engine *engine
	trees  map[[2]string]*tree
	notes  []string
}

// Expand returns a set's Applications. If the error is a repeated or invalid name, the Result
// holds the other Applications, which Argo CD still creates; after any other error it holds none.
func Expand(set object.Object, in Inputs) (Result, error) {
	e := &expander{in: in, trees: map[[2]string]*tree{}}
	applications, err := e.expand(set)
	if err == nil {
		applications, err = withValidNames(applications)
	}
	if err != nil {
		err = fmt.Errorf("ApplicationSet %s: %w", set.Name(), err)
	}
	return Result{Applications: applications, NotChecked: e.notes}, err
}

func (e *expander) expand(set object.Object) (applications []object.Object, err error) {
	var plain map[string]any
	if err := json.Unmarshal([]byte(object.Text(set)), &plain); err != nil {
		return nil, err
	}
	e.set = plain
	if err := checkShape(e.set); err != nil {
		return nil, err
	}
	if e.engine, err = newEngine(e.set.Bool("spec", "goTemplate"), e.set.Strings("spec", "goTemplateOptions")); err != nil {
		return nil, err
	}
	for i, generator := range e.set.Maps("spec", "generators") {
		at := object.Field("spec", "generators").Index(i)
		for _, kind := range kindsOf(generator) {
			if applications, err = e.appendGenerated(applications, generator, kind, at); err != nil {
				return nil, err
			}
		}
		if len(kindsOf(generator)) == 0 {
			e.note(at, "it is of no kind that Argo CD 3.4 knows")
		}
	}
	return applications, nil
}

func checkShape(set object.Object) error {
	switch _, isBool := set.Get("spec", "goTemplate").(bool); {
	case set.List("spec", "generators") == nil:
		return errors.New("spec.generators must be a list")
	case set.Map("spec", "template") == nil:
		return errors.New("spec.template must be a map")
	case !isBool && set.Get("spec", "goTemplate") != nil:
		return errors.New("spec.goTemplate must be true or false")
	}
	return nil
}

func (e *expander) appendGenerated(applications []object.Object, generator object.Object, kind string, at object.Path) ([]object.Object, error) {
	sets, err := e.generate(generator, kind, nil, at)
	if offline, ok := errors.AsType[*offlineError](err); ok {
		e.note(offline.at, offline.reason)
		return applications, nil
	} else if err != nil {
		return nil, err
	}
	if len(applications)+len(sets) > maxApplications {
		return nil, fmt.Errorf("it generates more than %d Applications", maxApplications)
	}
	template := withDefaults(generator.Map(kind, "template"), e.set.Map("spec", "template"))
	for _, p := range sets {
		application, err := e.application(template, p)
		if err != nil {
			return nil, err
		}
		applications = append(applications, application)
	}
	return applications, nil
}

func (e *expander) note(at object.Path, reason string) {
	note := fmt.Sprintf("%s was not fully expanded: %s", at, reason)
	if !slices.Contains(e.notes, note) {
		e.notes = append(e.notes, note)
	}
}

func withValidNames(applications []object.Object) (valid []object.Object, err error) {
	count := map[string]int{}
	for _, application := range applications {
		count[application.Name()]++
	}
	for _, application := range applications {
		switch name := application.Name(); {
		case len(validation.IsDNS1123Subdomain(name)) > 0:
			err = cmp.Or(err, fmt.Errorf("it generates the name %.80q, which Kubernetes refuses", name))
		case count[name] > 1:
			err = cmp.Or(err, fmt.Errorf("it generates %d Applications with the duplicate name %s", count[name], name))
		default:
			valid = append(valid, application)
		}
	}
	return valid, err
}
