package kustomize

import (
	"fmt"
	"io"
	"log"
	"os"
	"strings"
	"sync"

	"github.com/spf13/pflag"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/openapi"
)

// flags are the options of `kustomize build` that change its result.
type flags struct {
	helm, plugins, anyFile, managedBy bool
	reorder                           krusty.ReorderOption
	kubeVersion                       string
	apiVersions                       []string
	err                               error
}

func parseFlags(buildOptions *string) flags {
	if buildOptions == nil {
		return flags{helm: true, plugins: true, reorder: krusty.ReorderOptionUnspecified}
	}
	var f flags
	set := pflag.NewFlagSet("", pflag.ContinueOnError)
	set.SetOutput(io.Discard)
	set.ParseErrorsAllowlist.UnknownFlags = true
	set.BoolVar(&f.helm, "enable-helm", false, "")
	set.BoolVar(&f.plugins, "enable-alpha-plugins", false, "")
	set.BoolVar(&f.managedBy, "enable-managedby-label", false, "")
	set.StringVar(&f.kubeVersion, "helm-kube-version", "", "")
	set.StringArrayVar(&f.apiVersions, "helm-api-versions", nil, "")
	reorder := set.String("reorder", string(krusty.ReorderOptionUnspecified), "")
	restrictor := set.String("load-restrictor", types.LoadRestrictionsRootOnly.String(), "")
	err := set.Parse(strings.Fields(*buildOptions))
	f.reorder = krusty.ReorderOption(*reorder)
	f.helm = f.helm || f.plugins
	f.anyFile = *restrictor == types.LoadRestrictionsNone.String()
	if err == nil && !f.anyFile && *restrictor != types.LoadRestrictionsRootOnly.String() && *restrictor != "" {
		err = fmt.Errorf("--load-restrictor must be %s or %s", types.LoadRestrictionsRootOnly, types.LoadRestrictionsNone)
	}
	if err != nil {
		f.err = fmt.Errorf("kustomize.buildOptions: %w", err)
	}
	return f
}

// library guards what Kustomize keeps in globals: its OpenAPI schema, and where its warnings go.
var library sync.Mutex

// exclusively runs code of the Kustomize library in silence, and turns its panics into errors.
func (r *resolver) exclusively(work func() error) (err error) {
	library.Lock()
	defer library.Unlock()
	stderr, logs := os.Stderr, log.Writer()
	os.Stderr = nil // Writing to a nil file fails and does no more.
	log.SetOutput(io.Discard)
	// Parsing the built-in schema costs more than most builds, so it stays unless a build brings its own.
	if r.ownSchema {
		openapi.ResetOpenAPI()
		defer openapi.ResetOpenAPI()
	}
	defer func() {
		os.Stderr = stderr
		log.SetOutput(logs)
		if cause := recover(); cause != nil {
			err = fmt.Errorf("kustomize crashed: %v", cause)
		}
	}()
	return work()
}

// run builds a folder that has been resolved. Helm and plugins stay disabled.
func (r *resolver) run(dir string, reorder krusty.ReorderOption) (resources resmap.ResMap, err error) {
	options := krusty.MakeDefaultOptions()
	options.Reorder = reorder
	// The resolver has applied the restriction to every file, and can say which entry broke it.
	options.LoadRestrictions = types.LoadRestrictionsNone
	err = r.exclusively(func() error {
		resources, err = krusty.MakeKustomizer(options).Run(r.tree, dir)
		return err
	})
	return resources, err
}
