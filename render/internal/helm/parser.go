package helm

import (
	"strconv"
	"strings"

	"helm.sh/helm/v3/pkg/releaseutil"

	"github.com/driftlens/driftlens/internal/object"
)

// parser turns output into objects. It keeps two generations of them: objects take ten times the memory of their text,
// and those of a thousand apps would fill a child.
type parser struct {
	recent, older map[string][]object.Object
	// size is the text in recent.
	size int
}

// generationBytes is how much text a generation holds beyond that of one render.
const generationBytes = 512 << 10

// age is called after a render of so many bytes. It drops what no render of the last generation has used.
func (p *parser) age(rendered int) {
	if p.size > rendered+generationBytes {
		*p = parser{older: p.recent}
	}
}

func (p *parser) keep(text string, objects []object.Object) {
	if p.recent == nil {
		p.recent = map[string][]object.Object{}
	}
	p.recent[text], p.size = objects, p.size+len(text)
}

// parse remembers its results, as most of an experiment's output is the same as before.
func (p *parser) parse(text string, isTemplate bool) ([]object.Object, error) {
	if objects, ok := p.recent[text]; ok || strings.TrimSpace(text) == "" {
		return objects, nil
	} else if objects, ok := p.older[text]; ok {
		p.keep(text, objects)
		return objects, nil
	}
	var docs []object.Document
	if isTemplate && strings.Contains(text, "---") {
		parts := releaseutil.SplitManifests(text)
		for i := range len(parts) {
			docs = append(docs, object.Documents([]byte(parts["manifest-"+strconv.Itoa(i)]+"\n"))...)
		}
	} else if isTemplate {
		docs = object.Documents([]byte(strings.TrimSpace(text) + "\n"))
	} else {
		docs = object.Documents([]byte(text + "\n"))
	}
	var objects []object.Object
	for _, doc := range docs {
		o, err := doc.Decode()
		if err != nil {
			return nil, err
		}
		if o != nil {
			objects = append(objects, o)
		}
	}
	p.keep(text, objects)
	return objects, nil
}
