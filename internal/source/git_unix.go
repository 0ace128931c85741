//go:build unix

package source

import (
	"os/exec"
	"syscall"
)

// detach takes the terminal away, so that ssh cannot prompt, and makes cancelling reach git's children.
func detach(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
}
