package pgdeployer

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/internal/secret"
	"github.com/driftlens/driftlens/report"
	"github.com/driftlens/driftlens/rules"
	"github.com/driftlens/driftlens/rules/internal/openshift"
)

func invalidSetting() rules.Rule {
	return rules.Rule{
		ID:      "pg-deployer/invalid-setting",
		Summary: "The deployer's settings hold curly quotes or an invalid namespace.",
		Doc: "The API server accepts any text in a ConfigMap. Curly quotes are valid YAML and become part of the value; that is an error in a namespace, an image or " +
			"the installation's name, and a warning elsewhere. A space after a comma in `namespace` is trimmed by Ansible, and then refused by the operator.",
		Remedy:  "Use straight quotes, and no spaces in `namespace`.",
		Effects: []report.Effect{report.OperatorFails},
		Run: forEach(func(p *rules.Pass, d *deployer) {
			switch {
			case errors.Is(d.unreadable, errSyntax):
				p.Report(rules.Finding{Severity: report.Warning, Effect: report.OperatorFails, Resource: d.configMap, Field: settingsField,
					Blame:   []rules.Blame{{In: d.settingsIn, Key: d.configMap}},
					Message: fmt.Sprintf("%s stops when it loads its settings: %s is no valid YAML map", d.key, settingsFile), Advice: []string{"Correct the text."}})
			case d.unreadable != nil:
				p.Skip("the settings in %s: %v", d.configMap, d.unreadable)
			case d.settings == nil:
				p.Skip("the settings of %s: no app renders the ConfigMap that it reads /conf/%s from", d.key, settingsFile)
			default:
				d.checkQuotes(p)
				d.checkNamespaceNames(p)
			}
		}),
	}
}

func (d *deployer) checkQuotes(p *rules.Pass) {
	var fatal, other, secrets []string
	for _, key := range d.settings.keys {
		switch value := d.settings.raw(key); {
		case strings.TrimLeft(value, curlyQuotes) == value || strings.TrimRight(value, curlyQuotes) == value:
		case secret.Named(key):
			secrets = append(secrets, key)
		case slices.Contains([]string{"namespace", "pgo_operator_namespace", "pgo_installation_name", "pgo_image_prefix", "pgo_image_tag"}, key):
			fatal = append(fatal, key)
		default:
			other = append(other, key)
		}
	}
	f := rules.Finding{Severity: report.Warning, Effect: report.OperatorFails, Tag: "quotes", Advice: []string{"Use straight quotes."}, Links: []string{thread}}
	// A password has a finding of its own, so that the patch for the others does not hold it.
	if len(secrets) > 0 {
		f.Message = fmt.Sprintf("the curly quotes around %s become part of the secret, so it is not the one that was meant", rules.List(secrets))
		d.report(p, f, secrets...)
	}
	keys := slices.Concat(fatal, other)
	if len(keys) == 0 {
		return
	}
	f.Message = fmt.Sprintf("the curly quotes around %s become part of the value, which the deployer or the operator is likely to refuse", rules.List(keys))
	if len(fatal) > 0 {
		f.Severity, f.Message = report.Error, fmt.Sprintf("no operator starts: the curly quotes around %s become part of the value, which makes %s an invalid name", rules.List(keys), keys[0])
		f.Evidence = []string{fmt.Sprintf("%s is read as %s", keys[0], d.show(p, keys[0], d.settings.raw(keys[0])))}
	}
	f.Fixes = func(causes []rendered.Cause) []rules.Fix {
		fix := rules.Fix{Summary: "Use straight quotes"}
		for _, cause := range causes {
			if strings.ContainsAny(cause.Text, curlyQuotes) {
				fix.Edits = append(fix.Edits, rendered.Edit{Op: rendered.Clean, At: cause})
			}
		}
		return offered(fix)
	}
	d.report(p, f, keys...)
}

