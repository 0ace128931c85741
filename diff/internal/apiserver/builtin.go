package apiserver

import (
	"encoding/json"
	"reflect"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/registry/customresourcedefinition"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/kube-aggregator/pkg/registry/apiservice"
	"k8s.io/kubernetes/pkg/apis/core"
	"k8s.io/kubernetes/pkg/registry/admissionregistration/mutatingwebhookconfiguration"
	"k8s.io/kubernetes/pkg/registry/admissionregistration/resolver"
	"k8s.io/kubernetes/pkg/registry/admissionregistration/validatingadmissionpolicy"
	"k8s.io/kubernetes/pkg/registry/admissionregistration/validatingadmissionpolicybinding"
	"k8s.io/kubernetes/pkg/registry/admissionregistration/validatingwebhookconfiguration"
	"k8s.io/kubernetes/pkg/registry/apps/daemonset"
	"k8s.io/kubernetes/pkg/registry/apps/deployment"
	"k8s.io/kubernetes/pkg/registry/apps/replicaset"
	"k8s.io/kubernetes/pkg/registry/apps/statefulset"
	"k8s.io/kubernetes/pkg/registry/autoscaling/horizontalpodautoscaler"
	"k8s.io/kubernetes/pkg/registry/batch/cronjob"
	"k8s.io/kubernetes/pkg/registry/batch/job"
	"k8s.io/kubernetes/pkg/registry/core/configmap"
	"k8s.io/kubernetes/pkg/registry/core/limitrange"
	"k8s.io/kubernetes/pkg/registry/core/namespace"
	"k8s.io/kubernetes/pkg/registry/core/persistentvolume"
	"k8s.io/kubernetes/pkg/registry/core/persistentvolumeclaim"
	"k8s.io/kubernetes/pkg/registry/core/pod"
	"k8s.io/kubernetes/pkg/registry/core/podtemplate"
	"k8s.io/kubernetes/pkg/registry/core/replicationcontroller"
	"k8s.io/kubernetes/pkg/registry/core/resourcequota"
	"k8s.io/kubernetes/pkg/registry/core/secret"
	"k8s.io/kubernetes/pkg/registry/core/service"
	"k8s.io/kubernetes/pkg/registry/core/serviceaccount"
	"k8s.io/kubernetes/pkg/registry/networking/ingress"
	"k8s.io/kubernetes/pkg/registry/networking/ingressclass"
	"k8s.io/kubernetes/pkg/registry/networking/networkpolicy"
	"k8s.io/kubernetes/pkg/registry/node/runtimeclass"
	"k8s.io/kubernetes/pkg/registry/policy/poddisruptionbudget"
	"k8s.io/kubernetes/pkg/registry/rbac/clusterrole"
	"k8s.io/kubernetes/pkg/registry/rbac/clusterrolebinding"
	"k8s.io/kubernetes/pkg/registry/rbac/role"
	"k8s.io/kubernetes/pkg/registry/rbac/rolebinding"
	"k8s.io/kubernetes/pkg/registry/scheduling/priorityclass"
	"k8s.io/kubernetes/pkg/registry/storage/csidriver"
	"k8s.io/kubernetes/pkg/registry/storage/storageclass"
	"k8s.io/kubernetes/pkg/registry/storage/volumeattributesclass"
	kjson "sigs.k8s.io/json"

	"github.com/driftlens/driftlens/internal/object"
)

func strategies(scheme *runtime.Scheme) map[string]rest.RESTCreateUpdateStrategy {
	const admission, rbac = ".admissionregistration.k8s.io", ".rbac.authorization.k8s.io"
	// With no authorizer a binding's strategy never calls the resolver, but it insists on having one.
	resolve := resolver.ResourceResolverFunc(func(schema.GroupVersionKind) (schema.GroupVersionResource, error) {
		return schema.GroupVersionResource{}, nil
	})
	return map[string]rest.RESTCreateUpdateStrategy{
		"ConfigMap":             configmap.Strategy,
		"LimitRange":            limitrange.Strategy,
		"Namespace":             namespace.Strategy,
		"PersistentVolume":      persistentvolume.Strategy,
		"PersistentVolumeClaim": persistentvolumeclaim.Strategy,
		"Pod":                   pod.Strategy,
		"PodTemplate":           podtemplate.Strategy,
		"ReplicationController": replicationcontroller.Strategy,
		"ResourceQuota":         resourcequota.Strategy,
		"Secret":                secret.Strategy,
		"Service":               service.Strategy,
		"ServiceAccount":        serviceaccount.Strategy,

		"DaemonSet.apps":                      daemonset.Strategy,
		"Deployment.apps":                     deployment.Strategy,
		"ReplicaSet.apps":                     replicaset.Strategy,
		"StatefulSet.apps":                    statefulset.Strategy,
		"CronJob.batch":                       cronjob.Strategy,
		"Job.batch":                           job.Strategy,
		"HorizontalPodAutoscaler.autoscaling": horizontalpodautoscaler.Strategy,
		"PodDisruptionBudget.policy":          poddisruptionbudget.Strategy,

		"Ingress.networking.k8s.io":            ingress.Strategy,
		"IngressClass.networking.k8s.io":       ingressclass.Strategy,
		"NetworkPolicy.networking.k8s.io":      networkpolicy.Strategy,
		"RuntimeClass.node.k8s.io":             runtimeclass.Strategy,
		"PriorityClass.scheduling.k8s.io":      priorityclass.Strategy,
		"CSIDriver.storage.k8s.io":             csidriver.Strategy,
		"StorageClass.storage.k8s.io":          storageclass.Strategy,
		"VolumeAttributesClass.storage.k8s.io": volumeattributesclass.Strategy,

		"ClusterRole" + rbac:        clusterrole.Strategy,
		"ClusterRoleBinding" + rbac: clusterrolebinding.Strategy,
		"Role" + rbac:               role.Strategy,
		"RoleBinding" + rbac:        rolebinding.Strategy,

		"MutatingWebhookConfiguration" + admission:     mutatingwebhookconfiguration.Strategy,
		"ValidatingWebhookConfiguration" + admission:   validatingwebhookconfiguration.Strategy,
		"ValidatingAdmissionPolicy" + admission:        validatingadmissionpolicy.NewStrategy(nil, nil),
		"ValidatingAdmissionPolicyBinding" + admission: validatingadmissionpolicybinding.NewStrategy(nil, nil, resolve),

		"APIService.apiregistration.k8s.io":             apiservice.NewStrategy(scheme),
		"CustomResourceDefinition.apiextensions.k8s.io": customresourcedefinition.NewStrategy(scheme),
	}
}

