package apiserver

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/kubernetes/pkg/apis/core"
	"k8s.io/kubernetes/pkg/capabilities"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/driftlens/driftlens/internal/object"
)

// Manager is the field manager under which Argo CD writes.
const Manager = "argocd-controller"

// now is the time of every write, so that predictions can be compared.
func now() metav1.Time { return metav1.NewTime(time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)) }

// Refused is the error of a request that the server turns down. Its cause may hold secrets.
type Refused struct {
	Cause error
	// Old and New are the two objects that validation compared, where it got that far.
	Old, New object.Object
}

func (*Refused) Error() string { return "the API server refuses the object" }

// Endpoint is a kind on a cluster.
type Endpoint struct {
	*Kind
	// Minor is the cluster's minor version, or 0 if that is not known.
	Minor int
}

// Get returns live as the server gives it out.
func (e Endpoint) Get(live object.Object) (object.Object, error) {
	if e.goType != nil {
		return live, nil
	}
	read, err := e.read(live)
	if err != nil {
		return nil, err
	}
	return read.(*unstructured.Unstructured).Object, nil
}

// Put creates the object, or replaces live where that is not nil.
func (e Endpoint) Put(body, live object.Object) (object.Object, error) {
	return e.serve(body, live, func(body object.Object, old runtime.Object) (runtime.Object, error) {
		obj, err := e.codec.decode(body)
		if err != nil {
			return nil, &Refused{Cause: err}
		}
		manager, err := e.manager()
		if err != nil {
			return nil, err
		}
		if tracked, err := manager.Update(old, obj, Manager); err == nil {
			return tracked, nil
		}
		// The server stores an object whose fields it cannot track, with the owners that it had.
		metaOf(obj).SetManagedFields(metaOf(old).GetManagedFields())
		return obj, nil
	})
}

// Apply is a forced server-side apply. live is nil for a creation.
func (e Endpoint) Apply(body, live object.Object) (object.Object, error) {
	if body.Key().IsCRD() {
		// The field manager sees only stand-ins for the schemas.
		converter, err := e.types()
		if err != nil {
			return nil, err
		}
		if _, err := converter.ObjectToTyped(&unstructured.Unstructured{Object: body}); err != nil {
			return nil, &Refused{Cause: err}
		}
	}
	return e.serve(body, live, func(body object.Object, old runtime.Object) (runtime.Object, error) {
		if codec, ok := e.codec.(untypedCodec); ok && live != nil && !e.catalog.longWay {
			if merged := e.reapplied(body.Copy(), old.(*unstructured.Unstructured).Object); merged != nil {
				obj := &unstructured.Unstructured{Object: merged}
				codec.Default(obj)
				return obj, nil
			}
		}
		manager, err := e.manager()
		if err != nil {
			return nil, err
		}
		obj, err := manager.Apply(old, &unstructured.Unstructured{Object: body.Copy()}, Manager, true)
		switch {
		case err == nil:
			return obj, nil
		case strings.Contains(err.Error(), "typed live object"), strings.Contains(err.Error(), "failed to decode managed fields"):
			return nil, errUnreadable
		}
		return nil, &Refused{Cause: err}
	})
}

// Owners returns the managedFields that creating the object would give it, or nil.
func (k *Kind) Owners(body object.Object) any {
	obj, err := k.codec.decode(body)
	empty, emptyErr := k.codec.empty()
	manager, managerErr := k.manager()
	if cmp.Or(err, emptyErr, managerErr) != nil {
		return nil
	}
	if obj, err = manager.Update(empty, obj, Manager); err != nil {
		return nil
	}
	stored, _ := k.codec.encode(obj)
	return stored.Get("metadata", "managedFields")
}

var errUnreadable = errors.New("the live object does not fit its kind's schema")

func metaOf(o runtime.Object) metav1.Object {
	accessor, err := meta.Accessor(o)
	if err != nil {
		return &metav1.ObjectMeta{}
	}
	return accessor
}

type merge func(body object.Object, old runtime.Object) (runtime.Object, error)

// serve takes a request from its body to what is stored.
func (e Endpoint) serve(body, live object.Object, combine merge) (object.Object, error) {
	strategy := e.strategy
	if strategy == nil {
		strategy = metadataOnly{namespaced: body.Namespace() != ""}
	}
	if !body.Key().IsCRD() || e.strategy == nil {
		return e.write(strategy, body, live, combine)
	}
	slim := &slimCRD{RESTCreateUpdateStrategy: strategy, catalog: e.catalog, full: map[string]object.Object{}}
	stored, err := e.write(slim, slim.deflate(body, true), slim.deflate(live, false), combine)
	if refused, ok := errors.AsType[*Refused](err); ok {
		refused.Old, refused.New = slim.inflate(refused.Old), slim.inflate(refused.New)
	}
	return slim.inflate(stored), err
}