func offered(fix rules.Fix) []rules.Fix {
	if len(fix.Edits) == 0 {
		return nil
	}
	return []rules.Fix{fix}
}

// show prints a value of the few settings that are known to be no secret, and masks any other.
// The settings' own field cannot decide that: it is secret as a whole, as it holds a password.
func (d *deployer) show(p *rules.Pass, key, value string) string {
	if !slices.ContainsFunc([]string{"namespace", "namespace_mode", "_storage", "_image_tag", "_image_prefix", "_installation_name"}, func(end string) bool { return strings.HasSuffix(key, end) }) {
		return secret.Mask
	}
	return p.Show(d.key, object.Field(key), value)
}

func (d *deployer) checkNamespaceNames(p *rules.Pass) {
	list := d.settings.get("namespace")
	if list == "" || !d.settings.known("namespace") {
		return
	}
	for name := range strings.SplitSeq(list, ",") {
		if len(validation.IsDNS1123Label(name)) > 0 {
			d.report(p, rules.Finding{Severity: report.Error, Effect: report.OperatorFails, Tag: "name", Links: []string{source + "internal/ns/nslogic.go"},
				Message:  fmt.Sprintf("no operator starts: %s in namespace is no valid name", d.show(p, "namespace", name)),
				Evidence: []string{"the operator splits the list at commas, trims nothing, and exits with \"The following namespaces are invalid\""},
				Advice:   []string{"Write valid names, with only a comma between them."}}, "namespace")
			return
		}
	}
}

func repeatedSetting() rules.Rule {
	return rules.Rule{
		ID:      "pg-deployer/repeated-setting",
		Summary: "A key of the deployer's settings is written twice with different values.",
		Doc:     "Ansible prints a warning in the Job's log and keeps the last value. A key that is repeated with the same value is not reported.",
		Remedy:  "Write the key once.",
		Effects: []report.Effect{report.IgnoredValue},
		Run: withSettings(func(p *rules.Pass, d *deployer) {
			for _, key := range d.settings.keys {
				values, last := d.settings.written[key], d.settings.raw(key)
				if i := slices.IndexFunc(values, func(value string) bool { return value != last }); i >= 0 {
					d.report(p, rules.Finding{Severity: report.Warning, Effect: report.IgnoredValue, Advice: []string{"Write the key once."},
						Message:  fmt.Sprintf("the setting %s is written %d times, and only the last counts", key, len(values)),
						Evidence: []string{fmt.Sprintf("%s replaces %s", d.show(p, key, last), d.show(p, key, values[i]))}}, key)
				}
			}
		}),
	}
}

// The playbook's first check wants a value for the former, and its templates read the latter without a default.
const (
	neededWithValue = `pgo_operator_namespace pgo_installation_name pgo_admin_username pgo_admin_role_name pgo_admin_perms pgo_image_prefix
		pgo_image_tag pgo_client_version ccp_image_prefix ccp_image_tag create_rbac disable_auto_failover badger pgbadgerport metrics exporterport
		archive_mode archive_timeout scheduler_timeout db_user db_port db_replicas db_password_length
		primary_storage replica_storage backup_storage backrest_storage`
	neededAsKey = `ccp_image_pull_secret db_name db_password_age_days wal_storage sync_replication pgo_admin_password`
)

