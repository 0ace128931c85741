#!/usr/bin/env bash
# Puts the real programs that tests use into .tools/bin, unless PATH has them.
#
#   scripts/tools.sh [PROGRAM...]
#
# It tries conda-forge through micromamba, and then Go. A program that it cannot get is no error:
# the tests that need it are skipped by name, or fail under CI=true.
set -uo pipefail
tools=$(cd "$(dirname "$0")/.." && pwd)/.tools
kubernetes=1.34
mkdir -p "$tools/bin" || exit
PATH=$tools/bin:$PATH

have() {
  case $1 in
  helm) [[ $(helm version --short 2>/dev/null) == v3.* ]] ;;
  # kubectl may be one minor version behind the server.
  kubectl) [[ $(kubectl version --client 2>/dev/null) =~ Client\ Version:\ v1\.([0-9]+) ]] && ((BASH_REMATCH[1] >= ${kubernetes#*.} - 1)) ;;
  # Some builds print no version. Formatters came with version 2.
  golangci-lint) [[ $(golangci-lint --help 2>/dev/null) == *formatters* ]] ;;
  # Debian keeps PostgreSQL's server off PATH.
  initdb) type -P initdb >/dev/null || compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null ;;
  *) type -P "$1" >/dev/null ;;
  esac
}

link() { [[ -x $1 ]] && ln -sf "$1" "$tools/bin/"; }

# Each package has a folder of its own, so one that a platform lacks does not hold up the rest.
# Only the program is linked, since a package may bring its own git or perl.
from_conda() {
  local package
  case $1 in
  kube-apiserver | kube-controller-manager) package=kubernetes-server=$kubernetes ;;
  kubectl) package=kubernetes-client=$kubernetes ;;
  helm) package=kubernetes-helm=3 ;;
  kustomize) package=kustomize=5 ;;
  initdb) package=postgresql ;;
  gitea) package=gitea=1.25 ;;
  golangci-lint) package=golangci-lint=2.12 ;;
  *) package=$1 ;;
  esac
  local prefix=$tools/conda/${package%=*}
  link "$prefix/bin/$1" && return
  type -P micromamba >/dev/null && rm -rf "$prefix" &&
    micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$package" &&
    link "$prefix/bin/$1"
}

go_install() { GOBIN=$tools/bin go install "$1"; }

envtest_tried=''
from_envtest() {
  if [[ ! $envtest_tried ]]; then
    envtest_tried=yes envtest=''
    have setup-envtest || go_install sigs.k8s.io/controller-runtime/tools/setup-envtest@v0.25.3 || return
    envtest=$(setup-envtest use "$kubernetes.x" --bin-dir "$tools/envtest" --print path)
  fi
  [[ $envtest ]] && link "$envtest/$1"
}

from_go() {
  case $1 in
  kube-apiserver | etcd | kubectl) from_envtest "$1" ;;
  helm) go_install helm.sh/helm/v3/cmd/helm@v3.22.1 ;;
  kustomize) go_install sigs.k8s.io/kustomize/kustomize/v5@v5.8.1 ;;
  golangci-lint) go_install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.12.2 ;;
  *) return 1 ;;
  esac
}

(($#)) || set -- kube-apiserver kube-controller-manager etcd kubectl helm kustomize gitea initdb
for program; do
  have "$program" && continue
  echo "tools: getting $program" >&2
  log=$tools/$program.log
  { from_conda "$program" || from_go "$program"; } >"$log" 2>&1 </dev/null
  hash -r
  if have "$program"; then
    rm -f "$log"
  else
    echo "tools: COULD NOT GET $program; install it or micromamba (see .tools/$program.log)" >&2
  fi
done
