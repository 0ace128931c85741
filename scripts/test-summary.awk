# Shortens the output of `go test -v`, and ends it with what was skipped.
/^=== (RUN|PAUSE|CONT|NAME) / || /^ *--- PASS: / || /^PASS$/ || /\[no test files\]$/ { next }
/^ *--- SKIP: / { skipped = skipped "\n  " $3 }
/THE REAL PERCONA CHARTS WERE NOT TESTED/ { percona = 1 }
{ print; fflush() }
END {
	if (skipped) print "\nSKIPPED, for the reasons given above:" skipped
	if (percona) {
		print "\n*** THE REAL PERCONA CHARTS WERE NOT TESTED ***"
		print "*** Set PERCONA_CHARTS to a clone of percona/percona-helm-charts with its tags. ***"
	}
}