func (e Endpoint) write(strategy rest.RESTCreateUpdateStrategy, body, live object.Object, combine merge) (object.Object, error) {
	old, err := e.read(live)
	if err != nil {
		return nil, err
	}
	obj, err := combine(body, old.DeepCopyObject())
	if err != nil {
		return nil, err
	}
	ctx := e.context(cmp.Or(body.Namespace(), metav1.NamespaceDefault))
	if live == nil {
		err = create(ctx, strategy, obj, body.Key())
	} else {
		err = update(ctx, strategy, obj, old)
	}
	err = e.withoutLaterRules(err)
	if apierrors.IsInternalError(err) {
		return nil, fmt.Errorf("a %s cannot be stored", e.gvk.Kind)
	}
	if u, ok := obj.(*unstructured.Unstructured); ok && err == nil && !e.catalog.longWay && object.Equal(u.Object, old.(*unstructured.Unstructured).Object) {
		return withFixedTimes(u.Object), nil // Reading has fitted it to the schema.
	}
	stored, encodeErr := e.codec.encode(obj)
	var before object.Object
	if live != nil && (err != nil || e.goType != nil) {
		before, _ = e.codec.encode(old)
	}
	if err = cmp.Or(err, encodeErr); err != nil {
		return nil, &Refused{Cause: err, Old: before, New: stored}
	}
	if e.goType != nil && live != nil {
		stored = withoutNewDefaults(map[string]any(stored), map[string]any(before), map[string]any(live), map[string]any(body)).(map[string]any)
	}
	return withFixedTimes(stored), nil
}

// read returns live as the server holds it, or an empty object for nil.
func (k *Kind) read(live object.Object) (runtime.Object, error) {
	if live == nil {
		return k.codec.empty()
	}
	old, err := k.codec.decode(live)
	if err != nil {
		return nil, errUnreadable
	}
	// A snapshot may have been tidied of what the server always sets.
	m := metaOf(old)
	m.SetResourceVersion(cmp.Or(m.GetResourceVersion(), "1"))
	m.SetUID(cmp.Or(m.GetUID(), uid(live.Key())))
	switch o := old.(type) {
	case *core.Service:
		completeService(o)
	case *core.PersistentVolumeClaim:
		if live.Get("status", "phase") == nil {
			bind(o)
		}
	}
	return old, nil
}

func (k *Kind) context(namespace string) context.Context {
	// Kubernetes keeps this setting in a global, which only the first call sets.
	capabilities.Initialize(capabilities.Capabilities{AllowPrivileged: true})
	ctx := request.WithNamespace(logr.NewContext(context.Background(), logr.Discard()), namespace)
	return request.WithRequestInfo(ctx, &request.RequestInfo{IsResourceRequest: true, APIGroup: k.gvk.Group, APIVersion: k.gvk.Version})
}

func create(ctx context.Context, strategy rest.RESTCreateStrategy, obj runtime.Object, key object.Key) error {
	m := metaOf(obj)
	rest.WipeObjectMetaSystemFields(m)
	m.SetCreationTimestamp(now())
	m.SetUID(uid(key))
	m.SetResourceVersion("1")
	if prefix := m.GetGenerateName(); m.GetName() == "" && prefix != "" {
		m.SetName(prefix[:min(len(prefix), 58)] + "xxxxx")
	}
	if service, ok := obj.(*core.Service); ok {
		allocate(service, nil)
	}
	err := rest.BeforeCreate(strategy, ctx, obj)
	switch o := obj.(type) {
	case *core.PersistentVolumeClaim:
		bind(o)
	case *core.PersistentVolume:
		o.Status.LastPhaseTransitionTime = new(now())
	}
	return err
}

func update(ctx context.Context, strategy rest.RESTUpdateStrategy, obj, old runtime.Object) error {
	metaOf(obj).SetResourceVersion(metaOf(old).GetResourceVersion())
	if service, ok := obj.(*core.Service); ok {
		allocate(service, old.(*core.Service))
	}
	defer setOwnersAside(obj, old)()
	return rest.BeforeUpdate(strategy, ctx, obj, old)
}

// setOwnersAside takes out of two custom resources the managedFields that both have, until restore is called.
// The server wrote them, and validation would pass them through their Go type three times.
func setOwnersAside(obj, old runtime.Object) (restore func()) {
	metadata := func(o runtime.Object) object.Object {
		if u, ok := o.(*unstructured.Unstructured); ok {
			return object.Object(u.Object).Map("metadata")
		}
		return nil
	}
	now, before := metadata(obj)["managedFields"], metadata(old)["managedFields"]
	if now == nil || !object.Equal(now, before) {
		return func() {}
	}
	delete(metadata(obj), "managedFields")
	delete(metadata(old), "managedFields")
	return func() { metadata(obj)["managedFields"], metadata(old)["managedFields"] = now, before }
}

// bind stands in for the provisioner. Only a bound claim may grow, and a claim in use is bound.
func bind(claim *core.PersistentVolumeClaim) {
	claim.Status.Phase = core.ClaimBound
	claim.Status.Capacity = claim.Spec.Resources.Requests.DeepCopy()
}

func uid(key object.Key) types.UID {
	sum := sha256.Sum256([]byte(key.Group + " " + key.String()))
	return types.UID(fmt.Sprintf("%x-%x-%x-%x-%x", sum[:4], sum[4:6], sum[6:8], sum[8:10], sum[10:16]))
}

func (k *Kind) resetFields() map[fieldpath.APIVersion]fieldpath.Filter {
	if strategy, ok := k.strategy.(rest.ResetFieldsStrategy); ok {
		return fieldpath.NewExcludeFilterSetMap(strategy.GetResetFields())
	}
	return nil
}

// withFixedTimes takes the clock out of the entries that the field manager wrote. It edits stored.
func withFixedTimes(stored object.Object) object.Object {
	for _, entry := range stored.Maps("metadata", "managedFields") {
		if manager := entry.Str("manager"); entry["time"] != nil && (manager == Manager || manager == "before-first-apply") {
			entry["time"] = now().Format(time.RFC3339)
		}
	}
	return stored
}
