package argocd

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"sync"

	"github.com/driftlens/driftlens/internal/live"
	"github.com/driftlens/driftlens/internal/object"
)

// Read reads what Argo CD manages for each app, and the children of those objects.
func (r *reader) Read(ctx context.Context, want live.Want) (*live.State, error) {
	c, err := r.info(ctx)
	if err != nil {
		return nil, err
	}
	c.Want, c.Errors = want, map[object.Key]error{}
	// The settings are not the whole of argocd-cm, and must not be compared with an app that renders it.
	c.Objects = slices.DeleteFunc(c.Objects, func(o object.Object) bool { return renders(want, o.Key()) })
	reads := make([]appRead, len(want.Apps))
	var wg sync.WaitGroup
	for i, app := range want.Apps {
		reads[i] = appRead{reader: r, app: app}
		wg.Go(func() { reads[i].err = reads[i].read(ctx) })
	}
	wg.Wait()
	for i := range reads {
		a := &reads[i]
		switch {
		case ctx.Err() != nil || answered(a.err, http.StatusUnauthorized):
			return nil, r.unreadable(ctx, a.err)
		case a.err != nil:
			c.Errors[a.app.Key()] = fmt.Errorf("cannot read %s from Argo CD: %w", a.app.Name, a.err)
			c.NotRead = append(c.NotRead, a.gap(a.app.Name+": "+a.err.Error()))
		default:
			c.Objects, c.Keys, c.NotRead = append(c.Objects, a.objects...), append(c.Keys, a.absent...), append(c.NotRead, a.gaps...)
			c.ClusterKinds = append(c.ClusterKinds, a.clusterKinds...)
		}
	}
	return live.New(c), nil
}

func renders(want live.Want, key object.Key) bool {
	return slices.ContainsFunc(want.Apps, func(app live.AppWant) bool {
		return slices.ContainsFunc(app.Objects, func(ref live.Ref) bool { return ref.Key == key })
	})
}

// appRead is the reading of one Application.
type appRead struct {
	*reader
	app live.AppWant
	err error

	mu           sync.Mutex
	objects      []object.Object
	absent       []object.Key
	clusterKinds []object.GroupKind
	gaps         []live.Gap
}

func (a *appRead) gap(reason string) live.Gap {
	return live.Gap{Kind: a.app.Key().GroupKind(), Namespace: a.app.Namespace, Reason: reason}
}

func (a *appRead) ask(ctx context.Context, endpoint string, params url.Values) (object.Object, error) {
	query := url.Values{}
	maps.Copy(query, params)
	if a.app.Namespace != "" {
		query.Set("appNamespace", a.app.Namespace)
	}
	if a.app.Project != "" {
		query.Set("project", a.app.Project)
	}
	return a.get(ctx, "/api/v1/applications/"+url.PathEscape(a.app.Name)+endpoint, query)
}

func (a *appRead) read(ctx context.Context) error {
	if a.app.Name == "" || a.app.Name == "." || a.app.Name == ".." {
		return errors.New("the Application has no valid name")
	}
	managed, err := a.ask(ctx, "/managed-resources", nil)
	if answered(err, http.StatusNotFound) {
		// Argo CD says the same of an app in another project, as when the change moves it.
		a.app.Project = ""
		if managed, err = a.ask(ctx, "/managed-resources", nil); answered(err, http.StatusForbidden) || answered(err, http.StatusNotFound) {
			// Its objects may exist all the same, installed by Helm or by another app.
			a.gaps = append(a.gaps, a.gap("Argo CD has no application "+a.app.Name+" yet, so it cannot show its objects"))
			return nil
		}
	}
	if answered(err, http.StatusForbidden) {
		return errors.New("permission denied (403); the token needs `applications, get` on it, or it does not exist")
	}
	if err != nil {
		return err
	}
	if err := a.addManaged(managed); err != nil {
		return err
	}
	a.readApplication(ctx)
	return a.readChildren(ctx)
}

