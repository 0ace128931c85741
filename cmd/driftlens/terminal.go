package main

import (
	"os"

	"golang.org/x/term"
)

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// takesEscapes says whether a file is a terminal that can colour and erase text.
func takesEscapes(file *os.File) bool { return isTerminal(file) && os.Getenv("TERM") != "dumb" }

// terminalWidth is 0 where it is not known.
func terminalWidth(file *os.File) int {
	width, _, err := term.GetSize(int(file.Fd()))
	if err != nil {
		return 0
	}
	return width
}
