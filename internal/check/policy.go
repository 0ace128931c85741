package check

import (
	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/report"
	"github.com/driftlens/driftlens/rules"
)

func (r *run) rules() []rules.Rule { return Rules() }

func (w *writer) admit(*report.Finding, []rendered.Cause) bool { return true }
