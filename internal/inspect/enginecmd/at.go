package enginecmd

import (
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"
)

// withAt adds --at to a command that can show the past.
func (f *finder) withAt(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().Var(&f.at, "at", `read the flight recording at this time: 03:12, "2026-01-31 03:12:05" or 10m (ago)`)
	return cmd
}

// timeFlag is a flag that takes a time. It is zero until it is set.
type timeFlag struct{ time.Time }

func (*timeFlag) String() string { return "" }
func (*timeFlag) Type() string   { return "time" }

func (f *timeFlag) Set(text string) (err error) {
	f.Time, err = parseTime(text, time.Now())
	return err
}

// parseTime reads a time in now's zone. A time of day is the latest that has passed. A whole second or
// minute stands for its end, so that a time copied from a message shows what happened at that time.
func parseTime(text string, now time.Time) (time.Time, error) {
	text = strings.TrimSpace(text)
	if text == "now" {
		return now, nil
	}
	if ago, err := time.ParseDuration(strings.TrimSuffix(text, " ago")); err == nil {
		return now.Add(-ago.Abs()), nil
	}
	t, unit, err := parseClock(strings.Replace(text, "T", " ", 1), now)
	if err != nil {
		return time.Time{}, err
	}
	if t.After(now) {
		return time.Time{}, errors.New("it is in the future")
	}
	if strings.Contains(text, ".") {
		unit = time.Millisecond
	}
	if t.Nanosecond()%int(unit) == 0 {
		t = t.Add(unit - 1)
	}
	if t.After(now) {
		return now, nil
	}
	return t, nil
}

func parseClock(text string, now time.Time) (t time.Time, unit time.Duration, err error) {
	for clock, unit := range map[string]time.Duration{"15:04": time.Minute, "15:04:05": time.Second} {
		for _, zone := range []string{"", "Z07:00"} {
			if t, err := time.ParseInLocation(time.DateOnly+" "+clock+zone, text, now.Location()); err == nil {
				return t, unit, nil
			}
			today := now.Format(time.DateOnly) + " " + text
			if t, err := time.ParseInLocation(time.DateOnly+" "+clock+zone, today, now.Location()); err == nil {
				if t.After(now) {
					t = t.AddDate(0, 0, -1)
				}
				return t, unit, nil
			}
		}
	}
	return time.Time{}, 0, errors.New(`expected a time such as 03:12, "2026-01-31 03:12:05", 10m or now`)
}
