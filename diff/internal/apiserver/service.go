package apiserver

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/kubernetes/pkg/apis/core"
)

// lastNodePort ends the default range. Ports are handed out downwards from it, away from those that people pick.
const lastNodePort = 32767

// allocate does what the server's Service storage does before validation. old is nil for a creation.
// The cluster's address ranges are not known, so whatever the Service asks for is taken to be available.
func allocate(service, old *core.Service) {
	spec := &service.Spec
	if old != nil {
		keepAddresses(spec, &old.Spec)
		keepNodePorts(spec, &old.Spec)
	}
	if spec.Type == core.ServiceTypeExternalName {
		return
	}
	completeService(service)
	allocateAddresses(spec)
	allocateNodePorts(spec, old)
}

// completeService fills in the address fields that follow from the others.
func completeService(service *core.Service) {
	spec := &service.Spec
	if spec.Type == core.ServiceTypeExternalName {
		return
	}
	if spec.ClusterIP != "" && len(spec.ClusterIPs) == 0 {
		spec.ClusterIPs = []string{spec.ClusterIP}
	}
	manual := spec.ClusterIP == core.ClusterIPNone && len(spec.Selector) == 0
	if spec.IPFamilyPolicy == nil {
		spec.IPFamilyPolicy = new(core.IPFamilyPolicySingleStack)
		if manual {
			*spec.IPFamilyPolicy = core.IPFamilyPolicyRequireDualStack
		}
	}
	for _, address := range spec.ClusterIPs[min(len(spec.IPFamilies), len(spec.ClusterIPs)):] {
		family := core.IPv4Protocol
		if strings.Contains(address, ":") {
			family = core.IPv6Protocol
		}
		spec.IPFamilies = append(spec.IPFamilies, family)
	}
	if len(spec.IPFamilies) == 0 {
		spec.IPFamilies = []core.IPFamily{core.IPv4Protocol}
	}
	policy := *spec.IPFamilyPolicy
	if len(spec.IPFamilies) == 1 && (policy == core.IPFamilyPolicyRequireDualStack || manual && policy != core.IPFamilyPolicySingleStack) {
		other := core.IPv6Protocol
		if spec.IPFamilies[0] == other {
			other = core.IPv4Protocol
		}
		spec.IPFamilies = append(spec.IPFamilies, other)
	}
}

func keepAddresses(spec, old *core.ServiceSpec) {
	if old.Type == core.ServiceTypeExternalName {
		return
	}
	if spec.Type != core.ServiceTypeExternalName {
		spec.ClusterIP = cmp.Or(spec.ClusterIP, old.ClusterIP)
		if len(spec.ClusterIPs) == 0 {
			spec.ClusterIPs = slices.Clone(old.ClusterIPs)
		}
		spec.IPFamilyPolicy = cmp.Or(spec.IPFamilyPolicy, old.IPFamilyPolicy)
	}
	// A client that knows only clusterIP changes both fields with it.
	if spec.ClusterIP != old.ClusterIP && slices.Equal(spec.ClusterIPs, old.ClusterIPs) {
		spec.ClusterIPs = nil
	}
	if spec.IPFamilyPolicy != nil && *spec.IPFamilyPolicy == core.IPFamilyPolicySingleStack {
		if len(old.ClusterIPs) > 1 && slices.Equal(spec.ClusterIPs, old.ClusterIPs) {
			spec.ClusterIPs = spec.ClusterIPs[:1]
		}
		if len(old.IPFamilies) > 1 && slices.Equal(spec.IPFamilies, old.IPFamilies) {
			spec.IPFamilies = spec.IPFamilies[:1]
		}
	}
}

func allocateAddresses(spec *core.ServiceSpec) {
	if spec.ClusterIP == core.ClusterIPNone || spec.ClusterIP == "" && len(spec.ClusterIPs) > 0 {
		return
	}
	for _, family := range spec.IPFamilies[min(len(spec.ClusterIPs), len(spec.IPFamilies)):] {
		// These ranges are set aside for documentation, so no render names them by chance.
		address := "192.0.2.1"
		if family == core.IPv6Protocol {
			address = "2001:db8::1"
		}
		spec.ClusterIPs = append(spec.ClusterIPs, address)
	}
	spec.ClusterIP = cmp.Or(spec.ClusterIP, spec.ClusterIPs[0])
}

func wantsNodePorts(spec *core.ServiceSpec) bool {
	return spec.Type == core.ServiceTypeNodePort ||
		spec.Type == core.ServiceTypeLoadBalancer && (spec.AllocateLoadBalancerNodePorts == nil || *spec.AllocateLoadBalancerNodePorts)
}

func wantsHealthCheck(spec *core.ServiceSpec) bool {
	return spec.Type == core.ServiceTypeLoadBalancer && spec.ExternalTrafficPolicy == core.ServiceExternalTrafficPolicyLocal
}

func usesNodePort(spec *core.ServiceSpec, number int32) bool {
	return spec.HealthCheckNodePort == number || slices.ContainsFunc(spec.Ports, func(p core.ServicePort) bool { return p.NodePort == number })
}

func keepNodePorts(spec, old *core.ServiceSpec) {
	if wantsHealthCheck(spec) && wantsHealthCheck(old) {
		spec.HealthCheckNodePort = cmp.Or(spec.HealthCheckNodePort, old.HealthCheckNodePort)
	}
	if !wantsNodePorts(spec) || !wantsNodePorts(old) {
		return
	}
	asked := &core.ServiceSpec{Ports: slices.Clone(spec.Ports)}
	for i, port := range spec.Ports {
		for _, previous := range old.Ports {
			if port.NodePort == 0 && previous.Name == port.Name && !usesNodePort(asked, previous.NodePort) {
				spec.Ports[i].NodePort = previous.NodePort
			}
		}
	}
}

func allocateNodePorts(spec *core.ServiceSpec, old *core.Service) {
	free := func() int32 {
		number := int32(lastNodePort)
		for usesNodePort(spec, number) || old != nil && usesNodePort(&old.Spec, number) {
			number--
		}
		return number
	}
	for i, port := range spec.Ports {
		if port.NodePort != 0 || !wantsNodePorts(spec) {
			continue
		}
		// On creation, the protocols of one port share a node port.
		twin := slices.IndexFunc(spec.Ports, func(p core.ServicePort) bool { return p.Port == port.Port && p.NodePort != 0 })
		if old == nil && twin >= 0 {
			spec.Ports[i].NodePort = spec.Ports[twin].NodePort
		} else {
			spec.Ports[i].NodePort = free()
		}
	}
	if wantsHealthCheck(spec) && spec.HealthCheckNodePort == 0 {
		spec.HealthCheckNodePort = free()
	}
}
