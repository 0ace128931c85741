package source

import (
	"bytes"
	"context"
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"
)

const (
	// maxPieces is how many packs, or marks of fetched commits, a copy may have before they are joined.
	maxPieces = 16
	// maxMarksSize holds about 2,000 marks. Each fetch takes longer with their number.
	maxMarksSize = 200 << 10
	// generationFile tells a copy from the one that replaces it.
	generationFile = "generation"
)

// keepRef names the ref that marks a commit as completely fetched.
func keepRef(id string) string { return "refs/keep/" + id }

func kept(repo *repository, id string) bool {
	if exists(filepath.Join(repo.dir, keepRef(id))) {
		return true
	}
	packed, _ := os.ReadFile(filepath.Join(repo.dir, "packed-refs"))
	return bytes.Contains(packed, []byte(" "+keepRef(id)+"\n"))
}

func generation(repo *repository) string {
	text, _ := os.ReadFile(filepath.Join(repo.dir, generationFile))
	return string(text)
}

func newGeneration(repo *repository) error {
	return os.WriteFile(filepath.Join(repo.dir, generationFile), []byte(rand.Text()), 0o600)
}

// discard deletes a file or a copy. HEAD goes first, so that what an interruption leaves is not taken for a repository.
func discard(path string) error {
	_ = os.Remove(filepath.Join(path, "HEAD"))
	return os.RemoveAll(path)
}

// tidy follows a fetch, under its lock. It drops no object, so other sessions can read on; if it fails, the copy is as it was.
func tidy(ctx context.Context, repo *repository) {
	packs := 0
	files, _ := os.ReadDir(filepath.Join(repo.dir, "objects", "pack"))
	for _, file := range files {
		if filepath.Ext(file.Name()) == ".pack" {
			packs++
		} else if strings.HasPrefix(file.Name(), "tmp_") || strings.HasPrefix(file.Name(), ".tmp-") {
			// A transfer that broke off has left it.
			_ = os.Remove(filepath.Join(repo.dir, "objects", "pack", file.Name()))
		}
	}
	if packs > maxPieces {
		repack := []string{"repack", "-d", "-n", "--quiet", "--no-write-bitmap-index"}
		// The first way leaves large packs alone, and needs Git 2.32.
		if _, err := repo.git(ctx, append(repack, "--geometric=2")...); err != nil {
			_, _ = repo.git(ctx, append(repack, "-a", "--keep-unreachable")...)
		}
	}
	if marks, _ := os.ReadDir(filepath.Join(repo.dir, keepRef(""))); len(marks) > maxPieces {
		packed := filepath.Join(repo.dir, "packed-refs")
		if info, err := os.Stat(packed); err == nil && info.Size() > maxMarksSize {
			_ = os.Remove(packed) // A commit that has lost its mark is asked for again.
		}
		_, _ = repo.git(ctx, "pack-refs", "--all")
	}
}
