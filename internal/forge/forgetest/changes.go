package forgetest

import (
	"regexp"
	"strconv"
	"strings"
)

// changedFile is one file in the diff of a pull request.
type changedFile struct {
	path, status, patch  string
	additions, deletions int
	hunks                map[place]int // from 1
}

// place is a line of the old (LEFT) or new (RIGHT) file.
type place struct {
	side string
	line int
}

var hunkHeader = regexp.MustCompile(`^@@ -(\d+)(?:,\d+)? \+(\d+)`)

// changes returns what merging head into main would bring.
func (r *repository) changes(head string) ([]changedFile, error) {
	span := r.branches[mainBranch] + "..." + head
	if files, ok := r.diffs[span]; ok {
		return files, nil
	}
	out, err := r.git("", "diff", "--no-renames", "--raw", "-z", "--patch", span)
	if err != nil {
		return nil, err
	}
	// A list of "modes, ids and letter" and path comes first, then the patches in the same order.
	list, text, _ := strings.Cut(out, "\x00\x00")
	fields, patches := strings.Split(list, "\x00"), strings.Split(text, "\ndiff --git ")
	statuses := map[byte]string{'A': "added", 'D': "removed", 'M': "modified"}
	var files []changedFile
	for i := range len(fields) / 2 {
		summary := fields[2*i]
		file := changedFile{path: fields[2*i+1], status: statuses[summary[len(summary)-1]], hunks: map[place]int{}}
		if _, hunks, ok := strings.Cut(patches[i], "\n@@"); ok {
			file.read("@@" + strings.TrimSuffix(hunks, "\n"))
		}
		files = append(files, file)
	}
	r.diffs[span] = files
	return files, nil
}

func (f *changedFile) read(patch string) {
	f.patch = patch
	hunk, left, right := 0, place{side: "LEFT"}, place{side: "RIGHT"}
	for line := range strings.SplitSeq(patch, "\n") {
		add := func(p *place) {
			f.hunks[*p] = hunk
			p.line++
		}
		switch line[0] {
		case '@':
			starts := hunkHeader.FindStringSubmatch(line)
			left.line, _ = strconv.Atoi(starts[1])
			right.line, _ = strconv.Atoi(starts[2])
			hunk++
		case '-':
			add(&left)
			f.deletions++
		case '+':
			add(&right)
			f.additions++
		case ' ':
			add(&left)
			add(&right)
		}
	}
}

// hunkAt returns 0 where the line is not in the diff.
func hunkAt(files []changedFile, path string, at place) int {
	for _, file := range files {
		if file.path == path {
			return file.hunks[at]
		}
	}
	return 0
}
