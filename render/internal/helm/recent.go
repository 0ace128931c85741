package helm

// generationBytes is how much text a generation holds beyond that of one render.
const generationBytes = 512 << 10

// recent keeps what was made from a text, for two generations: it takes ten times the memory of the text, and
// that of a thousand apps would fill a child.
type recent[V any] struct {
	now, before map[string]sized[V]
	// size is the text behind now.
	size int
}

type sized[V any] struct {
	value V
	size  int
}

func (r *recent[V]) get(key string) (V, bool) {
	found, ok := r.now[key]
	if !ok {
		if found, ok = r.before[key]; ok {
			r.put(key, found.value, found.size)
		}
	}
	return found.value, ok
}

func (r *recent[V]) put(key string, value V, size int) {
	if r.now == nil {
		r.now = map[string]sized[V]{}
	}
	r.now[key], r.size = sized[V]{value, size}, r.size+size
}

// age is called after a render that used so much text. It drops what no render of the last generation has used.
func (r *recent[V]) age(used int) {
	if r.size > used+generationBytes {
		*r = recent[V]{before: r.now}
	}
}
