package main

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/driftlens/driftlens/internal/app"
	"github.com/driftlens/driftlens/internal/check"
	"github.com/driftlens/driftlens/internal/live"
	"github.com/driftlens/driftlens/internal/live/argocd"
	"github.com/driftlens/driftlens/internal/live/cluster"
	"github.com/driftlens/driftlens/internal/live/snapshot"
	"github.com/driftlens/driftlens/internal/object"
)

// liveFlags say where live state comes from.
type liveFlags struct {
	source, kubeconfig, context string
	argoServer                  string
	argo                        argocd.Options
}

func (f *liveFlags) register(cmd *cobra.Command, source string) {
	flags := cmd.Flags()
	flags.StringVar(&f.source, "live", source, "live state's `SOURCE`: none, cluster, argocd, or a snapshot file or folder")
	flags.StringVar(&f.kubeconfig, "kubeconfig", "", "the kubeconfig `FILE` for --live cluster")
	flags.StringVar(&f.context, "context", "", "the kubeconfig context `NAME` that stands for the destination in-cluster")
	flags.StringVar(&f.argoServer, "argocd-server", "", "the `URL` for --live argocd (default $ARGOCD_SERVER); the token is $ARGOCD_AUTH_TOKEN")
	flags.StringVar(&f.argo.CAFile, "argocd-ca", "", "a `FILE` of certificates to trust for Argo CD")
	flags.BoolVar(&f.argo.Insecure, "argocd-insecure", false, "do not verify Argo CD's certificate")
}

func (f *liveFlags) open() (*check.Live, error) {
	if f.source != "cluster" && (f.kubeconfig != "" || f.context != "") {
		return nil, errors.New("--kubeconfig and --context go with --live cluster")
	}
	if f.source != "argocd" && (f.argoServer != "" || f.argo.CAFile != "" || f.argo.Insecure) {
		return nil, errors.New("--argocd-server, --argocd-ca and --argocd-insecure go with --live argocd")
	}
	switch f.source {
	case "none", "":
		return nil, nil
	case "cluster":
		return &check.Live{Kind: "cluster", For: f.cluster}, nil
	case "argocd":
		reader, err := argocd.Open(cmp.Or(f.argoServer, os.Getenv("ARGOCD_SERVER")), os.Getenv("ARGOCD_AUTH_TOKEN"), f.argo)
		return &check.Live{Kind: "argocd", For: func(app.Destination) (live.Reader, error) { return reader, nil }}, err
	}
	reader, err := snapshot.Open(f.source)
	return &check.Live{Kind: "snapshot", For: func(destination app.Destination) (live.Reader, error) {
		if destination.Cluster() != app.InCluster {
			return nil, nil
		}
		return reader, nil
	}}, err
}

// cluster finds a destination among the kubeconfig's contexts, by its name or its server.
func (f *liveFlags) cluster(destination app.Destination) (live.Reader, error) {
	context := f.context
	if wanted := destination.Cluster(); wanted != app.InCluster {
		servers, err := cluster.Contexts(f.kubeconfig)
		if err != nil {
			return nil, err
		}
		if own, err := cluster.Open(f.kubeconfig, f.context); err == nil && strings.TrimRight(own.Server(), "/") == wanted {
			return own, nil
		}
		names := object.SortedKeys(servers)
		i := slices.IndexFunc(names, func(name string) bool { return name == wanted || strings.TrimRight(servers[name], "/") == wanted })
		if i < 0 {
			return nil, nil
		}
		context = names[i]
	}
	reader, err := cluster.Open(f.kubeconfig, context)
	if err != nil {
		return nil, err
	}
	return reader, nil
}
