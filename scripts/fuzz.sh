#!/usr/bin/env bash
# Runs each fuzz target whose name matches $FUZZ for $FUZZTIME, as go test takes only one at a time.
# Arguments narrow the search to folders. A failing input is written to the package's testdata/fuzz.
set -uo pipefail

status=0
while IFS=: read -r file line; do
	target=${line#func }
	[[ $target =~ ${FUZZ:-.} ]] || continue
	echo "${file%/*} $target"
	go test "./${file%/*}" -run '^$' -fuzz "^$target\$" -fuzztime "${FUZZTIME:-10s}" -fuzzminimizetime 5s -parallel 1 </dev/null || status=1
done < <(grep -rEo --include='*_test.go' --exclude-dir=node_modules '^func Fuzz\w*' "${@:-.}" | sort)
exit $status
