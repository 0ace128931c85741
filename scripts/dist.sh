#!/usr/bin/env bash
# Builds an archive for each platform, and their checksums. docs/install.md describes VERSION, PLATFORMS and DIST.
set -euo pipefail
cd "$(dirname "$0")/.."
# The second keeps macOS's tar from adding its own files.
export CGO_ENABLED=0 COPYFILE_DISABLE=1

version=${VERSION:-$(git describe --tags --always --dirty 2>/dev/null || echo devel)}
read -ra platforms <<<"${PLATFORMS:-linux/amd64 linux/arm64 darwin/amd64 darwin/arm64}"
dist=${DIST:-dist}

fail() {
  echo "dist: $*" >&2
  exit 1
}
[[ $version =~ ^[A-Za-z0-9._+-]+$ ]] || fail "VERSION takes letters, digits and ._+- and not '$version'"
for platform in "${platforms[@]}"; do
  [[ $platform =~ ^(linux|darwin)/(amd64|arm64)$ ]] || fail "PLATFORMS takes linux or darwin with amd64 or arm64, as in linux/arm64, and not '$platform'"
done

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Only linker flags differ from `make build`, so the two share their compiled packages.
build() {
  [[ -e $work/$1/driftlens ]] ||
    GOOS=${1%/*} GOARCH=${1#*/} go build -ldflags="-s -w -X main.version=$version" -o "$work/$1/driftlens" ./cmd/driftlens
}

host=$(go env GOHOSTOS)/$(go env GOHOSTARCH)
build "$host"
common=$work/common
mkdir -p "$common/completions" "$work/out"
"$work/$host/driftlens" completion bash >"$common/completions/driftlens.bash"
"$work/$host/driftlens" completion zsh >"$common/completions/_driftlens"
"$work/$host/driftlens" completion fish >"$common/completions/driftlens.fish"
cp -R README.md CONTRIBUTING.md docs examples deploy "$common"

# A link to source that stays behind becomes plain text.
find "$common" -name '*.md' | while read -r page; do
  { grep -oE '\]\([^):#]+' "$page" || true; } | cut -c 3- | sort -u | while read -r target; do
    [[ ! -e ${page%/*}/$target ]] || continue
    sed -E "s|\[([^]]*)\]\($target(#[^)]*)?\)|\1|g" "$page" >"$work/page"
    mv "$work/page" "$page"
  done
done

# Unpacked by root, the files must not belong to whoever has the builder's user id.
owner=(--uid 0 --gid 0)
[[ $(tar --version) != *GNU* ]] || owner=(--owner 0 --group 0)

for platform in "${platforms[@]}"; do
  name=driftlens_${version}_${platform/\//_}
  echo "$dist/$name.tar.gz"
  build "$platform"
  mkdir -p "$work/$name"
  cp -R "$work/$platform/driftlens" "$common"/* "$work/$name"
  chmod -R u=rwX,go=rX "$work/$name"
  tar "${owner[@]}" --numeric-owner -czf "$work/out/$name.tar.gz" -C "$work" "$name"
done

sum=(shasum -a 256)
! command -v sha256sum >/dev/null || sum=(sha256sum)
(cd "$work/out" && "${sum[@]}" driftlens_*.tar.gz >checksums.txt)

# An earlier run's archives go only now that all has been built.
mkdir -p "$dist"
rm -f "$dist"/driftlens_*.tar.gz
mv "$work"/out/* "$dist"
echo "$dist/checksums.txt"