// readApplication adds the Application itself, for the history of its syncs.
func (a *appRead) readApplication(ctx context.Context) {
	application, err := a.ask(ctx, "", nil)
	if err == nil && application.Name() == "" {
		err = errNotJSON
	}
	if err != nil {
		a.gaps = append(a.gaps, a.gap(a.app.Name+": "+err.Error()))
		return
	}
	application["apiVersion"], application["kind"] = "argoproj.io/v1alpha1", "Application"
	a.objects = append(a.objects, application)
}

func keyOf(item object.Object) object.Key {
	return object.Key{Group: item.Str("group"), Kind: item.Kind(), Namespace: item.Str("namespace"), Name: item.Str("name")}
}

func (a *appRead) addManaged(managed object.Object) error {
	for _, item := range managed.Maps("items") {
		key := keyOf(item)
		o, err := object.FromJSON([]byte(item.Str("liveState")))
		switch {
		case err != nil || o != nil && o.Name() == "":
			return fmt.Errorf("the live state of %s is missing from the reply", key)
		case o == nil:
			a.absent = append(a.absent, key)
		default:
			a.objects = append(a.objects, o)
		}
		if key.Namespace == "" && a.app.Destination != "" && !key.GroupKind().BuiltIn() {
			a.clusterKinds = append(a.clusterKinds, key.GroupKind())
		}
	}
	return nil
}

// readChildren fetches the nodes of the app's tree that are not among its managed resources: children and hooks.
func (a *appRead) readChildren(ctx context.Context) error {
	tree, err := a.ask(ctx, "/resource-tree", nil)
	if err != nil {
		return err
	}
	known := map[object.Key]bool{}
	for _, key := range a.absent {
		known[key] = true
	}
	for _, o := range a.objects {
		known[o.Key()] = true
	}
	nodes := tree.Maps("nodes")
	errs := make([]error, len(nodes))
	var wg sync.WaitGroup
	for i, node := range nodes {
		// A node with no uid stands for something that is rendered and does not exist.
		if !known[keyOf(node)] && node.Str("uid") != "" && worthFetching(node) {
			wg.Go(func() { errs[i] = a.readNode(ctx, node) })
		}
	}
	wg.Wait()
	if i := slices.IndexFunc(errs, func(err error) bool { return err != nil }); i >= 0 {
		return errs[i]
	}
	return nil
}

// worthFetching leaves out what is numerous and tells a check nothing, as each node costs Argo CD a request to the cluster.
func worthFetching(node object.Object) bool {
	if len(node.List("parentRefs")) == 0 {
		return true
	}
	switch node.Kind() {
	case "Pod":
		return node.Str("health", "status") != "Healthy"
	case "Endpoints", "EndpointSlice", "CertificateRequest", "Order", "Challenge", "CiliumEndpoint", "PodMetrics", "Lease":
		return false
	}
	return true
}

func (a *appRead) readNode(ctx context.Context, node object.Object) error {
	key := keyOf(node)
	reply, err := a.ask(ctx, "/resource", url.Values{
		"group": {key.Group}, "version": {node.Str("version")}, "kind": {key.Kind}, "namespace": {key.Namespace}, "resourceName": {key.Name},
	})
	var o object.Object
	if err == nil {
		if o, _ = object.FromJSON([]byte(reply.Str("manifest"))); o.Name() == "" {
			err = errNotJSON
		}
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	switch {
	case err == nil:
		a.objects = append(a.objects, o)
	case answered(err, http.StatusUnauthorized):
		return err
	case answered(err, http.StatusBadRequest) || answered(err, http.StatusNotFound):
		// It has gone since the tree was read.
	default:
		a.gaps = append(a.gaps, live.Gap{Kind: key.GroupKind(), Namespace: key.Namespace, Reason: err.Error()})
	}
	return nil
}
