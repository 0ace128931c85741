package check

import (
	"context"

	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/report"
	"github.com/driftlens/driftlens/rules"
)

func (w *writer) fix(context.Context, rules.Finding, []rendered.Cause) *report.Fix { return nil }
