package couchbase

import (
	"fmt"
	"slices"
	"strings"

	"github.com/driftlens/driftlens/report"
	"github.com/driftlens/driftlens/rules"
)

const stayAsleep = "Keep spec.hibernate true until every claim is mended, and first set the reclaim policy of their volumes to Retain."

func claimsRule() rules.Rule {
	return rules.Rule{
		ID:      "couchbase/claims",
		Summary: "A cluster wakes over claims that the operator does not take for its members'.",
		Doc: "The operator finds claims by three labels, and takes one for a member's only if it is Bound and has three annotations. An unlabelled claim makes it fail " +
			"with `already exists`. If no claim is a member's it builds a new cluster, and the clean-up after each such failure deletes that member's labelled claims. " +
			"The finding gives each claim's fate and the commands that mend it. It is a warning while the cluster hibernates or is paused, and info where all claims " +
			"are reused. A Pending claim beside its member's pod is ordinary start-up.",
		Remedy:  "Stay hibernated until every claim is Bound and has its annotations, and only then restore its labels.",
		Effects: []report.Effect{report.OperatorFails, report.DataLoss},
		Run: forEach(func(c cluster) {
			if !c.p.Live.Covers(c.key(claimKind, "")) && c.size() > 0 {
				c.p.Skip("the claims of %s were not checked, as live state does not cover %s there", c.Key, claimKind)
			}
			c.survey().check()
		}),
	}
}

func (s survey) check() {
	byFate := map[fate][]claim{}
	lines := map[fate][]string{}
	for _, cl := range s.all {
		fate, why := s.fateOf(cl)
		line := cl.Name() + ": " + [...]string{reused: "reused", untouched: "left alone", collides: "collides", deleted: "deleted",
			overwritten: "mounted by a new member", stranded: "not recovered"}[fate]
		if why != "" {
			line += "; it " + why
		}
		byFate[fate], lines[fate] = append(byFate[fate], cl), append(lines[fate], line)
	}
	// The first finding also lists the claims that are in order, so that each claim is named once.
	rest, sound := slices.Concat(lines[reused], lines[untouched]), true
	for _, fate := range []fate{deleted, overwritten, collides, stranded} {
		if len(byFate[fate]) == 0 {
			continue
		}
		f := s.describe(fate, byFate[fate], len(byFate[reused]))
		f.Tag, f.Evidence = fmt.Sprint(int(fate)), slices.Concat(lines[fate], rest, f.Evidence)
		s.hedge(&f, fate, byFate[fate])
		s.advise(&f, byFate[fate])
		s.reportOnWaking(f)
		rest, sound = nil, false
	}
	if sound && !s.running && len(s.pods) == 0 && s.p.Live.Covers(s.key(claimKind, "")) {
		s.checkWhole(rest)
	}
}

func names(claims []claim) string {
	var out []string
	for _, cl := range claims {
		out = append(out, cl.Name())
	}
	return rules.List(out)
}

func (s survey) describe(fate fate, claims []claim, reusable int) rules.Finding {
	f := rules.Finding{Severity: report.Warning, Effect: report.OperatorFails, Links: []string{source("util/k8sutil/pod_util.go")}}
	soon, when := slices.ContainsFunc(claims, s.isNext), ""
	if !soon {
		when = " once its numbering reaches them"
	}
	logged := fmt.Sprintf(`the operator logs "Member creation failed" and: persistentvolumeclaims %q already exists`, claims[0].Name())
	switch fate {
	case deleted:
		f.Effect, f.Evidence, f.Links = report.DataLoss, []string{logged, "the disk goes with the claim where its reclaim policy is Delete"}, append(f.Links, source("cluster/pod.go"))
		f.Message = fmt.Sprintf(`the operator fails with "already exists" and then deletes %s%s`, names(claims), when)
		if soon && s.startsAnew() {
			f.Severity = report.Error
		}
	case collides:
		f.Evidence = []string{logged, "it does no harm to an unlabelled claim, but brings back no member from it"}
		f.Message = fmt.Sprintf(`the operator does not see %s, and fails with "already exists" for ever%s`, names(claims), when)
		if soon && (s.startsAnew() || s.hasRunningPod()) {
			f.Severity = report.Error
		}
	case overwritten:
		f.Effect, f.Message = report.DataLoss, fmt.Sprintf("the operator starts new members on %s, and deletes the claims of any that fails to start", names(claims))
	default:
		f.Message = fmt.Sprintf("the operator cannot bring back the members of %s, so the cluster lacks their data", names(claims))
		if reusable == 0 && len(s.members) > 0 {
			f.Severity = report.Error
		}
	}
	if s.startsAnew() {
		f.Evidence = append(f.Evidence, `no claim is a member's, so it clears its state and builds an empty cluster: "Cluster does not exist so the operator is attempting to create it"`)
	}
	return f
}

