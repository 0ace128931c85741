package check

import (
	"slices"

	"github.com/driftlens/driftlens/rules"
	"github.com/driftlens/driftlens/rules/couchbase"
	"github.com/driftlens/driftlens/rules/pg"
	"github.com/driftlens/driftlens/rules/pgdeployer"
	"github.com/driftlens/driftlens/rules/psmdb"
	"github.com/driftlens/driftlens/rules/pxc"
)

// Rules returns the built-in rules in the order in which they run. Those that know an operator come first, so
// that the general ones do not report what they have explained.
func Rules() []rules.Rule {
	return slices.Concat(psmdb.Rules(), pgdeployer.Rules(), pg.Rules(), pxc.Rules(), couchbase.Rules(), rules.General())
}
