package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Postgres is a real PostgreSQL server.
type Postgres struct {
	// URL names an empty database.
	URL  string
	Port int

	bin, dir string
	account  account
}

// StartPostgres runs a server on loopback until the test ends.
func StartPostgres(t testing.TB) *Postgres {
	t.Helper()
	// The server may run as another user, who cannot enter t.TempDir.
	dir, err := os.MkdirTemp("", "postgres-")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	p := &Postgres{Port: FreePort(t), bin: postgresFolder(t), dir: dir}
	p.URL = fmt.Sprintf("postgres://driftlens@127.0.0.1:%d/postgres?sslmode=disable", p.Port)
	p.account = unprivileged(t, dir, filepath.Join(p.bin, "initdb"))
	p.run(t, "initdb", "--no-sync", "--auth=trust", "--username=driftlens", "--encoding=UTF8", "--locale=C")
	p.Start(t)
	t.Cleanup(func() { _ = p.command("pg_ctl", "stop", "--mode=immediate").Run() })
	return p
}

// Start starts the server after a Crash.
func (p *Postgres) Start(t testing.TB) {
	t.Helper()
	p.run(t, "pg_ctl", "start", "--wait", "--timeout=180", "--log=log",
		fmt.Sprintf("--options=-c port=%d -c listen_addresses=127.0.0.1 -c unix_socket_directories= -c fsync=off", p.Port))
}

// Crash stops the server without a word to its clients.
func (p *Postgres) Crash(t testing.TB) {
	t.Helper()
	p.run(t, "pg_ctl", "stop", "--wait", "--mode=immediate")
}

// postgresFolder finds the server's programs, which Debian keeps off PATH and which must run where they lie.
func postgresFolder(t testing.TB) string {
	t.Helper()
	if debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(debian) > 0 {
		return filepath.Dir(debian[len(debian)-1])
	}
	initdb, err := filepath.EvalSymlinks(Program(t, "initdb"))
	if err != nil {
		t.Fatal(err)
	}
	return filepath.Dir(initdb)
}

func (p *Postgres) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(p.bin, program), args...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = p.dir, []string{"PATH=/usr/bin:/bin", "PGDATA=" + filepath.Join(p.dir, "data")}, p.account.attributes
	return cmd
}

func (p *Postgres) run(t testing.TB, program string, args ...string) {
	t.Helper()
	if out, err := p.command(program, args...).CombinedOutput(); err != nil {
		log, _ := os.ReadFile(filepath.Join(p.dir, "log"))
		t.Fatalf("%s: %v\n%s%s", program, err, out, log)
	}
}
