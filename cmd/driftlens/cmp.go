package main

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/driftlens/driftlens/internal/app"
	"github.com/driftlens/driftlens/internal/check"
	"github.com/driftlens/driftlens/internal/object"
)

func newCMPCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cmp",
		Short: "Run as an Argo CD config management plugin",
		Example: `  # What Argo CD's sidecar runs
  driftlens cmp generate
  driftlens cmp parameters`,
		Args: cobra.NoArgs,
		// Help with exit 0 would reach Argo CD as an app's manifests.
		RunE: func(*cobra.Command, []string) error { return errors.New("cmp needs a command: generate or parameters") },
	}
	cmd.AddCommand(&cobra.Command{
		Use:   "generate",
		Short: "Print the manifests of the current folder, by the variables that Argo CD sets",
		Example: `  # In a chart's folder, as Argo CD would run it
  ARGOCD_APP_NAME=web ARGOCD_APP_NAMESPACE=shop driftlens cmp generate`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return generateManifests(cmd) },
	}, &cobra.Command{
		Use:   "parameters",
		Short: "Print the plugin's parameters, for Argo CD's form",
		Example: `  # As JSON
  driftlens cmp parameters`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return json.NewEncoder(cmd.OutOrStdout()).Encode(new(app.PluginSettings).Parameters())
		},
	})
	return cmd
}

// generateManifests prints nothing until all has gone well.
func generateManifests(cmd *cobra.Command) error {
	plugin, settings, err := readPlugin()
	if err != nil {
		return err
	}
	checker := check.New(0, 0)
	defer checker.Close()
	objects, findings, err := checker.Generate(cmd.Context(), plugin)
	if err != nil {
		return err
	}
	if err := blockSync(findings, settings.FailOn); err != nil {
		return err
	}
	if settings.Report == "true" {
		objects = withReport(objects, findings, settings.ReportName(plugin.Instance), plugin.Namespace)
	}
	var stream strings.Builder
	for _, o := range objects {
		stream.WriteString("---\n" + object.YAML(o))
	}
	_, err = io.WriteString(cmd.OutOrStdout(), stream.String())
	return err
}

// readPlugin reads all that Argo CD tells the plugin.
func readPlugin() (p check.Plugin, settings app.PluginSettings, err error) {
	p = check.Plugin{
		Instance: os.Getenv("ARGOCD_APP_NAME"), Namespace: os.Getenv("ARGOCD_APP_NAMESPACE"), KubeVersion: os.Getenv("KUBE_VERSION"),
		APIVersions: strings.FieldsFunc(os.Getenv("KUBE_API_VERSIONS"), func(r rune) bool { return r == ',' }),
		Given:       app.Plugin{Name: app.OwnPlugin},
	}
	if p.Instance == "" {
		return p, settings, errors.New("ARGOCD_APP_NAME is not set; Argo CD runs this command, and `driftlens render` is the one for a shell")
	}
	if text := os.Getenv("ARGOCD_APP_PARAMETERS"); text != "" && json.Unmarshal([]byte(text), &p.Given.Parameters) != nil {
		return p, settings, errors.New("ARGOCD_APP_PARAMETERS is not a JSON array of parameters")
	}
	if settings, _, err = p.Given.Settings(); err != nil {
		return p, settings, err
	}
	p.Check = settings.Report == "true" || settings.FailOn == "error" || settings.FailOn == "warning"
	here, err := os.Getwd()
	if err == nil {
		here, err = filepath.EvalSymlinks(here)
	}
	p.Root, p.Dir = repositoryRoot(here, os.Getenv("ARGOCD_APP_SOURCE_PATH"))
	return p, settings, err
}

// repositoryRoot finds the folder above here from which the source's path leads to here. Argo CD can be set to send
// only a subtree, in which just the end of the path is left.
func repositoryRoot(here, sourcePath string) (root, dir string) {
	for dir = path.Clean("/" + sourcePath)[1:]; dir != ""; _, dir, _ = strings.Cut(dir, "/") {
		for root = here; ; root = filepath.Dir(root) {
			if reached, _ := filepath.EvalSymlinks(filepath.Join(root, dir)); reached == here {
				return root, dir
			} else if root == filepath.Dir(root) {
				break
			}
		}
	}
	return here, "."
}
