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

# Someone turns the logs up to look into the crash, and forgets to turn them down.
kubectl -n mongodb set env deployment/psmdb-operator LOG_LEVEL=DEBUG

snapshot=$("${DRIFTLENS:-$examples/../bin/driftlens}" snapshot "$repo" --mirror "$mirror")
echo "$snapshot" >"$examples/demo-snapshot.yaml"
