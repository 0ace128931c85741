package worker

import "syscall"

// limitMemory uses RLIMIT_DATA, as Go reserves far more address space than RLIMIT_AS could allow.
func limitMemory(bytes uint64) {
	_ = syscall.Setrlimit(syscall.RLIMIT_DATA, &syscall.Rlimit{Cur: bytes, Max: bytes})
	_ = syscall.Setrlimit(syscall.RLIMIT_CORE, &syscall.Rlimit{})
}
