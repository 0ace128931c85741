package server

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/gin-gonic/gin"
	"golang.org/x/sync/semaphore"

	"github.com/driftlens/driftlens/internal/check"
	"github.com/driftlens/driftlens/internal/detail"
	"github.com/driftlens/driftlens/internal/page"
	"github.com/driftlens/driftlens/internal/store"
	"github.com/driftlens/driftlens/report"
)

const (
	// What was typed may hold secrets, so a what-if cannot wait in the queue, which is stored.
	maxWhatIfRequests = 16
	maxWhatIfRuns     = 2
	whatIfWait        = 30 * time.Second
	whatIfTime        = 2 * time.Minute
	// maxWhatIfBodyBytes leaves room for a form's escapes, which take six bytes for a line's end.
	maxWhatIfBodyBytes = 6*maxValuesBytes + maxBodyBytes
	// maxRefusedBodyBytes bounds a body that finds no room, and is read only to be given back.
	maxRefusedBodyBytes = 512 << 10
)

// whatIfs takes requests to check edited files. Nothing that was typed may be logged or stored, except as Checker.WhatIf returns it.
type whatIfs struct {
	service *service
	// requests bounds the bodies in memory, and runs the work on them.
	requests, runs *semaphore.Weighted
}

func newWhatIfs(s *service) *whatIfs {
	return &whatIfs{s, semaphore.NewWeighted(maxWhatIfRequests), semaphore.NewWeighted(maxWhatIfRuns)}
}

func (h *whatIfs) post(c *gin.Context) {
	p, ok := h.service.findApp(c)
	if !ok {
		return
	}
	if p.Detail == nil {
		refuseWith(c, http.StatusConflict, "this report was stored without its files; run the check again")
		return
	}
	next, refusal := "", whatIfsBusy()
	if h.requests.TryAcquire(1) {
		defer h.requests.Release(1)
		if p.Edits, refusal = readEdits(c, p.Detail, maxWhatIfBodyBytes); refusal == nil {
			next, refusal = h.try(c, p)
		}
	} else if p.Edits, _ = readEdits(c, p.Detail, maxRefusedBodyBytes); len(p.Edits) == 0 {
		refusal.Detail += ", by going back to the page that has your edits"
	}
	if refusal != nil {
		refusal.advise(c)
		p.Refusal = refusal.Detail
		show(c, refusal.Status, p)
		return
	}
	c.Redirect(http.StatusSeeOther, next)
}

// readEdits returns the posted text of files, by name. Where that is too long it still does, so that it is not lost.
func readEdits(c *gin.Context, shown *detail.Detail, limit int64) (map[string]string, *problem) {
	form, refusal := readForm(c, limit)
	edits, size := map[string]string{}, 0
	for _, field := range slices.Sorted(maps.Keys(form)) {
		number, isFile := strings.CutPrefix(field, "file-")
		if !isFile {
			continue
		}
		index, ok := readIndex(number, len(shown.Files))
		if !ok || !shown.Files[index].Editable {
			return nil, refuse(http.StatusBadRequest, "the form names a file that cannot be edited")
		}
		text := form.text(field)
		if !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
			return nil, refuse(http.StatusBadRequest, "%s is not UTF-8 text", shown.Files[index].Name)
		}
		edits[shown.Files[index].Name], size = text, size+len(text)
	}
	if size > maxValuesBytes {
		refusal = refuse(http.StatusRequestEntityTooLarge, "the files are over %d MiB together", maxValuesBytes>>20)
	}
	return edits, refusal
}

