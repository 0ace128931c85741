// Package openshift tells from live state which groups OpenShift lets a pod ask for.
package openshift

import (
	"fmt"
	"strings"

	"github.com/driftlens/driftlens/internal/live"
	"github.com/driftlens/driftlens/internal/object"
)

const groupRanges = "openshift.io/sa.scc.supplemental-groups"

// RefusesGroup returns the evidence that the restricted SCC refuses an fsGroup in a namespace, or "".
func RefusesGroup(state *live.State, namespace string, group int) string {
	if found := state.Get(object.Key{Kind: "Namespace", Name: namespace}); found != nil {
		if ranges := found.Annotation(groupRanges); ranges != "" && !holds(ranges, group) {
			return fmt.Sprintf("the live Namespace %s has %s: %s", namespace, groupRanges, ranges)
		}
		return ""
	}
	for _, other := range state.List(object.GroupKind{Kind: "Namespace"}, "") {
		if other.Annotation(groupRanges) != "" {
			return fmt.Sprintf("other live Namespaces have %s, so %s will get a range too", groupRanges, namespace)
		}
	}
	return ""
}

// holds reads ranges that are written as start/size or start-end, with commas between them.
func holds(ranges string, group int) bool {
	for block := range strings.SplitSeq(ranges, ",") {
		var start, second int
		var mark rune
		if _, err := fmt.Sscanf(block, "%d%c%d", &start, &mark, &second); err != nil {
			continue
		}
		if mark == '/' {
			second += start - 1
		}
		if start <= group && group <= second {
			return true
		}
	}
	return false
}
