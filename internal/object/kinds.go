package object

import "strings"

// clusterScoped lists the built-in kinds that have no namespace, by API group.
var clusterScoped = map[string]string{
	"":                             "ComponentStatus Namespace Node PersistentVolume",
	"admissionregistration.k8s.io": "MutatingAdmissionPolicy MutatingAdmissionPolicyBinding MutatingWebhookConfiguration ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding ValidatingWebhookConfiguration",
	"apiextensions.k8s.io":         "CustomResourceDefinition",
	"apiregistration.k8s.io":       "APIService",
	"certificates.k8s.io":          "CertificateSigningRequest ClusterTrustBundle",
	"flowcontrol.apiserver.k8s.io": "FlowSchema PriorityLevelConfiguration",
	"networking.k8s.io":            "IPAddress IngressClass ServiceCIDR",
	"node.k8s.io":                  "RuntimeClass",
	"rbac.authorization.k8s.io":    "ClusterRole ClusterRoleBinding",
	"resource.k8s.io":              "DeviceClass DeviceTaintRule ResourceSlice",
	"scheduling.k8s.io":            "PriorityClass",
	"storage.k8s.io":               "CSIDriver CSINode StorageClass VolumeAttachment VolumeAttributesClass",
}

// ClusterScoped reports whether the kind is built in and has no namespace.
func (gk GroupKind) ClusterScoped() bool {
	return gk.Kind != "" && strings.Contains(" "+clusterScoped[gk.Group]+" ", " "+gk.Kind+" ")
}

// BuiltIn reports whether the kind's group is one of Kubernetes' own.
func (gk GroupKind) BuiltIn() bool {
	switch gk.Group {
	case "apps", "autoscaling", "batch", "policy", "extensions", "coordination.k8s.io", "discovery.k8s.io", "events.k8s.io":
		return true
	}
	return clusterScoped[gk.Group] != ""
}

// Rolls reports whether the kind replaces its pods when its pod template changes.
func (gk GroupKind) Rolls() bool {
	return gk.Group == "apps" && (gk.Kind == "Deployment" || gk.Kind == "StatefulSet" || gk.Kind == "DaemonSet")
}

func (gk GroupKind) String() string {
	if gk.Group == "" {
		return gk.Kind
	}
	return gk.Kind + "." + gk.Group
}

// Defines returns the kind that a CustomResourceDefinition defines.
func (o Object) Defines() GroupKind {
	return GroupKind{o.Str("spec", "group"), o.Str("spec", "names", "kind")}
}

// Owners returns the keys of the object's owners, in its own namespace.
func (o Object) Owners() []Key {
	var out []Key
	for _, ref := range o.Maps("metadata", "ownerReferences") {
		group, _ := ref.GroupVersion()
		out = append(out, Key{group, ref.Kind(), o.Namespace(), ref.Str("name")})
	}
	return out
}

// Option reports whether a comma-separated annotation, such as Argo CD's sync options, holds the option.
func (o Object) Option(annotation, option string) bool {
	for item := range strings.SplitSeq(o.Annotation(annotation), ",") {
		if strings.TrimSpace(item) == option {
			return true
		}
	}
	return false
}
