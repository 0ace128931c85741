#!/usr/bin/env bash
# Records demo-snapshot.yaml. It writes to the cluster, so give it an empty one that you will throw away.
set -euo pipefail
export KUBECONFIG
KUBECONFIG=$(realpath "${1:?usage: record-snapshot.sh KUBECONFIG}")
examples=$(cd "$(dirname "$0")" && pwd)
repo=$(mktemp -d)
trap 'rm -rf "$repo"' EXIT
cp -R "$examples/demo/." "$repo"
mirror=https://git.example.com/platform/gitops.git=$repo

# These fail, and so stop the script, on a cluster that is in use.
kubectl create namespace argocd
kubectl create namespace mongodb
kubectl create -f "$examples/argocd-cm.yaml"

# What Argo CD does under ServerSideApply=true with label tracking. It does not label CRDs.
sync() { kubectl apply --server-side --field-manager argocd-controller -n mongodb -f "$1"; }
sync "$repo/charts/psmdb-operator/crds"
kubectl wait --for condition=Established -f "$repo/charts/psmdb-operator/crds"
for app in psmdb-operator psmdb-db; do
  helm template "$app" "$repo/charts/$app" -n mongodb -f "$repo/values/$app.yaml" |
    kubectl label --local -f - -o yaml "app.kubernetes.io/instance=$app" | sync -
done

# What the operator does whenever it gets past the crash: each new pair of certificates changes the pods' hashes.
owner=$(kubectl -n mongodb get perconaservermongodb psmdb-db -o 'jsonpath={.metadata.uid}')
hash() { echo "$1" | md5sum | cut -d ' ' -f 1; }
for round in 1 2 3 4 5 6; do
  kubectl apply --server-side --field-manager percona-server-mongodb-operator -n mongodb -f - <<YAML
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: psmdb-db-rs0
  ownerReferences: [{apiVersion: psmdb.percona.com/v1, kind: PerconaServerMongoDB, name: psmdb-db, uid: $owner, controller: true}]
spec:
  replicas: 3
  serviceName: psmdb-db-rs0
  updateStrategy: {type: OnDelete}
  selector: {matchLabels: {app: psmdb-db-rs0}}
  template:
    metadata:
      labels: {app: psmdb-db-rs0}
      annotations: {percona.com/ssl-hash: $(hash "ssl $round"), percona.com/ssl-internal-hash: $(hash "internal $round")}
    spec: {containers: [{name: mongod, image: "percona/percona-server-mongodb:7.0.8-5"}]}
YAML
  sleep 10
  kubectl -n mongodb delete pod -l app=psmdb-db-rs0
done

# Someone turns the logs up to look into the crash, and forgets to turn them down.
kubectl -n mongodb set env deployment/psmdb-operator LOG_LEVEL=DEBUG

snapshot=$("${DRIFTLENS:-$examples/../bin/driftlens}" snapshot "$repo" --mirror "$mirror")
echo "$snapshot" >"$examples/demo-snapshot.yaml"