func missingSetting() rules.Rule {
	return rules.Rule{
		ID:      "pg-deployer/missing-setting",
		Summary: "The deployer's settings lack a key that the playbook needs.",
		Doc:     "Up to 1.3.0 the playbook has no default for some 35 keys, and the Job stops without one. From 1.4.0 it loads defaults first, so only a needed key that is set to nothing stops it.",
		Remedy:  "Add the keys, with the values of the release's `deploy/operator.yaml`.",
		Effects: []report.Effect{report.OperatorFails},
		Run: withSettings(func(p *rules.Pass, d *deployer) {
			if d.version == nil {
				p.Skip("which settings %s needs: its image's tag is no version", d.key)
			}
			empty, absent := d.lacking()
			keys := slices.Concat(empty, absent)
			if len(keys) == 0 {
				return
			}
			logged := fmt.Sprintf("'%s' is undefined", keys[0])
			if len(empty) > 0 {
				logged = "Please specify a value for variable " + keys[0]
			}
			d.report(p, rules.Finding{Severity: report.Error, Effect: report.OperatorFails, Links: []string{playbooks + "pgo-preflight/tasks/check_vars.yml"},
				Message:  fmt.Sprintf("%s stops with %q, and installs no operator", d.key, logged),
				Evidence: []string{"the settings lack " + strings.Join(keys, ", "), "deployers have defaults for absent keys only from " + builtInSince},
				Advice:   []string{"Add them, with the values of the release's deploy/operator.yaml."}}, keys[0])
		}),
	}
}

// lacking returns the keys that need a value and have none, and those that need only exist and do not.
func (d *deployer) lacking() (empty, absent []string) {
	s, bare := d.settings, d.before(builtInSince)
	for _, key := range strings.Fields(neededWithValue) {
		if s.has(key) && s.raw(key) == "" || !s.has(key) && bare {
			empty = append(empty, key)
		}
	}
	if !bare {
		return empty, nil
	}
	absent = strings.Fields(neededAsKey)
	for key, needed := range map[string]bool{
		"ccp_image_pull_secret_manifest": s.on("create_rbac"), "pgadmin_storage": !d.before("0.2.0"), "disable_telemetry": !d.before("1.3.0"),
	} {
		if needed {
			absent = append(absent, key)
		}
	}
	slices.Sort(absent)
	return empty, slices.DeleteFunc(absent, s.has)
}

// maxStorages is the number at which the playbook stops looking for storageN_name.
const maxStorages = 50

func undefinedStorage() rules.Rule {
	return rules.Rule{
		ID:      "pg-deployer/undefined-storage",
		Summary: "The deployer's settings name a storage that they do not define.",
		Doc: "`primary_storage`, `backup_storage`, `replica_storage` and a non-empty `wal_storage` must each match a `storageN_name`, or the operator exits at start; " +
			"from 1.4.0 the nine built-in ones count. A storage also needs its type, size and access mode, or the Job stops.",
		Remedy:  "Add `storage1_name`, `storage1_type`, `storage1_size` and `storage1_access_mode`.",
		Effects: []report.Effect{report.OperatorFails},
		Run: withSettings(func(p *rules.Pass, d *deployer) {
			f := rules.Finding{Severity: report.Error, Effect: report.OperatorFails, Links: []string{source + "internal/config/pgoconfig.go", thread},
				Advice: []string{"Define the storage with storageN_name, storageN_type, storageN_size and storageN_access_mode."}}
			names, incomplete := d.settings.storages()
			if len(incomplete) > 0 {
				f.Message = fmt.Sprintf("%s stops when it writes the operator's configuration: the settings lack %s", d.key, rules.List(incomplete))
				d.report(p, f, incomplete[0])
			}
			undefined := slices.DeleteFunc([]string{"primary_storage", "backup_storage", "replica_storage", "wal_storage"}, func(key string) bool {
				return d.settings.get(key) == "" || !d.settings.known(key) || slices.Contains(names, d.settings.get(key))
			})
			if len(undefined) > 0 && !strings.Contains(strings.Join(names, ""), computed) {
				f.Message = fmt.Sprintf("the operator exits at start with \"setting is invalid: %s is not defined\"", d.show(p, undefined[0], d.settings.get(undefined[0])))
				f.Evidence = []string{"no storageN_name matches " + rules.List(undefined)}
				d.report(p, f, undefined...)
			}
		}),
	}
}

