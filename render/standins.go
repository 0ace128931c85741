package render

import (
	"errors"
	"fmt"
	"slices"

	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/internal/standin"
	"github.com/driftlens/driftlens/render/internal/lab"
)

// standIns returns the last values file of a chart's flags, with a stand-in for each secret.
func (c *child) standIns(request rendered.Request, budget *lab.Budget) ([]byte, error) {
	if request.Flags == nil || len(request.Flags.Files) == 0 {
		return nil, errors.New("there are no values")
	}
	original, err := c.loader(0, request, budget).render(true)
	if err != nil {
		return nil, err
	}
	var found rendered.Secrets
	for _, u := range original.units {
		if release, ok := u.(helmUnit); ok {
			secrets := release.Secrets()
			inert := release.InertSecrets(secrets)
			found = rendered.Secrets{Data: slices.Concat(secrets.Data, inert.Data), Literals: slices.Concat(secrets.Literals, inert.Literals), Names: release.PublishedNames()}
		}
	}
	for key := range original.docs {
		if key.IsSecret() {
			found.Names = append(found.Names, key.Name)
		}
	}
	file := &request.Flags.Files[len(request.Flags.Files)-1]
	known, err := knownIn(rendered.Showing{Data: file.Data, Secrets: found})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file.Name, err)
	}
	text, err := standin.Replace(file.Data, known, func(candidate []byte) bool {
		if file.Data = candidate; !budget.Take() {
			return false
		}
		changed, err := c.loader(0, request, budget).render(false)
		return err == nil && slices.Equal(changed.kinds(), original.kinds())
	})
	if budget.Spent {
		err = errors.New("the chart refuses the stand-ins for too many secrets")
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file.Name, err)
	}
	return text, nil
}

// kinds lists the kind of each object. Names are left out, as one may hold a checksum of a secret.
func (o *output) kinds() (kinds []string) {
	for key := range o.docs {
		kinds = append(kinds, key.Kind)
	}
	slices.Sort(kinds)
	return kinds
}
