// Package spelling finds the word that a user probably meant.
package spelling

import "strings"

// Nearest is the known word with the fewest edits from the typed one, ignoring
// letter case. It reports whether those are few enough for a slip.
func Nearest[Word ~string](typed string, known []Word) (nearest Word, near bool) {
	const longest = 64
	typed = strings.ToLower(typed[:min(len(typed), longest)])
	fewest := 2 * longest
	for _, word := range known {
		if n := edits(typed, strings.ToLower(string(word))); n < fewest {
			nearest, fewest = word, n
		}
	}
	return nearest, fewest <= max(2, len(nearest)/3)
}

func edits(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			substitution := diagonal
			if a[i] != b[j] {
				substitution++
			}
			diagonal, row[j+1] = row[j+1], min(substitution, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