// storages returns the names of the defined storages, and the keys that those definitions lack.
func (s *settings) storages() (names, lacking []string) {
	for n := 1; n < maxStorages; n++ {
		prefix := fmt.Sprintf("storage%d_", n)
		if s.get(prefix+"name") == "" {
			continue
		}
		names = append(names, s.get(prefix+"name"))
		for _, part := range []string{"access_mode", "size", "type"} {
			if !s.has(prefix+part) && s.defaults[prefix+"name"] == "" {
				lacking = append(lacking, prefix+part)
			}
		}
	}
	return names, lacking
}

func doubledSuffix() rules.Rule {
	const key, suffix = "ccp_image_tag", "-postgres-ha"
	return rules.Rule{
		ID:      "pg-deployer/doubled-suffix",
		Summary: "`ccp_image_tag` ends in `-postgres-ha` twice.",
		Doc:     "Charts 1.x add the suffix themselves, so a tag that has it names no image. A PerconaPGCluster names its own images and is not affected.",
		Remedy:  "Take the suffix off the value.",
		Effects: []report.Effect{report.IgnoredValue},
		Run: withSettings(func(p *rules.Pass, d *deployer) {
			if tag := d.settings.get(key); strings.HasSuffix(tag, suffix+suffix) {
				d.report(p, rules.Finding{Severity: report.Warning, Effect: report.IgnoredValue, Advice: []string{"Take " + suffix + " off the value; the chart adds it."},
					Message:  fmt.Sprintf("%s becomes %s, a tag that does not exist", key, d.show(p, key, tag)),
					Evidence: []string{"it is the operator's default only: a PerconaPGCluster names its own images"},
					Fixes:    setValue("Take the suffix off "+key, key, strings.TrimSuffix(tag, suffix+suffix))}, key)
			}
		}),
	}
}

// setValue offers to change a chart's value that has the setting's name.
func setValue(summary, key, value string) func([]rendered.Cause) []rules.Fix {
	return func(causes []rendered.Cause) []rules.Fix {
		fix := rules.Fix{Summary: summary}
		for _, cause := range causes {
			if cause.Role == rendered.UserValue && cause.Path.LastKey() == key {
				fix.Edits = append(fix.Edits, rendered.Edit{Op: rendered.Set, At: cause, Value: value})
			}
		}
		return offered(fix)
	}
}

func fsGroup() rules.Rule {
	const key, group = "disable_fsgroup", 26
	return rules.Rule{
		ID:      "pg-deployer/openshift-fsgroup",
		Summary: "`disable_fsgroup: \"false\"` on OpenShift.",
		Doc: "The operator detects OpenShift only where the key is absent; `deploy/operator.yaml` has it from 1.0.0 to 1.2.0. Pods then ask for fsGroup 26, which the " +
			"restricted SCC refuses. OpenShift is known by a live Namespace's range of groups. It is a warning, as the pods may have been given another SCC.",
		Remedy:  "Take the key out, or set it to `\"true\"`.",
		Effects: []report.Effect{report.OperatorFails},
		Run: withSettings(func(p *rules.Pass, d *deployer) {
			if !slices.Contains([]string{"false", "no", "off"}, strings.ToLower(d.settings.get(key))) || !d.settings.placed() {
				return
			}
			for _, namespace := range d.settings.listed() {
				if evidence := openshift.RefusesGroup(p.Live, namespace, group); evidence != "" {
					d.report(p, rules.Finding{Severity: report.Warning, Effect: report.OperatorFails, Links: []string{source + "internal/config/pgoconfig.go"},
						Message:  fmt.Sprintf("database pods in %s ask for fsGroup %d, which OpenShift's restricted SCC refuses", namespace, group),
						Evidence: []string{evidence, key + " turns the operator's detection of OpenShift off"},
						Advice:   []string{"Take " + key + " out, or set it to \"true\"."}, Fixes: setValue("Turn the fsGroup off", key, "true")}, key)
					return
				}
			}
		}),
	}
}
