package main

import (
	"cmp"
	"fmt"
	"io"
	"runtime"
	"runtime/debug"
	"slices"

	"github.com/spf13/cobra"
)

// version is set only by the linker: -X main.version=VERSION.
var version string

// versions are those of the program, and of the libraries that decide what it renders and predicts.
type versions struct {
	program, helm, kustomize, kubernetes string
}

func ownVersions() versions {
	info, _ := debug.ReadBuildInfo()
	return readVersions(version, cmp.Or(info, &debug.BuildInfo{}))
}

func readVersions(linked string, info *debug.BuildInfo) versions {
	library := func(path string) string {
		i := slices.IndexFunc(info.Deps, func(m *debug.Module) bool { return m.Path == path })
		if i < 0 {
			return "unknown"
		}
		return cmp.Or(info.Deps[i].Replace, info.Deps[i]).Version
	}
	return versions{
		program: cmp.Or(linked, sourceVersion(info), "devel"),
		helm:    library("helm.sh/helm/v3"), kustomize: library("sigs.k8s.io/kustomize/api"), kubernetes: library("k8s.io/kubernetes"),
	}
}

// sourceVersion is the module's version, else the commit, else empty.
func sourceVersion(info *debug.BuildInfo) string {
	if v := info.Main.Version; v != "" && v != "(devel)" {
		return v
	}
	settings := map[string]string{}
	for _, s := range info.Settings {
		settings[s.Key] = s.Value
	}
	commit := fmt.Sprintf("%.12s", settings["vcs.revision"])
	if commit != "" && settings["vcs.modified"] == "true" {
		commit += "+dirty"
	}
	return commit
}

func (v versions) String() string {
	return fmt.Sprintf("driftlens %s\n  Helm           %s\n  Kustomize API  %s\n  Kubernetes     %s\n  Go             %s %s/%s\n",
		v.program, v.helm, v.kustomize, v.kubernetes, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}

func (v versions) logFields() []any {
	return []any{"version", v.program, "helm", v.helm, "kustomize", v.kustomize, "kubernetes", v.kubernetes}
}

func newVersionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version, and those of the built-in Helm, Kustomize and Kubernetes",
		Example: `  # What to quote in a bug report
  driftlens version`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := io.WriteString(cmd.OutOrStdout(), ownVersions().String())
			return err
		},
	}
}
