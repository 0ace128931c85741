package couchbase

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/rules/internal/operator"
)

const (
	claimKind = "PersistentVolumeClaim"

	nodeLabel    = "couchbase_node"
	clusterLabel = "couchbase_cluster"

	pathAnnotation    = "path"
	classAnnotation   = "serverConfig"
	versionAnnotation = "server.couchbase.com/version"
)

// claimName matches MEMBER-MOUNT-NN, which is how the operator names a claim.
var claimName = regexp.MustCompile(`^(.+-\d{4})-(default|data|index|analytics-\d{2}|logs)-\d{2}$`)

// claim is a volume claim that has the name or the labels of one of the cluster's.
type claim struct {
	object.Object
	member string
	number int
	// mount is taken from its name, and is empty where that is not one that the operator would give.
	mount string
	// labels and annotations are those that it lacks, as NAME=VALUE.
	labels, annotations []string
	// phase is only expected where assumed is set: the claim is in Git alone, or has no status.
	phase   string
	assumed bool
}

func (cl claim) seen() bool     { return len(cl.labels) == 0 }
func (cl claim) deleting() bool { return cl.Get("metadata", "deletionTimestamp") != nil }
func (cl claim) isLogs() bool {
	return cl.mount == "logs" || cl.Annotation(pathAnnotation) == mountPath("logs")
}

// mountable reports whether the operator finds it when it makes its member's pod.
func (cl claim) mountable() bool {
	return cl.seen() && cl.phase == "Bound" && cl.Annotation(pathAnnotation) != ""
}

// makesMember reports whether the operator concludes from it that its member exists.
func (cl claim) makesMember() bool {
	return cl.mountable() && len(cl.annotations) == 0 && !cl.deleting() && !cl.isLogs()
}

// faults words what keeps the operator from using it.
func (cl claim) faults() string {
	var out []string
	if cl.phase != "Bound" && cl.assumed {
		out = append(out, "stays Pending, as its storage class waits for a pod")
	} else if cl.phase != "Bound" {
		out = append(out, "is "+cl.phase)
	}
	for what, pairs := range map[string][]string{"labels": cl.labels, "annotations": cl.annotations} {
		var names []string
		for _, pair := range pairs {
			name, _, _ := strings.Cut(pair, "=")
			names = append(names, name)
		}
		if len(names) > 0 {
			out = append(out, fmt.Sprintf("lacks %s (%s)", what, strings.Join(names, ", ")))
		}
	}
	slices.Sort(out)
	return strings.Join(out, " and ")
}

func (c cluster) memberNumber(name string) (int, bool) {
	digits, ok := strings.CutPrefix(name, c.Key.Name+"-")
	number, err := strconv.ParseUint(digits, 10, 16)
	return int(number), ok && err == nil && len(digits) >= 4
}

// claims returns the cluster's claims once the repository is synced, by name.
func (c cluster) claims() []claim {
	var out []claim
	for _, o := range c.p.Objects("", claimKind, c.Key.Namespace) {
		if cl, ok := c.readClaim(c.overLive(o)); ok {
			out = append(out, cl)
		}
	}
	slices.SortStableFunc(out, func(a, b claim) int { return cmp.Compare(a.Name(), b.Name()) })
	return slices.CompactFunc(out, func(a, b claim) bool { return a.Name() == b.Name() })
}

// overLive lays the labels and annotations of a claim in Git over the live one.
func (c cluster) overLive(o object.Object) object.Object {
	found := c.p.Live.Get(o.Key())
	if found == nil {
		return o.With(nil, "status")
	}
	for _, field := range []string{"labels", "annotations"} {
		merged := map[string]any{}
		maps.Copy(merged, found.Map("metadata", field))
		maps.Copy(merged, o.Map("metadata", field))
		found = found.With(merged, "metadata", field)
	}
	return found
}

func (c cluster) readClaim(o object.Object) (claim, bool) {
	cl := claim{Object: o, phase: o.Str("status", "phase")}
	var ok bool
	if parts := claimName.FindStringSubmatch(o.Name()); parts != nil {
		if cl.number, ok = c.memberNumber(parts[1]); ok {
			cl.member, cl.mount = parts[1], parts[2]
		}
	}
	// The operator goes by labels, so a claim may have been restored under any name.
	if number, labelled := c.memberNumber(o.Label(nodeLabel)); labelled && o.Label(clusterLabel) == c.Key.Name {
		cl.member, cl.number, ok = o.Label(nodeLabel), number, true
	}
	if !ok {
		return cl, false
	}
	for _, want := range [][2]string{{"app", "couchbase"}, {clusterLabel, c.Key.Name}, {nodeLabel, cl.member}} {
		if o.Label(want[0]) != want[1] {
			cl.labels = append(cl.labels, want[0]+"="+want[1])
		}
	}
	for _, want := range c.annotationsFor(cl.mount) {
		if o.Annotation(want[0]) == "" {
			cl.annotations = append(cl.annotations, want[0]+"="+want[1])
		}
	}
	if cl.phase == "" {
		cl.phase, cl.assumed = "Bound", true
		if o.Str("spec", "volumeName") == "" && c.bindsLate(o) {
			cl.phase = "Pending"
		}
	}
	return cl, true
}

// annotationsFor returns the annotations that a claim needs, with a word in capitals where the spec does not tell the value.
func (c cluster) annotationsFor(mount string) [][2]string {
	path, class, version := "PATH", "CLASS", "VERSION"
	if mount != "" {
		path = mountPath(mount)
	}
	if classes := c.classesWith(mount); len(classes) == 1 {
		class = classes[0].Str("name")
	}
	image := cmp.Or(c.Old().Str("spec", "image"), c.spec.Str("image"))
	_, tag := operator.SplitImage(image)
	if v := operator.TagVersion(strings.TrimPrefix(strings.TrimPrefix(tag, "enterprise-"), "community-")); v != nil {
		version = v.String()
	}
	return [][2]string{{pathAnnotation, path}, {classAnnotation, class}, {versionAnnotation, version}}
}

func (c cluster) bindsLate(o object.Object) bool {
	return slices.ContainsFunc(c.p.Objects("storage.k8s.io", "StorageClass", ""), func(class object.Object) bool {
		isDefault := o.Get("spec", "storageClassName") == nil && class.Annotation("storageclass.kubernetes.io/is-default-class") == "true"
		return (isDefault || class.Name() == o.Str("spec", "storageClassName")) && class.Str("volumeBindingMode") == "WaitForFirstConsumer"
	})
}

// mend returns the commands that make the claim a member's. Labels come last: with them alone, the operator deletes it.
func (c cluster) mend(cl claim) []string {
	var out []string
	if len(cl.annotations) > 0 {
		out = append(out, c.kubectl("annotate pvc %s --overwrite %s", cl.Name(), strings.Join(cl.annotations, " ")))
	}
	if cl.phase == "Pending" {
		if c.bindsLate(cl.Object) {
			out = append(out, c.kubectl("annotate pvc %s volume.kubernetes.io/selected-node=NODE", cl.Name()))
		}
		out = append(out, c.kubectl("wait pvc %s --for=jsonpath={.status.phase}=Bound --timeout=10m", cl.Name()))
	}
	if len(cl.labels) > 0 {
		out = append(out, c.kubectl("label pvc %s --overwrite %s", cl.Name(), strings.Join(cl.labels, " ")))
	}
	return out
}
