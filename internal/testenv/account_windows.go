package testenv

import (
	"os"
	"syscall"
	"testing"
)

// account is who runs a server: on Windows, always the current user.
type account struct {
	name       string
	program    string
	attributes *syscall.SysProcAttr
}

func unprivileged(_ testing.TB, _, program string) account {
	return account{name: os.Getenv("USERNAME"), program: program}
}

func (account) own(testing.TB, string) {}
