package starter

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/pb33f/go-yaml"
	"github.com/pb33f/libopenapi/datamodel/high/base"
	"github.com/pb33f/libopenapi/orderedmap"
)

// These end the walk of schemas and aliases that refer to themselves.
const (
	maxDepth = 5
	maxSteps = 5000
)

// An example is JSON that has "TODO" for each required part that the document gives no value.
type example struct {
	json    string
	missing []string
}

func lacking(name string) example { return example{`"TODO"`, []string{name}} }

// A walk puts one example together.
type walk struct{ steps int }

func exampleOf(name string, own *yaml.Node, named *orderedmap.Map[string, *base.Example], schema *base.SchemaProxy) example {
	for e := range named.ValuesFromOldest() {
		own = cmp.Or(own, e.Value, e.DataValue)
	}
	var w walk
	if own != nil {
		return w.given(name, own)
	}
	return w.schema(name, schema, true, 0)
}

func (w *walk) given(name string, node *yaml.Node) example {
	if text := w.json(node); w.steps <= maxSteps {
		return example{json: text}
	}
	return lacking(name)
}

// json keeps dates and numbers as they are written, which decoding them would not.
func (w *walk) json(node *yaml.Node) string {
	if w.steps++; w.steps > maxSteps {
		return ""
	}
	var parts []string
	switch node.Kind {
	case yaml.AliasNode:
		return w.json(node.Alias)
	case yaml.MappingNode:
		for pair := range slices.Chunk(node.Content, 2) {
			parts = append(parts, jsonString(pair[0].Value)+":"+w.json(pair[1]))
		}
		return "{" + strings.Join(parts, ",") + "}"
	case yaml.SequenceNode:
		for _, item := range node.Content {
			parts = append(parts, w.json(item))
		}
		return "[" + strings.Join(parts, ",") + "]"
	}
	switch tag, text := node.ShortTag(), strings.ToLower(node.Value); {
	case tag == "!!null":
		return "null"
	case (tag == "!!int" || tag == "!!float" || tag == "!!bool") && json.Valid([]byte(text)):
		return text
	}
	return jsonString(node.Value)
}

func jsonString(text string) string {
	encoded, _ := json.Marshal(text) // a string always can be
	return string(encoded)
}

// schema takes a default or a first choice only for a part that is required.
func (w *walk) schema(name string, proxy *base.SchemaProxy, required bool, depth int) example {
	parts := w.flatten(proxy, depth)
	for _, s := range parts {
		values := append([]*yaml.Node{s.Example}, s.Examples...)
		if required {
			values = append(append(values, s.Const, s.Default), s.Enum...)
		}
		if value := cmp.Or(values...); value != nil {
			return w.given(name, value)
		}
	}
	for _, s := range parts {
		if s.Items != nil && s.Items.IsA() {
			item := w.schema(name+"[0]", s.Items.A, required, depth+1)
			return example{"[" + item.json + "]", item.missing}
		}
	}
	return w.object(name, parts, required, depth)
}

// flatten lists a schema with all that it extends, and the first of its alternatives.
func (w *walk) flatten(proxy *base.SchemaProxy, depth int) []*base.Schema {
	if w.steps++; proxy == nil || depth > 2*maxDepth || w.steps > maxSteps || proxy.Schema() == nil {
		return nil
	}
	s := proxy.Schema()
	parts, choices := []*base.Schema{s}, slices.Concat(s.OneOf, s.AnyOf)
	for _, part := range slices.Concat(s.AllOf, choices[:min(1, len(choices))]) {
		parts = append(parts, w.flatten(part, depth+1)...)
	}
	return parts
}

// object has the required properties, and the optional ones that have a whole example.
func (w *walk) object(name string, parts []*base.Schema, required bool, depth int) example {
	var e example
	var needed, seen, fields []string
	for _, s := range parts {
		needed = append(needed, s.Required...)
	}
	for _, s := range parts {
		for key, property := range s.Properties.FromOldest() {
			must := slices.Contains(needed, key)
			if slices.Contains(seen, key) || !must && (depth > 1 || !required) || readOnly(property) {
				continue
			}
			seen = append(seen, key)
			if value := w.schema(name+"."+key, property, must, depth+1); must || value.missing == nil {
				fields, e.missing = append(fields, jsonString(key)+":"+value.json), append(e.missing, value.missing...)
			}
		}
	}
	if fields == nil {
		return lacking(name)
	}
	e.json = "{" + strings.Join(fields, ",") + "}"
	return e
}

func readOnly(proxy *base.SchemaProxy) bool {
	s := proxy.Schema()
	return s != nil && s.ReadOnly != nil && *s.ReadOnly
}
