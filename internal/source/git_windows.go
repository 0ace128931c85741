package source

import (
	"os/exec"
	"syscall"
)

// detach takes the console away, so that ssh cannot prompt.
func detach(cmd *exec.Cmd) {
	const detachedProcess = 0x8
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: detachedProcess}
}