func (c *Catalog) builtIn(gvk schema.GroupVersionKind, scheme *runtime.Scheme) *Kind {
	typed := typedCodec{scheme, gvk}
	k := &Kind{gvk: gvk, codec: typed, catalog: c, goType: scheme.AllKnownTypes()[gvk]}
	// Today's strategies would hold a version that is long gone to rules that it never had.
	if _, retired := reflect.New(k.goType).Interface().(removable); !retired {
		k.strategy = strategies(scheme)[gvk.GroupKind().String()]
	}
	k.describe(sync.OnceValue(func() models { return c.builtInModels(gvk, k.goType) }))
	k.manager = sync.OnceValues(func() (*managedfields.FieldManager, error) {
		types, err := k.types()
		if err != nil {
			return nil, err
		}
		return managedfields.NewDefaultFieldManager(types, runtime.UnsafeObjectConvertor(scheme), scheme, scheme, gvk, typed.hub(), "", k.resetFields())
	})
	return k
}

// codec moves between plain objects and the form in which strategies work.
type codec interface {
	// decode drops unknown fields and fills in defaults.
	decode(o object.Object) (runtime.Object, error)
	// encode returns the object as it would be read back from storage.
	encode(o runtime.Object) (object.Object, error)
	empty() (runtime.Object, error)
}

type typedCodec struct {
	scheme *runtime.Scheme
	gvk    schema.GroupVersionKind
}

func (c typedCodec) hub() schema.GroupVersion {
	return schema.GroupVersion{Group: c.gvk.Group, Version: runtime.APIVersionInternal}
}

func (c typedCodec) empty() (runtime.Object, error) { return c.scheme.New(c.gvk) }

func (c typedCodec) decode(o object.Object) (runtime.Object, error) {
	versioned, err := c.scheme.New(c.gvk)
	if err != nil {
		return nil, err
	}
	if err := convert(o, versioned); err != nil {
		return nil, err
	}
	c.scheme.Default(versioned)
	return c.scheme.UnsafeConvertToVersion(versioned, c.hub())
}

type protobuf interface {
	Marshal() ([]byte, error)
	Unmarshal([]byte) error
	Reset()
}

func (c typedCodec) encode(o runtime.Object) (object.Object, error) {
	versioned, err := c.scheme.ConvertToVersion(o, c.gvk.GroupVersion())
	if err != nil {
		return nil, err
	}
	// Storage cannot tell an empty list from a missing one.
	if message, ok := versioned.(protobuf); ok {
		data, err := message.Marshal()
		if err != nil {
			return nil, err
		}
		message.Reset()
		if err := message.Unmarshal(data); err != nil {
			return nil, err
		}
	}
	c.scheme.Default(versioned)
	// Conversion itself adds fields, such as the kind of a claim template.
	if o, err = c.scheme.UnsafeConvertToVersion(versioned, c.hub()); err != nil {
		return nil, err
	}
	if service, ok := o.(*core.Service); ok && service.Spec.Type == core.ServiceTypeExternalName {
		service.Spec.InternalTrafficPolicy = nil
	}
	if versioned, err = c.scheme.UnsafeConvertToVersion(o, c.gvk.GroupVersion()); err != nil {
		return nil, err
	}
	return runtime.DefaultUnstructuredConverter.ToUnstructured(versioned)
}

// convert decodes plain data into a Go type by the server's rules.
func convert(value, into any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return kjson.UnmarshalCaseSensitivePreserveInts(data, into)
}
