package server

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"

	"github.com/driftlens/driftlens/internal/app"
	"github.com/driftlens/driftlens/internal/app/appset"
	"github.com/driftlens/driftlens/internal/check"
	"github.com/driftlens/driftlens/internal/live"
	"github.com/driftlens/driftlens/internal/live/argocd"
	"github.com/driftlens/driftlens/internal/live/cluster"
	"github.com/driftlens/driftlens/internal/live/snapshot"
	"github.com/driftlens/driftlens/internal/source"
	"github.com/driftlens/driftlens/internal/store"
)

// target is a cluster from the configuration.
type target struct {
	appset.Cluster
	// repos is nil where every allowed repository may see it.
	repos *source.AllowList
	kind  string
	open  func() (live.Reader, error)
}

type clusters []*target

func (list *clusters) add(c *config, entry clusterConfig) error {
	t := &target{Cluster: appset.Cluster{Name: entry.Name, Server: strings.TrimRight(entry.Server, "/"), Labels: entry.Labels}}
	switch {
	case t.Name == "":
		return errors.New("name is needed")
	case list.named(t.Name) != nil:
		return fmt.Errorf("two clusters are named %q", t.Name)
	case t.Server != "" && slices.ContainsFunc(*list, func(other *target) bool { return other.Server == t.Server }):
		return fmt.Errorf("two clusters have the server %s", source.Redact(t.Server))
	}
	if !entry.Repos.IsZero() {
		var patterns []string
		err := entry.Repos.Decode(&patterns)
		if err != nil {
			return errors.New("repos must be a list of patterns")
		}
		if t.repos, err = source.NewAllowList(patterns); err != nil {
			return err
		}
	}
	if err := t.connect(c, entry); err != nil {
		return fmt.Errorf("%s: %w", t.Name, err)
	}
	*list = append(*list, t)
	return nil
}

// connect sets how the cluster is read, and tries all of that which sends no request.
func (t *target) connect(c *config, entry clusterConfig) error {
	given := []bool{entry.Kubeconfig != "", entry.InCluster, entry.Snapshot != "", entry.Argo != nil}
	if len(slices.DeleteFunc(given, func(set bool) bool { return !set })) != 1 {
		return errors.New("give exactly one of kubeconfig, inCluster, snapshot and argocd")
	}
	if entry.Context != "" && entry.Kubeconfig == "" {
		return errors.New("context goes with kubeconfig")
	}
	var reader live.Reader
	var err error
	t.kind, t.open = "cluster", func() (live.Reader, error) { return reader, nil }
	switch {
	case entry.Snapshot != "":
		// It is read for each check, so that it can be replaced while the service runs.
		t.kind, t.open = "snapshot", func() (live.Reader, error) { return snapshot.Open(c.file.Path(entry.Snapshot)) }
		_, err = t.open()
	case entry.Argo != nil:
		t.kind = "argocd"
		reader, err = openArgo(c, entry.Argo)
	case entry.InCluster:
		t.Server = cmp.Or(t.Server, "https://kubernetes.default.svc")
		reader, err = openOwnCluster()
	default:
		reader, err = cluster.Open(c.file.Path(entry.Kubeconfig), entry.Context)
	}
	return err
}

func openArgo(c *config, entry *argoConfig) (live.Reader, error) {
	if entry.Server == "" {
		return nil, errors.New("argocd needs a server")
	}
	token, err := c.file.Secret(entry.TokenEnv, entry.TokenFile, "tokenEnv and tokenFile")
	if err != nil {
		return nil, err
	}
	return argocd.Open(entry.Server, token, argocd.Options{CAFile: c.file.Path(entry.CAFile)})
}

func openOwnCluster() (live.Reader, error) {
	host, port := os.Getenv("KUBERNETES_SERVICE_HOST"), os.Getenv("KUBERNETES_SERVICE_PORT")
	if host == "" {
		return nil, errors.New("inCluster is set, but the service does not run in a pod")
	}
	reader, err := cluster.Open("", "")
	if err != nil {
		return nil, err
	}
	// A kubeconfig would win over the service account, and could name any cluster.
	if reader.Server() != "https://"+net.JoinHostPort(host, port) {
		return nil, errors.New("inCluster is set, but $KUBECONFIG or ~/.kube/config names another cluster")
	}
	return reader, nil
}

func (list clusters) named(name string) *target {
	if i := slices.IndexFunc(list, func(t *target) bool { return t.Name == name }); i >= 0 {
		return list[i]
	}
	return nil
}

// find returns the cluster that a destination means in a request, or nil where it is checked offline.
func (list clusters) find(r store.Request, destination app.Destination) *target {
	wanted := destination.Cluster()
	if wanted == app.InCluster && r.Cluster != "" {
		wanted = r.Cluster
	}
	found := list.named(wanted)
	for _, t := range list {
		if found == nil && t.Server != "" && (app.Destination{Server: t.Server}).Cluster() == wanted {
			found = t
		}
	}
	if found == nil || !found.repos.AllowsRepo(r.Repo) {
		return nil
	}
	return found
}

// live returns the live state of a request, or nil where its repository may see no cluster.
func (list clusters) live(r store.Request) *check.Live {
	i := slices.IndexFunc(list, func(t *target) bool { return t.repos.AllowsRepo(r.Repo) })
	if i < 0 {
		return nil
	}
	return &check.Live{
		Kind: cmp.Or(list.find(r, app.Destination{}), list[i]).kind,
		For: func(destination app.Destination) (live.Reader, error) {
			if t := list.find(r, destination); t != nil {
				return t.open()
			}
			return nil, nil
		},
	}
}

// selectable lists the clusters for ApplicationSets; it is nil where none is configured.
func (list clusters) selectable() []appset.Cluster {
	var out []appset.Cluster
	for _, t := range list {
		c := t.Cluster
		c.Server = cmp.Or(c.Server, c.Name) // An empty server would send the generated apps to in-cluster.
		out = append(out, c)
	}
	return out
}
