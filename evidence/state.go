package evidence

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// State is how the rows differ from the starting state, with the effects that were sent. An empty one is "none".
type State []Change

// Operation is what a change did.
type Operation string

// Called is an effect: a call to the stub other than GET or HEAD.
const (
	Added   Operation = "added"
	Changed Operation = "changed"
	Removed Operation = "removed"
	Called  Operation = "called"
)

// Change is one row, or one effect. Its digests are salted, and no bundle holds the salt.
type Change struct {
	// Table is the table's name, or the effect's method and path.
	Table     string    `json:"table"`
	Operation Operation `json:"operation"`
	// Row is a digest that tells the rows of the starting state apart.
	Row string `json:"row,omitempty"`
	// Columns has a digest of each new value. Of a time near the present it shows only that it is set.
	// That of a list or a document starts with a digest of its size, and a slash.
	Columns map[string]string `json:"columns,omitempty"`
	// Amounts names those of the columns that hold a quantity, as a count of attempts or a version does not.
	Amounts []string `json:"amounts,omitempty"`
	// References has, for each column that points to an added row, that row's place in the state.
	References map[string]int `json:"references,omitempty"`
	// Writes counts the committed writes to the row.
	Writes int `json:"writes,omitempty"`
	// Size counts the parts of an effect's body, which tells a whole batch from a share of it.
	Size int `json:"size,omitempty"`
	// Keyed marks a row that holds the request's ${KEY}, and Claim one that does no more than reserve it.
	Keyed bool `json:"keyed,omitempty"`
	Claim bool `json:"claim,omitempty"`
	// Polled marks a row of a table that work in the background looks at.
	Polled bool `json:"polled,omitempty"`
}

// Where keeps the changes for which keep holds. References keep their meaning only in the whole state.
func (s State) Where(keep func(Change) bool) State {
	return slices.DeleteFunc(slices.Clone(s), func(c Change) bool { return !keep(c) })
}

// Rows leaves the effects out.
func (s State) Rows() State { return s.Where(func(c Change) bool { return c.Operation != Called }) }

// Of keeps the changes of one kind.
func (s State) Of(operation Operation) State {
	return s.Where(func(c Change) bool { return c.Operation == operation })
}

// Touches reports whether the state has a change to a table.
func (s State) Touches(table string) bool {
	return slices.ContainsFunc(s, func(c Change) bool { return c.Table == table })
}

// Volatile is the columns whose values differ between correct runs, as ids and tokens do. It is true
// where their sizes differ too. Of the others the size still counts, so that a lost element of a list shows.
type Volatile map[string]bool

func (c Change) column(name string) string {
	return c.Table + "\x00" + string(c.Operation) + "\x00" + name
}

// Learn adds the columns in which two runs of one script differ.
func (v Volatile) Learn(a, b State) {
	first, second := a.values(), b.values()
	for column, values := range first {
		if len(values) == len(second[column]) && !slices.Equal(values, second[column]) {
			v[column] = v[column] || !slices.EqualFunc(values, second[column], func(a, b string) bool { return sizeIn(a) == sizeIn(b) })
		}
	}
}

func sizeIn(digest string) string { return digest[:strings.IndexByte(digest, '/')+1] }

func (s State) values() map[string][]string {
	values := map[string][]string{}
	for _, c := range s {
		for name, digest := range c.Columns {
			values[c.column(name)] = append(values[c.column(name)], digest)
		}
		values[c.column("")] = append(values[c.column("")], c.Row)
	}
	for _, digests := range values {
		slices.Sort(digests)
	}
	return values
}

// Stable gives a state without what is volatile. The changes of the result can be compared one by one.
func (v Volatile) Stable(s State) State {
	stable := slices.Clone(s)
	for i, c := range s {
		stable[i].Columns = map[string]string{}
		for name, digest := range c.Columns {
			if wholly, volatile := v[c.column(name)]; wholly {
				digest = ""
			} else if volatile {
				digest = sizeIn(digest)
			}
			stable[i].Columns[name] = digest
		}
		if _, volatile := v[c.column("")]; volatile {
			stable[i].Row = ""
		}
	}
	return stable
}

// Linked is Stable, with each reference in the form of the row that it points to and the number of others that do.
func (v Volatile) Linked(s State) State {
	plain, linked, referrers := v.Stable(s), v.Stable(s), map[int]int{}
	for _, c := range s {
		for _, to := range c.References {
			referrers[to]++
		}
	}
	for i, c := range s {
		for name, to := range c.References {
			if to >= 0 && to < len(s) {
				linked[i].Columns[name] = fmt.Sprint(plain[to].Signature(), " from ", referrers[to])
			}
		}
	}
	return linked
}

// Shape is equal for two states with as many changes of each kind to each table, whatever their values.
func (s State) Shape() string {
	counts := map[string]int{}
	for _, c := range s {
		counts[c.column("")]++
	}
	return fmt.Sprint(counts)
}

// Signature is equal for two changes of stable states that did the same.
func (c Change) Signature() string {
	return fmt.Sprint(c.Table, " ", c.Operation, " ", c.Row, c.Columns)
}

// Without leaves out one change for each that another stable state has too.
func (s State) Without(other State) State {
	counts := map[string]int{}
	for _, c := range other {
		counts[c.Signature()]++
	}
	return s.Where(func(c Change) bool {
		signature := c.Signature()
		counts[signature]--
		return counts[signature] < 0
	})
}

// Same reports whether two stable states are one.
func (s State) Same(other State) bool { return len(s) == len(other) && len(s.Without(other)) == 0 }

// String names the tables, and for changed rows the columns, as in "2 rows added to items, stock.qty changed".
func (s State) String() string {
	var order []string
	counts := map[string]int{}
	for _, c := range s {
		what := c.describe()
		if counts[what]++; counts[what] == 1 {
			order = append(order, what)
		}
	}
	for i, what := range order {
		noun, rest, _ := strings.Cut(what, " ")
		order[i] = Plural(counts[what], noun) + " " + rest
	}
	if len(order) == 0 {
		return "nothing"
	}
	return strings.Join(order, ", ")
}

func (c Change) describe() string {
	switch c.Operation {
	case Called:
		return "call to " + c.Table
	case Changed:
		return fmt.Sprintf("row changed in %s (%s)", c.Table, strings.Join(slices.Sorted(maps.Keys(c.Columns)), ", "))
	case Removed:
		return "row removed from " + c.Table
	}
	return "row added to " + c.Table
}
