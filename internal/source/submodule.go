package source

import (
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"strings"
)

func (r *repository) submodule(parent *Tree, dir, commit string) ([]*node, error) {
	tree, err := r.submoduleTree(r.session.life, parent, dir, commit)
	if err != nil {
		// The cause is not wrapped: a missing .gitmodules must not pass for a missing file.
		return nil, fmt.Errorf("cannot read the submodule %s: %s", dir, err.Error())
	}
	return tree.root.children()
}

func (r *repository) submoduleTree(ctx context.Context, parent *Tree, dir, commit string) (*Tree, error) {
	if folder := filepath.Join(r.dir, dir); r.repair == nil && realPath(folder) == folder {
		if clone, err := r.session.local(ctx, folder); err == nil {
			if id, _ := clone.commit(ctx, commit); id != "" {
				return clone.tree(ctx, id)
			}
		}
	}
	// Following a symlink here could lead back into the submodule.
	if info, err := parent.Lstat(".gitmodules"); err != nil || !info.Mode().IsRegular() {
		return nil, errors.New("there is no .gitmodules")
	}
	modules, err := parent.ReadFile(".gitmodules")
	if err != nil {
		return nil, err
	}
	a, err := r.submoduleAddress(ctx, submoduleURL(string(modules), dir))
	if err != nil {
		return nil, err
	}
	return r.session.gitTree(ctx, a, commit)
}

func (r *repository) submoduleAddress(ctx context.Context, url string) (address, error) {
	if url == "" {
		return address{}, errors.New(".gitmodules has no URL for it")
	}
	if !strings.HasPrefix(url, "./") && !strings.HasPrefix(url, "../") {
		a, err := parseAddress(url)
		if err == nil && a.scheme == "file" && r.name.scheme != "file" {
			err = errors.New("a remote repository may not name a local one")
		}
		return a, err
	}
	base := r.name
	if names, _ := r.remoteNames(ctx); len(names) > 0 {
		base = names[0].address
	}
	base.path, base.rawPath = path.Join(base.path, url), ""
	return base, nil
}

// submoduleURL reads .gitmodules as `git submodule add` writes it.
func submoduleURL(modules, dir string) string {
	section := map[string]string{}
	for line := range strings.Lines(modules) {
		if strings.HasPrefix(strings.TrimSpace(line), "[") {
			clear(section)
		}
		key, value, _ := strings.Cut(line, "=")
		section[strings.ToLower(strings.TrimSpace(key))] = strings.Trim(strings.TrimSpace(value), `"`)
		if section["path"] == dir && section["url"] != "" {
			return section["url"]
		}
	}
	return ""
}
