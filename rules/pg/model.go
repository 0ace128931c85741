package pg

import (
	"slices"
	"strings"

	"github.com/driftlens/driftlens/internal/object"
)

// parts is a set of a cluster's components.
type parts int

const (
	// primary is the first Deployment of a 1.x cluster; replicas are its others, and all instances of a 2.x cluster.
	primary parts = 1 << iota
	replicas
	pgBouncer
	repository

	nothing  parts = 0
	database       = primary | replicas
	all            = database | pgBouncer | repository
)

// row says what restarts when one of its fields of the spec changes. List items are left out of a field, and * is any key.
type row struct {
	fields      string
	sure, maybe parts
}

// model is the rows of the operator versions that were read. The longest field that matches counts, and where
// none does, everything may restart. A field under instances concerns only its own set.
type model struct {
	versions string
	rows     []row
	link     string
}

func modelOf(g generation) model {
	if g == v1 {
		return model{">=1.3.0 <1.7.0", []row{
			{"pgPrimary.image pgPrimary.resources pgPrimary.tolerations pgPrimary.annotations pgPrimary.affinity pgPrimary.volumeSpec.size", database, nothing},
			{"pmm pgBadger securityContext userLabels tablespaceStorages backup.storages.*.bucket", database, nothing},
			{"keepData keepBackups pgPrimary backup.storages backup.storageTypes", nothing, database},
			{"tlsOnly sslCA sslSecretName sslReplicationSecretName", database | pgBouncer, nothing},
			{"pgReplicas.hotStandby.resources", replicas, nothing},
			{"pgReplicas", nothing, replicas},
			{"pgBouncer.image pgBouncer.resources pgBouncer.affinity", pgBouncer, nothing},
			{"pgBouncer", nothing, pgBouncer},
			{"backup.backrestRepoImage backup.resources backup.affinity", repository, nothing},
			{"backup.volumeSpec backup.imagePullPolicy", nothing, repository},
			{"pgReplicas.hotStandby.size pgBouncer.size backup.schedule backup.image disableAutofail upgradeOptions.schedule upgradeOptions.versionServiceEndpoint", nothing, nothing},
			{"pgPrimary.expose pgReplicas.hotStandby.expose pgBouncer.expose", nothing, nothing},
		}, sourceV1 + "percona/controllers/pgc/pgc.go"}
	}
	return model{">=2.2.0 <3.1.0", []row{
		{"crVersion metadata imagePullPolicy imagePullSecrets", all, nothing},
		{"image pmm port", database, nothing},
		{"instances.resources instances.affinity instances.tolerations instances.topologySpreadConstraints instances.priorityClassName " +
			"instances.securityContext instances.sidecars instances.metadata instances.env instances.envFrom", database, nothing},
		{"instances patroni extensions postgresVersion", nothing, database},
		{"backups.pgbackrest.image", database | repository, nothing},
		{"backups.pgbackrest.repoHost backups.pgbackrest.metadata", repository, nothing},
		{"backups", nothing, database | repository},
		{"proxy.pgBouncer.image proxy.pgBouncer.resources proxy.pgBouncer.affinity proxy.pgBouncer.tolerations proxy.pgBouncer.sidecars proxy.pgBouncer.metadata", pgBouncer, nothing},
		{"proxy", nothing, pgBouncer},
		// PostgreSQL may restart inside its pod for a new parameter, but the pod stays.
		{"patroni.dynamicConfiguration", nothing, nothing},
		{"instances.replicas instances.minAvailable proxy.pgBouncer.replicas proxy.pgBouncer.minAvailable users expose exposeReplicas proxy.pgBouncer.expose", nothing, nothing},
		{"backups.pgbackrest.repos.schedules backups.pgbackrest.manual backups.pgbackrest.jobs", nothing, nothing},
	}, sourceV2 + "internal/controller/postgrescluster/instance.go"}
}

// lookup returns the row of a field, which starts with spec.
func (m model) lookup(field object.Path) row {
	var keys []string
	for _, step := range field[1:] {
		if !step.Item {
			keys = append(keys, step.Key)
		}
	}
	best, longest := row{maybe: all}, 0
	for _, r := range m.rows {
		for _, name := range strings.Fields(r.fields) {
			pattern := strings.Split(name, ".")
			if len(pattern) > longest && len(pattern) <= len(keys) &&
				slices.EqualFunc(pattern, keys[:len(pattern)], func(want, key string) bool { return want == key || want == "*" }) {
				best, longest = r, len(pattern)
			}
		}
	}
	return best
}
