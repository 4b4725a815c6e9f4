package observe

import (
	"context"
	"crypto/sha256"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/internal/lazy"
)

const (
	maxRows  = 100_000
	moneyOID = 790
)

var (
	numberTypes = []uint32{pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID, pgtype.Float4OID, pgtype.Float8OID, pgtype.NumericOID, moneyOID}
	timeTypes   = []uint32{pgtype.DateOID, pgtype.TimeOID, pgtype.TimetzOID, pgtype.TimestampOID, pgtype.TimestamptzOID, pgtype.IntervalOID}

	isoTime = lazy.Regexp(`\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d(\.\d+)?)?( ?(Z|[+-]\d\d(:?\d\d)?))?`)
	decimal = lazy.Regexp(`\d+(\.\d+)?([eE]\+?\d+)?`)
)

// Rows counts and hashes what a query selects for a key. The rows are not kept,
// and no bundle holds the key or the salt, so they cannot be guessed from the digests.
func Rows(ctx context.Context, conn *pgx.Conn, query, key, salt string) (*evidence.Rows, error) {
	// As untyped text, the key suits a uuid column as well as a text one.
	result := conn.PgConn().ExecParams(ctx, query, [][]byte{[]byte(key)}, nil, nil, nil)
	fields := slices.Clone(result.FieldDescriptions())
	var rows []string
	columns, exact := make([][]string, len(fields)), make([][]string, len(fields))
	for len(rows) <= maxRows && result.NextRow() {
		var row string
		for i, value := range result.Values() {
			cell, withTimes := hashCell(fields[i], value, key)
			row, columns[i], exact[i] = row+cell, append(columns[i], cell), append(exact[i], withTimes)
		}
		rows = append(rows, row)
	}
	switch _, err := result.Close(); {
	case err != nil:
		return nil, err
	case len(rows) > maxRows:
		return nil, fmt.Errorf("it selects more than %d rows", maxRows)
	case len(rows) == 0:
		return &evidence.Rows{}, nil
	}
	found := &evidence.Rows{Count: len(rows), Digest: hashSorted(key, rows)}
	for i, field := range fields {
		column := evidence.Column{Name: field.Name, Digest: hashSorted(salt, columns[i]), Number: slices.Contains(numberTypes, field.DataTypeOID)}
		if withTimes := hashSorted(salt, exact[i]); withTimes != column.Digest {
			column.Exact = withTimes
		}
		found.Columns = append(found.Columns, column)
	}
	return found, nil
}

// hashCell leaves out the key, and in its first result the times, which differ between writes that are otherwise alike.
func hashCell(field pgconn.FieldDescription, value []byte, key string) (timeless, exact string) {
	if value == nil {
		return "-", "-"
	}
	hash := func(text string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(text))) }
	text := strings.ReplaceAll(string(value), key, "${KEY}")
	if slices.Contains(timeTypes, field.DataTypeOID) {
		return "-", hash(text)
	}
	return hash(WithoutTimes(text, time.Now())), hash(text)
}

func hashSorted(salt string, hashes []string) string {
	slices.Sort(hashes)
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(salt+strings.Join(hashes, " "))))
}

// TimeMark is what WithoutTimes leaves in the place of a time.
const TimeMark = "${TIME}"

// WithoutTimes replaces ISO timestamps, and Unix times within a day of now in s, ms, µs or ns.
func WithoutTimes(text string, now time.Time) string {
	const mark, day = TimeMark, 24 * 60 * 60
	return decimal().ReplaceAllStringFunc(isoTime().ReplaceAllLiteralString(text, mark), func(number string) string {
		n, _ := strconv.ParseFloat(number, 64) // too large a number is infinite, and so no time
		for _, perSecond := range []float64{1, 1e3, 1e6, 1e9} {
			if math.Abs(n/perSecond-float64(now.Unix())) <= day {
				return mark
			}
		}
		return number
	})
}
