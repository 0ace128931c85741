package check_test

import (
	"os"
	"testing"

	"github.com/driftlens/driftlens/internal/check"
)

// checker is shared by the tests, so that its child processes start once.
var checker *check.Checker

func TestMain(m *testing.M) {
	check.ServeIfChild()
	checker = check.New(0, 0)
	code := m.Run()
	checker.Close()
	os.Exit(code)
}
