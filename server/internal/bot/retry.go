package bot

import (
	"slices"
	"time"

	"github.com/driftlens/driftlens/internal/forge"
	"github.com/driftlens/driftlens/internal/outage"
	"github.com/driftlens/driftlens/internal/store"
	"github.com/driftlens/driftlens/report"
)

// The pauses before retries triple, and add up to about 14 hours.
const (
	firstRetry = 5 * time.Second
	maxRetries = 9
)

// retries returns the job that checks a pull request again, where its result is that of an outage.
// The result is shown meanwhile, as a status that stays pending would not name the cause.
func (p *pull) retries(id string, result forge.Result) []store.Job {
	away := outage.In(result.Failure) ||
		result.Report != nil && slices.ContainsFunc(result.Report.Apps, func(a report.App) bool { return outage.In(a.Error) })
	if !away || p.record.Retries >= maxRetries {
		return nil
	}
	pause := firstRetry
	for range p.record.Retries {
		pause *= 3
	}
	return []store.Job{pullChanged{address: p.address, Retry: id, Received: time.Now().Add(pause)}}
}
