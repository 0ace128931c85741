package check

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/driftlens/driftlens/internal/detail"
	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/plan"
	"github.com/driftlens/driftlens/internal/secret"
	"github.com/driftlens/driftlens/rules"
)

// maxFlips keeps a timeline readable. The fields of the loop come first, and then those of the latest releases.
const maxFlips = 12

func (x *examiner) timelines() (out []detail.Timeline) {
	pass := x.subject.writer.pass
	for _, t := range pass.Timelines {
		timeline := detail.Timeline{Workload: t.Workload, Finding: x.listed(pass.Findings[t.Finding])}
		for _, rev := range t.Revisions {
			timeline.Revisions = append(timeline.Revisions, detail.Revision{Number: rev.Number, Name: rev.Name, Created: rev.Created})
		}
		for _, field := range t.Fields[:min(len(t.Fields), maxFlips)] {
			timeline.Flips = append(timeline.Flips, x.flip(t, field))
		}
		out = append(out, timeline)
	}
	return out
}

var digest = regexp.MustCompile(`[0-9a-f]{32}`)

// flip masks a field in all revisions or none: only today's secrets are known, and an older one stood in the same place.
// An operator's hash may be that of a Secret, which no experiment can tell.
func (x *examiner) flip(t rules.Timeline, field object.Path) detail.Flip {
	out := detail.Flip{Path: x.label(field), Values: make([]string, len(t.Revisions))}
	raw, word := make([]string, len(t.Revisions)), ""
	for i, rev := range t.Revisions {
		value := rev.Template.At(field)
		if value == nil {
			continue
		}
		raw[i], out.Values[i] = object.Text([]any{value}), object.Text(x.mask.Value(t.Key, field, value))
		switch text := out.Values[i]; {
		case strings.Contains(text, secret.Mask):
			word = "masked"
		case word == "" && strings.Contains(text, plan.Random):
			word = "random"
		case word == "" && digest.MatchString(text) && field.LastKey() != "image":
			word = "hash"
		case text == "":
			out.Values[i] = `""`
		}
		out.Values[i] = clip(out.Values[i], maxLineLength)
	}
	var seen []string
	for i, text := range raw {
		if word != "" && text != "" {
			if !slices.Contains(seen, text) {
				seen = append(seen, text)
			}
			out.Values[i] = fmt.Sprintf("<%s %d>", word, slices.Index(seen, text)+1)
		}
	}
	return out
}
