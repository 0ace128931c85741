package couchbase

import (
	"fmt"
	"slices"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/rules"
)

// fate is what the operator does with a claim.
type fate int

const (
	reused fate = iota
	// untouched is a claim that bears on nothing: one of logs, or of a member that is starting or has left.
	untouched
	collides
	deleted
	// overwritten is mounted by a member of a new cluster.
	overwritten
	// stranded belongs to a member that the operator cannot bring back.
	stranded
)

// survey is a cluster's claims, as the operator will find them.
type survey struct {
	cluster
	all  []claim
	pods map[string]object.Object
	// members are those that the operator derives from claims, with their server class; highest is the last one's number.
	members map[string]string
	highest int
	// running is set where the cluster is up, and so need not be rebuilt from its claims.
	running bool
}

func (c cluster) survey() survey {
	s := survey{cluster: c, all: c.claims(), pods: c.pods(), members: map[string]string{}, highest: -1}
	for _, cl := range s.all {
		if cl.makesMember() {
			s.members[cl.member], s.highest = cl.Annotation(classAnnotation), max(s.highest, cl.number)
		}
	}
	s.running = c.hasRunningPod() || !c.podsKnown() && len(s.members) > 0
	return s
}

// startsAnew reports whether the operator clears its state and builds an empty cluster from member 0000.
func (s survey) startsAnew() bool { return len(s.members) == 0 && !s.running }

// isNext reports whether the operator is about to make a member that may get the claim's number.
func (s survey) isNext(cl claim) bool {
	if !s.startsAnew() {
		return len(s.members) < s.size() && cl.number > s.highest
	}
	total := 0
	for _, class := range s.spec.Maps("servers") {
		size, _ := class.Int("size")
		total += int(size)
	}
	return cl.number < total
}

// wanted reports whether the operator would make a claim of this one's name for its member.
func (s survey) wanted(cl claim) bool { return len(s.classesWith(cl.mount)) > 0 }

// fateOf returns a claim's fate, and why it is not reused.
func (s survey) fateOf(cl claim) (fate, string) {
	switch {
	case cl.deleting():
		return untouched, "is being deleted"
	case s.pods[cl.member] != nil && (cl.seen() || s.running):
		return untouched, "has its pod"
	case !cl.seen() && s.wanted(cl) && (!s.running || cl.number > s.highest):
		return collides, cl.faults()
	case !cl.seen():
		return untouched, cl.faults()
	case cl.isLogs():
		return untouched, "holds only logs"
	case s.startsAnew() || s.hasRunningPod() && s.isNext(cl) && !cl.mountable():
		return s.fateInNewMember(cl)
	case s.running && cl.makesMember():
		return reused, ""
	case s.running:
		return untouched, cl.faults()
	}
	if _, isMember := s.members[cl.member]; !isMember || !cl.mountable() {
		return stranded, cl.faults()
	}
	if why := s.whyUnrecoverable(cl.member); why != "" {
		return stranded, why
	}
	return reused, ""
}

// fateInNewMember is for a labelled claim whose member the operator makes afresh. One name that is taken fails the
// member, and the clean-up then deletes every claim with its label.
func (s survey) fateInNewMember(cl claim) (fate, string) {
	blocks := func(other claim) bool {
		return other.member == cl.member && s.wanted(other) && !other.mountable() && !other.deleting()
	}
	switch {
	case slices.ContainsFunc(s.all, blocks):
		return deleted, cl.faults()
	case cl.mountable() && s.size() > 0:
		return overwritten, cl.faults()
	case s.size() > 0:
		return stranded, cl.faults()
	}
	return untouched, "is of no mount in the spec"
}

func (s survey) whyUnrecoverable(member string) string {
	classes := s.spec.Maps("servers")
	i := slices.IndexFunc(classes, func(class object.Object) bool { return class.Str("name") == s.members[member] })
	if i < 0 {
		return "has a serverConfig annotation that is no name in spec.servers"
	}
	mounts := mountsOf(classes[i])
	if !slices.Contains(mounts, "default") {
		return "is of a server class that has no default volume mount"
	}
	var missing []string
	for _, mount := range mounts {
		if !slices.ContainsFunc(s.all, func(cl claim) bool {
			return cl.member == member && cl.mountable() && cl.Annotation(pathAnnotation) == mountPath(mount)
		}) {
			missing = append(missing, mountPath(mount))
		}
	}
	if len(missing) == 0 {
		return ""
	}
	return fmt.Sprintf("is of member %s, which has no usable claim for %s", member, rules.List(missing))
}
