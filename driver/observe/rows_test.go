package observe

import (
	"testing"
	"time"
)

func TestOnlyTimesAreLeftAside(t *testing.T) {
	now := time.Unix(1_900_000_000, 0)
	for _, text := range []string{
		"2030-03-17T17:46:40Z", "2030-03-17 17:46:40.123+00", "2001-01-01T00:00:00-05:30",
		"1900000000", "1899999999.25", "1900000000123", "1900000000123456", "1900000000123456789", "1.900000000123456e+18",
	} {
		if got := WithoutTimes(`{"at": "`+text+`"}`, now); got != `{"at": "${TIME}"}` {
			t.Errorf("%s gives %s", text, got)
		}
	}
	for _, text := range []string{"19", "1800000000", "19000000000", "2030-03-17"} {
		if got := WithoutTimes(text, now); got != text {
			t.Errorf("%s gives %s", text, got)
		}
	}
}
