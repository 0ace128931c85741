package forge

import (
	"context"
	"fmt"
	"net/http"
	"strings"
)

// Project is one repository of a forge.
type Project struct {
	forge *Forge
	name  string
	api   api
	// invalid is what every method returns where name is not a project's.
	invalid error
}

// Pull is a pull or merge request.
type Pull struct {
	Number int
	// Head is a commit, and HeadRef the ref of the base repository that leads to it, such as refs/pull/7/head.
	Title, URL, Head, HeadRef, HeadBranch, BaseBranch string
	// Fork is set where the author of the head needed no write access to the project.
	Open, Fork bool
}

// Project returns a project by its full name. installation is a GitHub App's; where it is 0 it is looked up.
func (f *Forge) Project(name string, installation int64) *Project {
	return &Project{forge: f, name: name, api: f.open(name, installation), invalid: f.checkProject(name)}
}

// GitLogin returns what Git needs to fetch the project over HTTP.
func (p *Project) GitLogin(ctx context.Context) (user, password string, err error) {
	if p.invalid != nil {
		return "", "", p.invalid
	}
	user, password, err = p.api.gitLogin(ctx)
	return user, password, p.failed("signing in", err)
}

// Pull returns a pull request as it is now.
func (p *Project) Pull(ctx context.Context, number int) (Pull, error) {
	if p.invalid != nil {
		return Pull{}, p.invalid
	}
	pull, err := p.api.pull(ctx, number)
	if err == nil && (pull.Head == "" || pull.BaseBranch == "") {
		err = fmt.Errorf("the forge names no head or base for %d", number)
	}
	if err != nil {
		return Pull{}, p.failed("reading the pull request", err)
	}
	pull.Number, pull.HeadRef = number, p.forge.PullRef(number)
	return pull, nil
}

// MayRun reports whether a command comes from a collaborator with write access, other than ourselves.
func (p *Project) MayRun(ctx context.Context, command Command) (bool, error) {
	if p.invalid != nil || command.Author == "" {
		return false, p.invalid
	}
	self, err := p.api.self(ctx)
	if err != nil || strings.EqualFold(self, command.Author) {
		return false, p.failed("reading our own account", err)
	}
	may, err := p.api.canWrite(ctx, command)
	if refusedWith(err, http.StatusNotFound) {
		return false, nil
	}
	return may, p.failed("reading a collaborator's rights", err)
}

// Pending marks the head as being checked. It does not undo a result that was published with the same link.
func (p *Project) Pending(ctx context.Context, pull Pull, link string) error {
	if p.invalid != nil {
		return p.invalid
	}
	s := status{state: pending, description: "Checking the change.", link: webLink(link)}
	return p.failed("setting the status", p.api.setStatus(ctx, pull, s))
}

// Superseded ends the pending status of a commit that is no longer the head. It is no success, as nothing was checked.
func (p *Project) Superseded(ctx context.Context, pull Pull) error {
	if p.invalid != nil {
		return p.invalid
	}
	const why = "A newer push came before this commit was checked."
	return p.failed("setting the status", p.api.setStatus(ctx, pull, status{state: errored, description: why, summary: why}))
}

func (p *Project) failed(doing string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %s: %w", p.name, doing, cause(err))
}
