package checkfile

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/diaglab/diaglab/internal/spelling"
)

// value is a place in the file. The methods of an absent value give their defaults.
type value struct {
	*reader
	node *yaml.Node
	// path is the value's keys, as "write.table".
	path string
}

// reader keeps the first mistake, so that reading can be written without a check after each step.
type reader struct {
	mistake *Mistake
	// uses lists every text in which a placeholder may stand.
	uses []use
	// kept lists the names that the steps of before have kept so far.
	kept []string
}

func (v value) present() bool { return v.node != nil && v.node.Tag != "!!null" }

func (v value) fail(format string, args ...any) {
	if v.mistake != nil {
		return
	}
	v.mistake = &Mistake{Line: 1, Message: strings.TrimPrefix(v.path+": ", ": ") + fmt.Sprintf(format, args...)}
	if v.node != nil {
		v.mistake.Line = v.node.Line
	}
}

func (v value) child(key string, node *yaml.Node) value {
	if node != nil && node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	return value{v.reader, node, strings.Trim(v.path+"."+key, ".")}
}

// entry is one key of a mapping with its value.
type entry struct {
	key, value value
}

func (e entry) name() string { return e.key.node.Value }

// entries lists a mapping in order, with what it merges in by "<<" after its own keys.
func (v value) entries(example string) []entry {
	if !v.present() {
		return nil
	}
	if v.node.Kind != yaml.MappingNode {
		v.fail("this takes keys and values, such as %s (mind the space after a colon)", example)
		return nil
	}
	var own, merged []entry
	for pair := range slices.Chunk(v.node.Content, 2) {
		e := entry{v.child("", pair[0]), v.child(pair[0].Value, pair[1])}
		switch {
		case pair[0].Tag == "!!merge" && e.value.node.Kind == yaml.MappingNode:
			for inner := range slices.Chunk(e.value.node.Content, 2) {
				merged = append(merged, entry{v.child("", inner[0]), v.child(inner[0].Value, inner[1])})
			}
		case slices.ContainsFunc(own, func(other entry) bool { return other.name() == e.name() }):
			e.key.fail("%s is given twice; keep one", e.name())
		case len(own) == maxEntries:
			e.key.fail("there are more than %d keys here", maxEntries)
			return nil
		default:
			own = append(own, e)
		}
	}
	return append(own, slices.DeleteFunc(merged, func(m entry) bool {
		return slices.ContainsFunc(own, func(e entry) bool { return e.name() == m.name() })
	})...)
}

// section is a mapping with known keys.
type section struct {
	value
	found []entry
}

// section refuses a key that is not one of this place's.
func (v value) section(keys []string) section {
	s := section{v, v.entries("{" + keys[0] + ": ...}")}
	for _, e := range s.found {
		if !slices.Contains(keys, e.name()) && !strings.HasPrefix(e.name(), "x-") {
			e.key.fail("unknown key %q; %s", e.name(), placeOf(e.name(), v.path, keys))
		}
	}
	return s
}

// placeOf gives the likely fix for a key that does not belong where it stands.
func placeOf(key, path string, keys []string) string {
	var homes []string
	for _, s := range sections {
		if slices.Contains(s.keys, key) {
			homes = append(homes, s.name)
		}
	}
	switch {
	case strings.ContainsRune(key, '\u00a0'):
		return noBreakSpace
	case isCurl(key):
		return pasteAsBlock
	case strings.Contains(key, ":"):
		return "put a space after the colon"
	case path != "" && slices.Contains(topKeys, key):
		return "it belongs at the top level, so do not indent it"
	case len(homes) > 0:
		return "it belongs indented under " + strings.Join(homes, " or ")
	}
	return suggest(key, keys, "the keys here are "+strings.Join(keys, ", "))
}

