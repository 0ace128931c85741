package forge

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"
)

// marker opens our comment. Anyone can paste it, so the author has to be ours too.
const marker = "<!-- driftlens -->"

type comment struct {
	id           int64
	author, body string
}

// keepComment leaves exactly one comment of ours, with this body; or none, where there was none and create is not set.
func (p *Project) keepComment(ctx context.Context, number int, body string, create bool) error {
	self, err := p.api.self(ctx)
	if err != nil {
		return err
	}
	ours, err := p.ourComments(ctx, number, self)
	if err != nil {
		return err
	}
	if len(ours) == 0 && create {
		// A create is never sent twice: where its answer is lost, the next Publish finds the comment.
		created, err := p.api.createComment(ctx, number, body)
		if err != nil {
			return err
		}
		// Another run may have made one meanwhile, or our login was a guess and the answer has put it right.
		if ours, err = p.ourComments(ctx, number, cmp.Or(created.author, self)); err != nil {
			return err
		}
	}
	if len(ours) == 0 {
		return nil
	}
	if !sameText(ours[0].body, body) {
		err := p.api.editComment(ctx, number, ours[0].id, body)
		if refusedWith(err, http.StatusNotFound) {
			return errors.New("it was deleted meanwhile") // Not permanent: the next try makes a new one.
		} else if err != nil {
			return err
		}
	}
	for _, double := range ours[1:] {
		if err := p.api.deleteComment(ctx, number, double.id); err != nil && !refusedWith(err, http.StatusNotFound) {
			return err
		}
	}
	return nil
}

// ourComments lists the oldest first, so that all who race agree on which to keep.
func (p *Project) ourComments(ctx context.Context, number int, self string) ([]comment, error) {
	all, err := p.api.comments(ctx, number)
	ours := slices.DeleteFunc(all, func(c comment) bool {
		return !strings.EqualFold(c.author, self) || !strings.HasPrefix(c.body, marker)
	})
	slices.SortFunc(ours, func(a, b comment) int { return cmp.Compare(a.id, b.id) })
	// Pages shift when a comment is added, and a comment listed twice is not its own double.
	return slices.CompactFunc(ours, func(a, b comment) bool { return a.id == b.id }), err
}

// sameText allows for what forges do to a body when they store it.
func sameText(a, b string) bool {
	plain := func(text string) string { return strings.TrimSpace(strings.ReplaceAll(text, "\r", "")) }
	return plain(a) == plain(b)
}

// identity remembers our login.
type identity struct {
	mu    sync.Mutex
	login string
}

func (i *identity) get(ask func() (string, error)) (string, error) {
	i.mu.Lock()
	login := i.login
	i.mu.Unlock()
	if login != "" {
		return login, nil
	}
	login, err := ask()
	if err != nil {
		return "", err
	}
	if login == "" {
		return "", permanentError("the forge does not say whose token this is")
	}
	i.set(login)
	return login, nil
}

func (i *identity) set(login string) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.login = login
}
