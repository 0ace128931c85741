// Package examples holds the files that `driftlens demo` checks.
package examples

import "embed"

// Files holds Repo, Base and Snapshot.
//
//go:embed demo demo-base demo-snapshot.yaml
var Files embed.FS

const (
	// Repo is the folder of the example's GitOps repository.
	Repo = "demo"
	// Base is the folder of those files of Repo that were different before its last change.
	Base = "demo-base"
	// RepoURL is what the example's Applications call that repository.
	RepoURL = "https://git.example.com/platform/gitops.git"
	// Snapshot is the file of the example's live state.
	Snapshot = "demo-snapshot.yaml"
)
