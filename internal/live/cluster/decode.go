package cluster

import (
	"errors"
	"io"
	"strconv"

	jsoniter "github.com/json-iterator/go"

	"github.com/driftlens/driftlens/internal/object"
)

// longestShared is the length up to which equal strings of one reply share their memory.
const longestShared = 64

// decode is object.FromJSON for replies, which run to megabytes and say the same words over and over.
func decode(data []byte) (object.Object, error) {
	d := decoder{jsoniter.ParseBytes(jsoniter.ConfigDefault, data), map[string]any{}}
	reply, _ := d.value().(map[string]any)
	if reply == nil || d.Error != nil {
		return nil, errNotJSON
	}
	if d.WhatIsNext(); !errors.Is(d.Error, io.EOF) {
		return nil, errNotJSON
	}
	return reply, nil
}

type decoder struct {
	*jsoniter.Iterator
	strings map[string]any
}

func (d decoder) value() any {
	switch d.WhatIsNext() {
	case jsoniter.ObjectValue:
		fields := map[string]any{}
		d.ReadMapCB(func(_ *jsoniter.Iterator, name string) bool {
			fields[d.shared(name).(string)] = d.value()
			return d.Error == nil
		})
		return fields
	case jsoniter.ArrayValue:
		items := []any{}
		d.ReadArrayCB(func(*jsoniter.Iterator) bool {
			items = append(items, d.value())
			return d.Error == nil
		})
		return items
	case jsoniter.StringValue:
		return d.shared(d.ReadString())
	case jsoniter.NumberValue:
		text := string(d.ReadNumber())
		if whole, err := strconv.ParseInt(text, 10, 64); err == nil {
			return whole
		}
		number, err := strconv.ParseFloat(text, 64)
		if err != nil {
			d.ReportError("decode", "not a number")
		}
		return number
	}
	return d.Read()
}

func (d decoder) shared(text string) any {
	if len(text) > longestShared {
		return text
	}
	known, ok := d.strings[text]
	if !ok {
		known = text
		d.strings[text] = known
	}
	return known
}
