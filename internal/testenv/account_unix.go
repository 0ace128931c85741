//go:build unix

package testenv

import (
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
)

// account is who runs a server.
type account struct {
	name       string
	program    string
	attributes *syscall.SysProcAttr // nil for the current user
}

// unprivileged picks the current user or, as Gitea does not run as root, "nobody".
// That user is given dir and a copy of the program, which may lie in root's home.
func unprivileged(t testing.TB, dir, program string) account {
	t.Helper()
	u, err := user.Current()
	if os.Geteuid() == 0 {
		u, err = user.Lookup("nobody")
	}
	if err != nil {
		t.Fatal(err)
	}
	if os.Geteuid() != 0 {
		return account{name: u.Username, program: program}
	}
	uid, _ := strconv.Atoi(u.Uid)
	gid, _ := strconv.Atoi(u.Gid)
	a := account{u.Username, filepath.Join(dir, filepath.Base(program)), &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}}}
	Run(t, "", "", "cp", program, a.program)
	a.own(t, dir)
	a.own(t, a.program)
	return a
}

func (a account) own(t testing.TB, path string) {
	t.Helper()
	if a.attributes == nil {
		return
	}
	if err := os.Chown(path, int(a.attributes.Credential.Uid), int(a.attributes.Credential.Gid)); err != nil {
		t.Fatal(err)
	}
}