func suggest[Word ~string](typed string, known []Word, otherwise string) string {
	if nearest, near := spelling.Nearest(typed, known); near {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	return otherwise
}

func (s section) get(key string) value {
	for _, e := range s.found {
		if e.name() == key {
			return e.value
		}
	}
	return s.child(key, nil)
}

// need is get for a key that must be there.
func (s section) need(key, example string) value {
	v := s.get(key)
	if !v.present() {
		s.fail("%s is missing; add a line such as  %s: %s", key, key, example)
	}
	return v
}

func (v value) text() string {
	switch {
	case !v.present():
		return ""
	case v.node.Kind != yaml.ScalarNode:
		v.fail("this takes one value; put it in quotes if it has brackets, braces or \": \" in it")
	case v.node.Style == 0 && strings.IndexAny(v.node.Value, "“”‘’„") == 0:
		v.fail("it starts with a curly quote; type plain quotes")
	}
	return v.node.Value
}

// list accepts a single value for a list of one.
func (v value) list() []value {
	switch {
	case !v.present():
		return nil
	case v.node.Kind != yaml.SequenceNode:
		return []value{v}
	}
	items := make([]value, len(v.node.Content))
	for i, node := range v.node.Content {
		items[i] = v.child("", node)
	}
	return items
}

// body accepts JSON that was written without quotes, which YAML reads as a mapping or a list.
func (v value) body() string {
	if !v.present() || v.node.Kind == yaml.ScalarNode {
		return v.text()
	}
	var text bytes.Buffer
	v.writeJSON(&text, 0)
	return text.String()
}

// writeJSON keeps dates, digits and the order of keys as they were typed, which decoding would not.
func (v value) writeJSON(to *bytes.Buffer, depth int) {
	// Aliases can make a small file endless.
	if to.Len() > maxFileBytes || depth > maxDepth {
		v.fail("this body is past the limit of %d MiB, or of %d levels", maxFileBytes>>20, maxDepth)
	}
	if v.mistake != nil {
		return
	}
	switch word := strings.ToLower(v.node.Value); {
	case v.node.Kind == yaml.MappingNode:
		to.WriteByte('{')
		for i, e := range v.entries("") {
			to.WriteString(strings.Repeat(",", min(i, 1)) + jsonString(e.key.text()) + ":")
			v.child("", e.value.node).writeJSON(to, depth+1)
		}
		to.WriteByte('}')
	case v.node.Kind == yaml.SequenceNode:
		to.WriteByte('[')
		for i, item := range v.list() {
			to.WriteString(strings.Repeat(",", min(i, 1)))
			item.writeJSON(to, depth+1)
		}
		to.WriteByte(']')
	case !v.present():
		to.WriteString("null")
	case slices.Contains([]string{"!!int", "!!float", "!!bool"}, v.node.ShortTag()) && json.Valid([]byte(word)):
		to.WriteString(word)
	default:
		to.WriteString(jsonString(v.node.Value))
	}
}

// jsonString leaves <, > and & as they are.
func jsonString(text string) string {
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // A string always can be.
	return strings.TrimSpace(encoded.String())
}

func (v value) duration(fallback, least time.Duration) time.Duration {
	if !v.present() {
		return fallback
	}
	d, err := time.ParseDuration(strings.ToLower(strings.ReplaceAll(v.text(), " ", "")))
	switch {
	case err != nil:
		v.fail("%q is not a time with its unit, such as 300ms, 10s or 2m", v.text())
	case d < least || d > maxDuration:
		v.fail("it must be from %s to %s", least, maxDuration)
	}
	return d
}

func (v value) number(fallback, least, most int) int {
	if !v.present() {
		return fallback
	}
	n, err := strconv.Atoi(strings.TrimSpace(v.text()))
	if err != nil || n < least || n > most {
		v.fail("it must be a whole number from %d to %d, not %q", least, most, v.text())
	}
	return n
}

func (v value) boolean() bool {
	switch strings.ToLower(v.text()) {
	case "true", "yes", "on":
		return true
	case "", "false", "no", "off":
	default:
		v.fail("it must be true or false, not %q", v.text())
	}
	return false
}
