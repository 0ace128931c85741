package faults

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
)

// Disk is a small file system in a temporary folder.
type Disk struct {
	Dir string
	t   testing.TB
}

// NewDisk mounts a tmpfs until the test ends. The test is skipped where that is not allowed.
func NewDisk(t testing.TB, mebibytes int) *Disk {
	t.Helper()
	dir := t.TempDir()
	if err := exec.Command("mount", "-t", "tmpfs", "-o", fmt.Sprintf("size=%dm", mebibytes), "tmpfs", dir).Run(); err != nil {
		t.Skipf("SKIPPED %s: a full disk needs the right to mount a tmpfs", t.Name())
	}
	t.Cleanup(func() {
		if out, err := exec.Command("umount", "--lazy", dir).CombinedOutput(); err != nil {
			t.Errorf("umount: %v: %s", err, out)
		}
	})
	return &Disk{dir, t}
}

// Fill takes all space but for spare bytes, until Free is called.
func (d *Disk) Fill(spare int64) {
	d.t.Helper()
	file, err := os.Create(filepath.Join(d.Dir, "filler"))
	if err != nil {
		d.t.Fatal(err)
	}
	defer file.Close()
	var size int64
	for block := make([]byte, 1<<20); err == nil; {
		var n int
		n, err = file.Write(block)
		size += int64(n)
	}
	if !errors.Is(err, syscall.ENOSPC) || file.Truncate(max(size-spare, 0)) != nil {
		d.t.Fatalf("filling the disk: %v", err)
	}
}

// Free gives the space back.
func (d *Disk) Free() {
	d.t.Helper()
	if err := os.Remove(filepath.Join(d.Dir, "filler")); err != nil {
		d.t.Fatal(err)
	}
}
