package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/driftlens/driftlens/internal/check"
	"github.com/driftlens/driftlens/internal/source"
)

// inputFlags say what to read. Every command that renders has them.
type inputFlags struct {
	options  check.Options
	chart    check.Chart
	live     liveFlags
	mirrors  []string
	argoCM   string
	clusters string
	limits   renderLimits
}

// chartFlagNames are the flags that go with --chart.
func chartFlagNames() []string {
	return []string{"repo", "version", "values", "set", "set-string", "release", "namespace", "sync-option"}
}

// renderLimits are the flags that limit one render.
type renderLimits struct {
	time time.Duration
	mib  int64
}

func (l *renderLimits) register(cmd *cobra.Command) {
	cmd.Flags().DurationVar(&l.time, "render-timeout", check.DefaultRenderTime, "the `DURATION` that one render may take")
	cmd.Flags().Int64Var(&l.mib, "render-memory", check.DefaultRenderMemory>>20, "the memory that a render may take, in `MIB`")
}

func (l *renderLimits) validate() error {
	if l.time <= 0 || l.time > 24*time.Hour || l.mib < 128 || l.mib > 1<<20 {
		return errors.New("--render-timeout must be positive and at most 24h, and --render-memory from 128 to 1048576")
	}
	return nil
}

func (f *inputFlags) register(cmd *cobra.Command, defaultLive string) {
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringArrayVar(&f.options.Apps, "app", nil, "only the app with this `NAME` (repeatable)")
	flags.StringVar(&f.options.Ref, "ref", "", "read the Git `REF` in place of the work tree")
	f.live.register(cmd, defaultLive)
	flags.StringVar(&f.argoCM, "argocd-cm", "", "Argo CD's settings, from this `FILE` in place of the cluster")
	flags.StringVar(&f.clusters, "clusters", "", "the clusters that ApplicationSets select from: a YAML `FILE` that lists name, server, labels and annotations")
	flags.StringVar(&f.options.ArgoVersion, "argocd-version", "", "Argo CD's `VERSION`, where live state does not give it")
	flags.StringVar(&f.options.KubeVersion, "kube-version", "", "the Kubernetes `VERSION` that charts see (default: the cluster's, else 1.34)")
	flags.StringSliceVar(&f.options.APIVersions, "api-versions", nil, "further `APIS` that charts see, such as monitoring.coreos.com/v1")
	flags.BoolVar(&f.options.SkipSchemas, "skip-schema-validation", false, "do not check values against a chart's values.schema.json")
	flags.StringArrayVar(&f.mirrors, "mirror", nil, "read URLs that start with FROM at TO, as `FROM=TO` (repeatable)")
	f.limits.register(cmd)

	flags.StringVar(&f.chart.Name, "chart", "", "a `CHART` by itself: a folder, an archive, an oci:// reference, or a name in --repo")
	flags.StringVar(&f.chart.Repo, "repo", "", "the chart's repository `URL`")
	flags.StringVar(&f.chart.Version, "version", "", "the chart's `VERSION`, or a range")
	flags.StringSliceVarP(&f.chart.Values, "values", "f", nil, "a values `FILE` for the chart (repeatable)")
	flags.StringArrayVar(&f.chart.Set, "set", nil, "a value for the chart, as `KEY=VALUE` (repeatable)")
	flags.StringArrayVar(&f.chart.SetString, "set-string", nil, "a string value for the chart, as `KEY=VALUE` (repeatable)")
	flags.StringVar(&f.chart.Release, "release", "", "the chart's release `NAME` (default: from the last part of CHART)")
	flags.StringVarP(&f.chart.Namespace, "namespace", "n", "", "the chart's `NAMESPACE` (default \"default\")")
	flags.StringArrayVar(&f.chart.SyncOptions, "sync-option", nil, "an Argo CD sync `OPTION` for the chart, such as ServerSideApply=true (repeatable)")
}

// with turns the flags into options, and runs work with a checker for them.
func (f *inputFlags) with(cmd *cobra.Command, args []string, work func(*check.Checker, check.Options) error) error {
	if err := f.limits.validate(); err != nil {
		return err
	}
	checker := check.New(f.limits.time, f.limits.mib<<20)
	defer checker.Close()
	options, err := f.resolve(cmd, args)
	if err != nil {
		return err
	}
	return work(checker, options)
}

func (f *inputFlags) resolve(cmd *cobra.Command, args []string) (options check.Options, err error) {
	options = f.options
	options.Location = cmp.Or(strings.Join(args, ""), ".")
	if f.chart.Name != "" {
		if options.Chart = &f.chart; len(args) > 0 || options.Base != "" || options.Ref != "" || len(options.Apps) > 0 {
			return options, errors.New("--chart stands for a whole repository, so it does not go with PATH, --base, --ref or --app")
		}
	}
	if err := needs(cmd, "--chart", options.Chart != nil, chartFlagNames()...); err != nil {
		return options, err
	}
	for _, text := range f.mirrors {
		mirror, err := source.ParseMirror(text)
		if err != nil {
			return options, err
		}
		options.Sources.Mirrors = append(options.Sources.Mirrors, mirror)
	}
	if options.ArgoCMName = f.argoCM; f.argoCM != "" {
		if options.ArgoCM, err = check.ReadFile(f.argoCM); err != nil {
			return options, fmt.Errorf("--argocd-cm: %w", err)
		}
	}
	if f.clusters != "" {
		if options.Clusters, err = check.ReadClusters(f.clusters); err != nil {
			return options, fmt.Errorf("--clusters: %w", err)
		}
	}
	options.Live, err = f.live.open()
	return options, err
}

// needs refuses any of the named flags unless the one that they go with was given.
func needs(cmd *cobra.Command, leader string, given bool, names ...string) error {
	if i := slices.IndexFunc(names, cmd.Flags().Changed); i >= 0 && !given {
		return fmt.Errorf("--%s goes with %s", names[i], leader)
	}
	return nil
}
