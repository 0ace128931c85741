package rules

// General returns the rules that apply to any chart, in the order in which they run: one that knows a
// difference's cause comes before one that would only report the difference.
func General() []Rule {
	return []Rule{
		unstableOutput(),
		liveDrift(), controllerWrites(), extraObject(),
		unreadValue(), helm4(),
	}
}