// try checks a page's edits, and returns the path of the page that shows the result.
func (h *whatIfs) try(c *gin.Context, p page.App) (string, *problem) {
	s, app := h.service, p.Report.Apps[p.Index]
	first, refusal := h.firstCheck(c, p.Check)
	if refusal != nil {
		return "", refusal
	}
	edits, refusal := editsSince(first.Detail, p.Detail, p.Edits)
	switch {
	case refusal != nil:
		return "", refusal
	case len(edits) == 0 && p.Check.Check.WhatIf != "":
		return appPath(first.Check.ID, first.Report, app), nil // Every edit was taken back.
	case len(edits) == 0:
		return "", refuse(http.StatusBadRequest, "nothing was edited")
	}
	// The configuration may have changed since the check.
	if refusal := s.admit(first.Check.Request); refusal != nil {
		return "", refusal
	}
	result, more, refusal := h.run(c.Request.Context(), first.Check, edits)
	if c.Request.Context().Err() != nil {
		return "", clientGone()
	} else if refusal != nil {
		return "", refusal
	}
	outcome, err := encodeOutcome(result, more)
	if err != nil {
		return "", internalProblem(c, err)
	}
	ctx, cancel := storeContext(c)
	defer cancel()
	request := first.Check.Request
	request.WhatIf = first.Check.ID
	stored, err := s.store.CreateWhatIf(ctx, request, outcome)
	if err != nil {
		return "", storeProblem(c, err)
	}
	s.log.Info("what-if finished", "request", requestID(c), "check", stored.ID, "of", first.Check.ID, "outcome", stored.Verdict)
	return appPath(stored.ID, result, app), nil
}

// firstCheck returns the check of the files as they are in Git, against which every edit is told.
func (h *whatIfs) firstCheck(c *gin.Context, p page.Check) (page.Check, *problem) {
	if p.Check.WhatIf == "" {
		return p, nil
	}
	first, refusal := h.service.loadCheck(c, p.Check.WhatIf)
	if refusal != nil && refusal.Status == http.StatusNotFound {
		refusal = refuse(http.StatusGone, "the check that this what-if was made from has expired; start a new one")
	}
	return first, refusal
}

// editsSince returns how the files differ from the first check's: as typed, and else as the page showed them, which
// keeps the edits of an earlier what-if to the files of other apps.
func editsSince(first, shown *detail.Detail, typed map[string]string) (edits []check.FileEdit, _ *problem) {
	for _, file := range shown.Files {
		text, posted := typed[file.Name]
		if !file.Editable {
			continue
		} else if !posted {
			text = unixLines(file.Text)
		}
		i := slices.IndexFunc(first.Files, func(f detail.File) bool { return f.Editable && f.Name == file.Name })
		switch {
		case i < 0 && text != unixLines(file.Text):
			return nil, refuse(http.StatusConflict, "%s is not a file of the first check, so it cannot be edited", file.Name)
		case i >= 0 && text != unixLines(first.Files[i].Text):
			edits = append(edits, check.FileEdit{Name: file.Name, Shown: first.Files[i].Text, Edited: text})
		}
	}
	return edits, nil
}

func (h *whatIfs) run(ctx context.Context, first store.Check, edits []check.FileEdit) (result *report.Report, more *detail.Detail, _ *problem) {
	waiting, cancel := context.WithTimeout(ctx, whatIfWait)
	defer cancel()
	if h.runs.Acquire(waiting, 1) != nil {
		return nil, nil, whatIfsBusy()
	}
	defer h.runs.Release(1)
	ctx, cancel = context.WithTimeout(ctx, whatIfTime)
	defer cancel()
	options, err := h.service.prepare(ctx, first)
	if err == nil {
		result, more, err = h.service.checker.WhatIf(ctx, options, edits)
	}
	switch {
	// Even without an error: a search that was cut short may have missed a secret.
	case ctx.Err() != nil:
		return nil, nil, refuse(http.StatusUnprocessableEntity, "the what-if took more than %s", whatIfTime)
	case err != nil:
		return nil, nil, refuse(http.StatusUnprocessableEntity, "%v", err)
	}
	dropUnusedLive(first.Request, result)
	return result, more, nil
}

// appPath leads to an app in another report, or to the report itself where an edit has left the app unaffected.
func appPath(id string, in *report.Report, app report.App) string {
	index := slices.IndexFunc(in.Apps, func(a report.App) bool { return a.Name == app.Name && a.File == app.File })
	if index < 0 {
		index = slices.IndexFunc(in.Apps, func(a report.App) bool { return a.Name == app.Name })
	}
	if index < 0 {
		return checkPath(id)
	}
	return checkPath(id) + "/apps/" + strconv.Itoa(index)
}

func whatIfsBusy() *problem {
	return refuse(http.StatusTooManyRequests, "too many what-ifs are running; try again later")
}