// hedge makes a warning of a finding that what was not seen could cure.
func (s survey) hedge(f *rules.Finding, fate fate, claims []claim) {
	switch {
	case !s.p.Live.Covers(s.key(claimKind, "")):
		f.Evidence = append(f.Evidence, "this assumes that the claims are as Git has them, since live state does not cover "+claimKind)
	case fate != collides && !slices.ContainsFunc(claims, func(cl claim) bool { return !cl.assumed }):
		f.Evidence = append(f.Evidence, "these claims have no status yet, so their phase is assumed")
	case fate != collides && !s.podsKnown():
		f.Evidence = append(f.Evidence, "this assumes that their members have no pods, since live state does not cover Pod")
	default:
		return
	}
	f.Severity = report.Warning
}

func (s survey) advise(f *rules.Finding, claims []claim) {
	var commands []string
	for _, cl := range claims {
		commands = append(commands, s.mend(cl)...)
	}
	if len(commands) == 0 {
		f.Advice = []string{stayAsleep, "Restore the missing claims, or give spec.servers the names and volumeMounts that it had when the cluster last ran."}
		return
	}
	f.Advice = append([]string{stayAsleep, "Run these in order; a labelled claim that is not Bound or has no path gets deleted."}, commands...)
	for _, word := range [][2]string{
		{"NODE", "a node on which the member may run"}, {"CLASS", "the member's name in spec.servers"},
		{"PATH", "where the member mounted the volume"}, {"VERSION", "the version of Couchbase Server that wrote the data"},
	} {
		if slices.ContainsFunc(commands, func(command string) bool { return strings.Contains(command, "="+word[0]) }) {
			f.Advice = append(f.Advice, word[0]+" is "+word[1]+".")
		}
	}
}

// checkWhole is for a cluster without pods, none of whose claims is at fault.
func (s survey) checkWhole(lines []string) {
	f := rules.Finding{Severity: report.Info, Effect: report.OperatorFails, Evidence: lines, Links: []string{source("cluster/reconcile.go")}}
	state, _ := s.state()
	switch {
	case slices.ContainsFunc(s.p.Findings, func(other rules.Finding) bool { return other.Rule() == staleOwner().ID && other.Resource == s.Key }):
		return // The claims will be gone before the operator can use them.
	case len(s.members) > 0:
		f.Message = fmt.Sprintf(`the operator brings back %d of %d members from their claims: "Pod recovering"`, len(s.members), s.size())
		if len(s.members) < s.size() {
			f.Advice = []string{"If the cluster had more members when it last ran, restore their claims first."}
		}
	case s.size() > 0 && (has(state, "uuid") || s.Live.Str("status", "clusterId") != ""):
		f.Severity, f.Effect = report.Warning, report.DataLoss
		f.Message = fmt.Sprintf("the operator clears the state of %s and builds an empty cluster, as none of its claims is left", s.Key.Name)
		f.Evidence = append(f.Evidence, `it logs "Cluster does not exist so the operator is attempting to create it"`)
		f.Advice = []string{"Keep spec.hibernate true until the claims are restored, with their labels and annotations."}
	default:
		return
	}
	s.reportOnWaking(f)
}
