package check

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/driftlens/driftlens/internal/testenv"
)

func TestWriteAllWritesNothingUnlessAll(t *testing.T) {
	for want, spoil := range map[string]func(file, outside string) error{
		"changed since it was read": func(file, _ string) error { return os.WriteFile(file, []byte("other"), 0o644) },
		"read-only":                 func(file, _ string) error { return os.Chmod(file, 0o444) },
		"out of the work tree": func(file, outside string) error {
			if err := os.Rename(file, outside); err != nil {
				return err
			}
			return os.Symlink(outside, file)
		},
	} {
		dir := t.TempDir()
		testenv.Write(t, dir, testenv.Files{"a": "old", "b": "old"})
		if err := spoil(filepath.Join(dir, "b"), filepath.Join(t.TempDir(), "b")); err != nil {
			t.Fatal(err)
		}
		err := writeAll(dir, map[string][]byte{"a": []byte("old"), "b": []byte("old")}, map[string][]byte{"a": []byte("new"), "b": []byte("new")})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if data, _ := os.ReadFile(filepath.Join(dir, entry.Name())); string(data) == "new" || len(entries) != 2 {
				t.Errorf("%s: %s is %q, among %d files", want, entry.Name(), data, len(entries))
			}
		}
	}
}
