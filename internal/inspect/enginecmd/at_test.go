package enginecmd

import (
	"strings"
	"testing"
	"time"
)

func TestParseTime(t *testing.T) {
	now := time.Date(2026, 1, 31, 9, 30, 20, 0, time.FixedZone("", 3600))
	for text, want := range map[string]string{
		"now":                       "01-31 09:30:20.000",
		"10m":                       "01-31 09:20:20.000",
		"-10m":                      "01-31 09:20:20.000",
		"1h ago":                    "01-31 08:30:20.000",
		"03:12":                     "01-31 03:12:59.999",
		"3:12:05":                   "01-31 03:12:05.999",
		"03:12:05.250":              "01-31 03:12:05.250",
		"09:30":                     "01-31 09:30:20.000",
		"23:00":                     "01-30 23:00:59.999",
		"2026-01-29 03:12:05":       "01-29 03:12:05.999",
		"2026-01-29T03:12:05Z":      "01-29 04:12:05.999",
		"2026-02-01T03:12:05+01:00": "in the future",
		"yesterday":                 "expected a time such as",
		"":                          "expected a time such as",
	} {
		parsed, err := parseTime(text, now)
		got := parsed.In(now.Location()).Format("01-02 15:04:05.000")
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%q gives %s, want %s", text, got, want)
		}
	}
}
