package testenv

import (
	"flag"
	"fmt"
	"runtime"
)

// Overlap lets two parallel tests run for each core, unless -parallel is given. It is for the TestMain of a package
// whose tests mostly wait for servers.
func Overlap() {
	_ = flag.Set("test.parallel", fmt.Sprint(2*runtime.GOMAXPROCS(0))) // The testing package has declared it by then.
}
