package report

import (
	"fmt"
	"strings"
)

// sample holds one of everything that a view can show.
func sample() *Report {
	ref := func(kind, name string) Ref { return Ref{Kind: kind, Namespace: "db", Name: name} }
	value := func(path string, line int, text string) Cause {
		return Cause{Path: path, Role: "value", File: "envs/prod values.yaml", Line: line, Text: text}
	}
	changed := func(fields ...Field) *Diff { return &Diff{Action: Changed, Fields: fields} }
	tag := Field{Path: "spec.template.spec.containers[name=db].image", Action: Changed, Before: "db:1", After: "db:2", Causes: []Cause{value("image.tag", 3, "  tag: 2")}}
	label := Field{Path: "metadata.labels.version", Action: Changed, Before: "v1", After: "v2", Causes: []Cause{value("version", 1, "version: v2")}}
	drift := Field{Path: "spec.replicas", Action: Changed, Before: "5", After: "3", Drift: true, Manager: "kubectl-edit", Causes: []Cause{{Path: "replicas", Role: "default"}}}
	hidden := Field{Path: "metadata.annotations.owner", Action: Removed, Before: "ops", Hidden: true}
	lines := Field{Path: `data["db.conf"]`, Action: Changed, Lines: "@@ -1,2 +1,2 @@\n port=1\n-cache=1G\n+cache=2G\n"}
	long := Field{Path: "data.flags", Action: Changed, Before: strings.Repeat("x", 300) + "old", After: strings.Repeat("x", 300) + "new" + strings.Repeat("y", 300)}
	var job strings.Builder
	for i := range 20 {
		fmt.Fprintf(&job, "key%d: value\n", i)
	}
	set := ref("StatefulSet", "main")
	r := &Report{
		SchemaVersion: SchemaVersion, Base: "main", Live: "cluster", Unaffected: []string{"dns"}, NotChecked: []string{"ApplicationSet previews: its generator needs a forge"},
		Apps: []App{
			{Name: "cache", Namespace: "cache", Resources: []Resource{{Ref: ref("Service", "cache"), Sync: Synced}}},
			{
				Name: "main", Namespace: "db", File: "apps/main.yaml", Line: 1,
				NotChecked: []string{"Secret data: only its keys were compared"},
				Restarts:   []Workload{{Kind: "StatefulSet", Name: "main", Pods: 3, Note: "the primary steps down"}},
				MayRestart: []Workload{{Kind: "Deployment", Name: "proxy"}},
				Findings: []Finding{
					{Rule: "live/drift", Severity: Warning, Effect: LiveDrift, Message: "kubectl-edit changed spec.replicas", Resource: &set, Causes: drift.Causes},
					{
						Rule: "db/issuer", Severity: Error, Effect: OperatorFails, Introduced: true, Resource: &set, Field: "spec.tls",
						Message: "the operator will fail on every pass, because TLS is off while an issuer is set, and no later change will reach the database",
						Causes: []Cause{
							value("tls.issuer", 104, "  issuer: ca"), {Path: "unsafe.tls", Role: "unset"}, value("tls.mode", 9, "  mode: disabled"),
							{Path: "tls.ca", Role: "removed", File: "envs/common.yaml"}, {Role: "template", File: "templates/db.yaml", Repo: "chart db 1.0", Line: 7},
						},
						Evidence: []string{"the operator refuses this pair"}, Advice: []string{"turn TLS on", "or remove the issuer"}, Links: []string{"https://example.com/tls"},
						Fix: &Fix{Summary: "remove the issuer", Verified: true, Patch: "--- a/values.yaml\n+++ b/values.yaml\n@@ -104 +103,0 @@\n-  issuer: ca\n"},
					},
				},
				Silenced: []Finding{{Rule: "values/unused", Severity: Warning, Effect: IgnoredValue, Message: "team does nothing", Introduced: true, Reason: "a script reads it"}},
				Resources: []Resource{
					{Ref: ref("ConfigMap", "main"), Sync: OutOfSync, Change: changed(label, lines, long), Live: changed(label, lines, long)},
					{Ref: Ref{Kind: "CustomResourceDefinition", Name: "dbs.example.com"}, Change: &Diff{Action: Changed, Summary: []string{"v1 gains spec.tls"}}},
					{Ref: ref("Job", "migrate"), Hook: "PreSync", Change: &Diff{Action: Added, Object: job.String(), Causes: []Cause{value("migrate", 2, "migrate: true")}}},
					{Ref: ref("Secret", "gone"), Sync: OutOfSync, Live: &Diff{Action: Added}},
					{Ref: ref("Service", "main"), Sync: Unknown, Change: changed(label, hidden)},
					{Ref: set, Sync: OutOfSync, Change: changed(label, tag), Live: changed(label, drift, tag)},
				},
			},
			{Name: "queue", Namespace: "mq", Cluster: "edge", Error: "values.yaml:3: did not find\nexpected key"},
		},
	}
	r.Verdict = r.Judge()
	return r
}

// filled returns a report with the text in every string that can come from a repository.
func filled(text string) *Report {
	causes := []Cause{{Path: text, Role: "value", File: text, Repo: text, Line: 1, Text: text}, {Path: text, Role: "unset"}}
	ref := Ref{Kind: text, Namespace: text, Name: text}
	finding := Finding{
		Rule: "a/b", Severity: Error, Introduced: true, Message: text, Resource: &ref, Field: text, Causes: causes, Reason: text,
		Evidence: []string{text}, Advice: []string{text}, Links: []string{text}, Fix: &Fix{Summary: text, Patch: text},
	}
	diff := &Diff{Action: Added, Object: text, Summary: []string{text}, Causes: causes, Fields: []Field{{Path: text, Before: text, After: text, Lines: text, Manager: text}}}
	workloads := []Workload{{Kind: text, Name: text, Note: text}}
	return &Report{Unaffected: []string{text}, NotChecked: []string{text}, Apps: []App{
		{Name: text, Error: text},
		{Name: text, Namespace: text, Cluster: text},
		{
			Name: text, NotChecked: []string{text}, Restarts: workloads, MayRestart: workloads, Findings: []Finding{finding}, Silenced: []Finding{finding},
			Resources: []Resource{{Ref: ref, Hook: text, Change: diff}},
		},
	}}
}
