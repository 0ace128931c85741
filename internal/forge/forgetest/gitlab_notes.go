package forgetest

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"
)

func noteJSON(pr *pull, note *comment) object {
	return object{
		"id": note.id, "body": note.body, "author": gitlabUser(note.author), "system": note.system,
		"noteable_type": "MergeRequest", "noteable_id": pr.id, "noteable_iid": pr.number,
		"created_at": stamp(note.created), "updated_at": stamp(note.updated),
	}
}

func listNotes(c *call) *reply {
	var items []object
	for _, note := range c.pull.comments {
		items = append(items, noteJSON(c.pull, note))
	}
	if c.query("sort") != "asc" {
		slices.Reverse(items)
	}
	return gitlabPage(c, items)
}

// readNote returns the text as GitLab stores it: with no carriage return, and no space at its end.
func (g *FakeGitLab) readNote(c *call) (string, *reply) {
	body := parameters(c)("body")
	switch {
	case blank(body):
		return "", refuse(http.StatusBadRequest, `400 Bad request - Note {:note=>["can't be blank"]}`)
	case longer(body, 1_000_000):
		return "", refuse(http.StatusBadRequest, `400 Bad request - Note {:note=>["is too long (maximum is 1000000 characters)"]}`)
	}
	body = strings.TrimRight(strings.ReplaceAll(body, "\r", ""), " \t\n")
	if line := quickAction(body); line != "" {
		g.t.Errorf("GitLab would run this line of a note as a quick action: %.200q", line)
	}
	return body, nil
}

var fenceLine = regexp.MustCompile("^ {0,3}(`{3,}|~{3,})(.*)$")

// quickAction returns the first line that starts with a slash outside a code fence, or "".
func quickAction(body string) string {
	fence := ""
	for line := range strings.SplitSeq(body, "\n") {
		switch m := fenceLine.FindStringSubmatch(line); {
		case fence == "" && strings.HasPrefix(line, "/"):
			return line
		case m == nil:
		case fence == "" && (m[1][0] == '~' || !strings.Contains(m[2], "`")):
			fence = m[1]
		case fence != "" && strings.HasPrefix(m[1], fence) && blank(m[2]):
			fence = ""
		}
	}
	return ""
}

func (g *FakeGitLab) createNote(c *call) *reply {
	body, refusal := g.readNote(c)
	if refusal != nil {
		return refusal
	}
	note := c.project.addComment(c.pull, g.bot, body)
	c.project.announce(event{action: commented, pull: c.pull, sender: g.bot, comment: note})
	return created(noteJSON(c.pull, note))
}

func (g *FakeGitLab) withNote(handle func(*call, *comment) *reply) func(*call) *reply {
	return func(c *call) *reply {
		switch note := c.pull.comment(c.id("id")); {
		case note == nil:
			return refuse(http.StatusNotFound, "404 Not found")
		case c.writes() && note.author != g.bot:
			return refuse(http.StatusForbidden, "403 Forbidden")
		default:
			return handle(c, note)
		}
	}
}

func (g *FakeGitLab) editNote(c *call, note *comment) *reply {
	body, refusal := g.readNote(c)
	if refusal != nil {
		return refusal
	}
	note.body, note.updated = body, time.Now()
	c.project.announce(event{action: edited, pull: c.pull, sender: g.bot, comment: note})
	return ok(noteJSON(c.pull, note))
}

func deleteNote(c *call, note *comment) *reply {
	c.pull.remove(note)
	return &reply{status: http.StatusNoContent}
}
