package source

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
)

var versionInRange = regexp.MustCompile(`\d+(\.\d+){0,2}`)

// isExact reports whether version can mean only one release. To Helm, "1.2" is a range.
func isExact(version string) bool {
	_, err := semver.StrictNewVersion(strings.TrimPrefix(version, "v"))
	return err == nil
}

// isChartRange reports whether a chart's version must be looked for in a list. A tag such as "latest" need not.
func isChartRange(version string) bool {
	_, err := semver.NewConstraint(cmp.Or(version, "*"))
	return err == nil && !isExact(version)
}

// isRange is Argo CD's test for a revision: whatever reads as a version, "1.2" too, is a name.
func isRange(revision string) bool {
	_, notVersion := semver.NewVersion(revision)
	_, notRange := semver.NewConstraint(revision)
	return revision != "" && notVersion != nil && notRange == nil
}

// pickVersion returns want if it is there, and else the newest match. An empty want means the newest stable version.
func pickVersion(available []string, want string) (string, error) {
	if want != "" && slices.Contains(available, want) {
		return want, nil
	}
	var versions []*semver.Version
	for _, text := range available {
		if v, err := semver.NewVersion(text); err == nil {
			versions = append(versions, v)
		}
	}
	slices.SortFunc(versions, func(a, b *semver.Version) int {
		return cmp.Or(a.Compare(b), strings.Compare(a.Original(), b.Original()))
	})
	if constraint, err := semver.NewConstraint(cmp.Or(want, "*")); err == nil {
		for _, v := range slices.Backward(versions) {
			if constraint.Check(v) {
				return v.Original(), nil
			}
		}
	}
	if want == "" {
		return "", fmt.Errorf("has no stable version%s", nearest(versions, want))
	}
	return "", fmt.Errorf("has no version %q%s", want, nearest(versions, want))
}

func nearest(sorted []*semver.Version, want string) string {
	at := len(sorted)
	if at == 0 {
		return ""
	}
	if v, err := semver.NewVersion(versionInRange.FindString(want)); err == nil {
		at, _ = slices.BinarySearchFunc(sorted, v, (*semver.Version).Compare)
	}
	var names []string
	for _, v := range sorted[max(0, at-2):min(len(sorted), at+2)] {
		names = append(names, v.Original())
	}
	return "; the nearest are " + strings.Join(names, ", ")
}
