// Package table exports a lock, so that its holder can be in another package.
package table

import "sync"

type Table struct{ sync.RWMutex }

func (t *Table) Len() int {
	t.RLock()
	defer t.RUnlock()
	return 0
}
