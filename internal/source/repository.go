package source

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

const (
	symlinkMode   = "120000"
	submoduleMode = "160000"
)

// repository is a Git repository on this machine: the user's own, or one in the cache.
type repository struct {
	session *Session
	dir     string
	name    address  // what it is a copy of
	where   []string // the options that point git at it
	env     gitEnv
	blobs   *blobReader
	repair  func(ctx context.Context, commit string) error // nil outside the cache

	refs    memo[struct{}, *refs]
	remotes memo[struct{}, []remoteName]
	commits memo[string, string]
}

func (s *Session) newRepository(dir string, name address, where ...string) *repository {
	r := &repository{session: s, dir: dir, name: name, where: where}
	if s.options.Allow != nil {
		// A partial clone would fetch from its remote, which the allow-list has not seen.
		r.env.vars = []string{"GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=none"}
	}
	r.blobs = &blobReader{life: s.life, command: func(ctx context.Context) *exec.Cmd {
		return r.env.command(ctx, slices.Concat(where, []string{"cat-file", "--batch"})...)
	}}
	s.onClose(r.blobs.close)
	return r
}

// local opens the repository in a folder, bare or not, to be read in place. It never looks in a parent folder.
func (s *Session) local(ctx context.Context, dir string) (*repository, error) {
	return s.locals.get(ctx, dir, func() (*repository, error) {
		name := fileAddress(dir)
		if isBare(dir) {
			return s.newRepository(dir, name, "--git-dir", dir), nil
		}
		if topLevel(dir) != dir {
			return nil, fmt.Errorf("%s is not a Git repository", name)
		}
		if target := linkedGitDir(dir); target != "" && !s.options.Allow.allows(fileAddress(target), itself) {
			return nil, notAllowed(fileAddress(target))
		}
		return s.newRepository(dir, name, "-C", dir), nil
	})
}

func isBare(dir string) bool {
	return exists(filepath.Join(dir, "HEAD")) && exists(filepath.Join(dir, "objects")) && exists(filepath.Join(dir, "refs"))
}

// linkedGitDir returns where a work tree's .git points, or "" if it is an ordinary folder.
func linkedGitDir(dir string) string {
	dotGit := filepath.Join(dir, ".git")
	target := dotGit
	if text, err := readRegular(os.OpenFile, dotGit); err == nil {
		if target = strings.TrimSpace(strings.TrimPrefix(string(text), "gitdir:")); !filepath.IsAbs(target) {
			target = dir + string(filepath.Separator) + target
		}
	}
	if target = realPath(target); target == dotGit {
		return ""
	}
	return target
}

func (r *repository) git(ctx context.Context, args ...string) (string, error) {
	out, err := r.env.run(ctx, fetchTimeout, slices.Concat(r.where, args)...)
	if err != nil {
		return "", fmt.Errorf("%s: %w", r.name, err)
	}
	return out, nil
}

// query is git for commands that may find nothing, which gives "".
func (r *repository) query(ctx context.Context, args ...string) (string, error) {
	out, err := r.git(ctx, args...)
	if foundNothing(err) {
		return "", nil
	}
	return strings.TrimSpace(out), err
}

// commit returns the id of the commit that Git takes revision to mean, or "".
func (r *repository) commit(ctx context.Context, revision string) (string, error) {
	id, err := r.query(ctx, "rev-parse", "--verify", "--quiet", revision+"^{commit}")
	if !fullID.MatchString(id) {
		id = ""
	}
	return id, err
}

func (r *repository) tree(ctx context.Context, commit string) (*Tree, error) {
	return r.session.trees.get(ctx, [2]string{r.name.String(), commit}, func() (*Tree, error) {
		list := []string{"ls-tree", "-r", "-t", "-z", "--full-tree", commit}
		out, err := r.git(ctx, list...)
		if err != nil && r.repair != nil && ctx.Err() == nil && !errors.Is(err, errTooManyFiles) {
			if err = r.repair(ctx, commit); err == nil {
				out, err = r.git(ctx, list...)
			}
		}
		if err != nil {
			return nil, err
		}
		var tree *Tree
		files := map[string]*node{}
		for _, line := range records(out) {
			info, name, _ := strings.Cut(line, "\t")
			// Folders are listed only so that they count towards the limit.
			if fields := strings.Fields(info); len(fields) == 3 && fields[1] != "tree" {
				files[name] = r.node(commit, fields[0], fields[2], name, func() *Tree { return tree })
			}
		}
		tree = newTree(commit, assemble(files))
		return tree, nil
	})
}

// node describes one line of a commit's or the index's list of files.
func (r *repository) node(commit, mode, id, name string, parent func() *Tree) *node {
	if mode == submoduleMode {
		return &node{mode: fs.ModeDir, foreign: true, children: sync.OnceValues(func() ([]*node, error) {
			return r.submodule(parent(), name, id)
		})}
	}
	n := &node{
		read: func() ([]byte, error) {
			return r.session.contents.read(id, func() ([]byte, error) {
				data, _, err := r.blob(commit, id)
				return data, err
			})
		},
		id: func() (string, error) { return id, nil },
		// `ls-tree -l` would make a partial clone download every file.
		size: func() int64 {
			_, size, _ := r.blob(commit, id)
			return size
		},
	}
	if mode == symlinkMode {
		n.mode, n.read = fs.ModeSymlink, sync.OnceValues(n.read)
	}
	return n
}

func (r *repository) blob(commit, id string) ([]byte, int64, error) {
	data, size, err := r.blobs.read(id)
	if errors.Is(err, errDamaged) && r.repair != nil {
		if err := r.repair(r.session.life, commit); err != nil {
			return nil, 0, err
		}
		r.blobs.close()
		return r.blobs.read(id)
	}
	return data, size, err
}

// remoteName is one URL of one of a repository's remotes.
type remoteName struct {
	remote string
	text   string
	address
}

// remoteNames lists origin first. A URL that url.*.insteadOf rewrites is listed both ways.
func (r *repository) remoteNames(ctx context.Context) ([]remoteName, error) {
	return r.remotes.get(ctx, struct{}{}, func() ([]remoteName, error) {
		out, err := r.query(ctx, "config", "-z", "--get-regexp", `^(remote\..*\.(push)?url|url\..*\.insteadof)$`)
		var origin, others []remoteName
		for _, record := range records(out) {
			key, value, _ := strings.Cut(record, "\n")
			remote, ok := strings.CutPrefix(key[:max(0, strings.LastIndex(key, "."))], "remote.")
			if !ok {
				continue
			}
			for _, text := range spellings(value, records(out)) {
				if !strings.Contains(text, ":") && !filepath.IsAbs(text) {
					text = filepath.Join(r.dir, text)
				}
				if a, err := parseAddress(text); err == nil && remote == "origin" {
					origin = append(origin, remoteName{remote, text, a})
				} else if err == nil {
					others = append(others, remoteName{remote, text, a})
				}
			}
		}
		return append(origin, others...), err
	})
}

func spellings(url string, config []string) []string {
	all := []string{url}
	for _, record := range config {
		key, prefix, _ := strings.Cut(record, "\n")
		if base, ok := strings.CutSuffix(key, ".insteadof"); ok && strings.HasPrefix(url, prefix) {
			all = append(all, strings.TrimPrefix(base, "url.")+url[len(prefix):])
		}
	}
	return all
}
