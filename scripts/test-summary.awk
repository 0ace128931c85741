# Shortens the output of `go test -v`: a package's log shows only where it fails, and the end lists what was skipped.
/^=== (RUN|PAUSE|CONT|NAME) / || /^ *--- PASS: / || /^PASS$/ || /\[no test files\]$/ { next }
/^ *--- SKIP: / { skipped = skipped "\n  " $3; next }
/THE REAL PERCONA CHARTS WERE NOT TESTED/ { percona = 1 }
/SKIPPED / { print; next }
/^ok / { count = 0; print; fflush(); next }
{ held[++count] = $0 }
/^FAIL/ { release() }
function release(i) {
	for (i = 1; i <= count; i++) print held[i]
	count = 0
	fflush()
}
END {
	release()
	if (skipped) print "\nSKIPPED, for the reasons given above:" skipped
	if (percona) {
		print "\n*** THE REAL PERCONA CHARTS WERE NOT TESTED ***"
		print "*** Set PERCONA_CHARTS to a clone of percona/percona-helm-charts with its tags. ***"
	}
}
