package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/driftlens/driftlens/internal/forge"
)

// pullTarget names a pull request, and the forge that has it.
type pullTarget struct {
	forge   forge.Config
	project string
	// pull is the pull request as it was when the job started. Only CI knows more than its number.
	pull forge.Pull
	// link is the job's page, whose log has the whole report.
	link string
}

// detectCI reads the variables of the CI system that runs this program, if any does.
func detectCI() (pullTarget, error) {
	// The runners of Gitea and Forgejo set GitHub's variables as well.
	switch {
	case os.Getenv("GITLAB_CI") != "":
		return gitLabJob(), nil
	case os.Getenv("FORGEJO_ACTIONS")+os.Getenv("FORGEJO_SERVER_URL") != "":
		return actionsJob("forgejo")
	case os.Getenv("GITEA_ACTIONS") != "":
		return actionsJob("gitea")
	case os.Getenv("GITHUB_ACTIONS") != "":
		return actionsJob("github")
	}
	return pullTarget{}, nil
}

func gitLabJob() pullTarget {
	number, _ := strconv.Atoi(os.Getenv("CI_MERGE_REQUEST_IID"))
	return pullTarget{
		forge: forge.Config{Kind: "gitlab", URL: os.Getenv("CI_SERVER_URL"), APIURL: os.Getenv("CI_API_V4_URL"), CAFile: os.Getenv("CI_SERVER_TLS_CA_FILE")},
		// A fork's pipeline runs in the fork, and its merge request is in the parent.
		project: cmp.Or(os.Getenv("CI_MERGE_REQUEST_PROJECT_PATH"), os.Getenv("CI_PROJECT_PATH")),
		link:    os.Getenv("CI_JOB_URL"),
		pull: forge.Pull{
			Number: number,
			// The first is set only where the pipeline's own commit is a merge.
			Head:       cmp.Or(os.Getenv("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA"), os.Getenv("CI_COMMIT_SHA")),
			BaseBranch: os.Getenv("CI_MERGE_REQUEST_TARGET_BRANCH_NAME"),
			Fork:       os.Getenv("CI_MERGE_REQUEST_SOURCE_PROJECT_ID") != os.Getenv("CI_MERGE_REQUEST_PROJECT_ID"),
		},
	}
}

func actionsJob(kind string) (target pullTarget, err error) {
	target = pullTarget{forge: forge.Config{Kind: kind, URL: os.Getenv("GITHUB_SERVER_URL")}, project: os.Getenv("GITHUB_REPOSITORY")}
	run := os.Getenv("GITHUB_RUN_NUMBER")
	if kind == "github" {
		target.forge.APIURL, run = os.Getenv("GITHUB_API_URL"), os.Getenv("GITHUB_RUN_ID")
	}
	if run != "" {
		target.link = strings.TrimRight(target.forge.URL, "/") + "/" + target.project + "/actions/runs/" + run
	}
	if path := os.Getenv("GITHUB_EVENT_PATH"); path != "" {
		if target.pull, err = readEvent(path); err != nil {
			return target, fmt.Errorf("$GITHUB_EVENT_PATH: %w", err)
		}
	}
	return target, nil
}

// readEvent finds the pull request in the event that started a workflow.
func readEvent(path string) (forge.Pull, error) {
	type side struct {
		Ref, SHA string
		Repo     struct{ ID int64 }
	}
	var event struct {
		Pull *struct {
			Number     int
			Head, Base side
		} `json:"pull_request"`
		Issue struct {
			Number int
			Pull   any `json:"pull_request"`
		}
	}
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &event)
	}
	switch p := event.Pull; {
	case err != nil:
		return forge.Pull{}, err
	case p != nil:
		return forge.Pull{Number: p.Number, Head: p.Head.SHA, BaseBranch: p.Base.Ref, Fork: p.Head.Repo != p.Base.Repo}, nil
	case event.Issue.Pull != nil:
		return forge.Pull{Number: event.Issue.Number}, nil
	}
	return forge.Pull{}, nil
}

// target lays the flags over what CI says. What CI says of one forge or pull request does not hold for another.
func (f *commentFlags) target() (pullTarget, error) {
	t, err := detectCI()
	if err != nil {
		return t, err
	}
	if f.kind != "" && f.kind != t.forge.Kind {
		t = pullTarget{forge: forge.Config{Kind: f.kind}, link: t.link}
	}
	if f.url != "" && f.url != t.forge.URL {
		t.forge = forge.Config{Kind: t.forge.Kind, URL: f.url}
	}
	if f.project != "" && f.project != t.project {
		t.project, t.pull = f.project, forge.Pull{}
	}
	if f.number != 0 && f.number != t.pull.Number {
		t.pull = forge.Pull{Number: f.number}
	}
	t.forge.CAFile = cmp.Or(f.caFile, t.forge.CAFile)
	t.forge.Token = strings.TrimSpace(cmp.Or(os.Getenv(tokenVariable), os.Getenv(t.usualToken())))
	switch {
	case t.forge.Kind == "":
		return t, errors.New("--comment found no CI that it knows: give --forge, --forge-url, --project and --pull")
	case t.forge.URL == "":
		return t, errors.New("--comment needs --forge-url")
	case t.project == "":
		return t, errors.New("--comment needs --project")
	case t.pull.Number <= 0:
		return t, errors.New("--comment found no pull request: run the job for one, or give --pull")
	case t.forge.Token == "" && !t.pull.Fork:
		return t, fmt.Errorf("--comment needs a token in $%s or $%s", tokenVariable, t.usualToken())
	}
	return t, nil
}

const tokenVariable = "DRIFTLENS_FORGE_TOKEN"

func (t pullTarget) usualToken() string { return strings.ToUpper(t.forge.Kind) + "_TOKEN" }
