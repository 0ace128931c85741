package rules

// General returns the rules that apply to any chart, in the order in which they run: one that knows a
// difference's cause comes before one that would only report the difference.
func General() []Rule {
	return []Rule{
		refusedSync(), failingDiff(), unstableOutput(), sharedObject(),
		autoscaler(), aggregatedRole(), injectedCA(), vanishingJob(),
		droppedField(), neverSettles(), lostEntry(), repeatedObject(),
		liveDrift(), controllerWrites(), churn(), extraObject(),
		dataLoss(), rollout(),
		unreadValue(), misreadValue(), swallowedValue(), overriddenValue(), helm4(),
	}
}
