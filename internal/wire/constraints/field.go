package constraints

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// field is one constraint, as text.
type field interface {
	get() (text string, set bool)
	set(text string) error
}

// typed is a field of type T. The zero value of T is written as empty text.
type typed[T any] struct {
	value  **T
	parse  func(string) (T, error)
	format func(T) string
}

func (f typed[T]) get() (string, bool) { return f.format(orZero(*f.value)), *f.value != nil }

func (f typed[T]) set(text string) error {
	if *f.value != nil {
		return errors.New("it is given twice")
	}
	value, err := f.parse(text)
	*f.value = &value
	return err
}

func oneOf(words ...string) func(string) (string, error) {
	return func(text string) (string, error) {
		if text != "" && !slices.Contains(words, text) {
			return "", fmt.Errorf("expected one of %s", strings.Join(words, ", "))
		}
		return text, nil
	}
}

func parseWord(text string) (string, error) {
	invalid := func(r rune) bool { return r == ' ' || r == unicode.ReplacementChar || !unicode.IsPrint(r) }
	if strings.ContainsFunc(text, invalid) {
		return "", errors.New("expected a name with no spaces")
	}
	return text, nil
}

func formatWord(word string) string { return word }

func parseList(text string) ([]string, error) {
	if text == "" {
		return []string{}, nil // not nil, so that its JSON differs from that of an unset constraint
	}
	words := strings.Split(text, ",")
	for _, word := range words {
		if _, err := parseWord(word); err != nil || word == "" {
			return nil, errors.New("expected names with commas between them")
		}
	}
	return words, nil
}

func formatList(words []string) string { return strings.Join(words, ",") }

func parseCount(text string) (uint64, error) {
	n, err := strconv.ParseUint(cmp.Or(text, "0"), 10, 32)
	if err != nil {
		return 0, errors.New("expected a whole number")
	}
	return n, nil
}

func formatCount(n uint64) string {
	if n == 0 {
		return ""
	}
	return strconv.FormatUint(n, 10)
}

var sizePattern = regexp.MustCompile(`^(\d+(?:\.\d+)?)([MGTP]?)$`)

// ParseSize returns MiB, rounded up.
func ParseSize(text string) (uint64, error) {
	match := sizePattern.FindStringSubmatch(cmp.Or(text, "0"))
	if match == nil {
		return 0, errors.New("expected a size with M, G, T or P after it, such as 4G")
	}
	number, _ := strconv.ParseFloat(match[1], 64) // too many digits give infinity
	size := math.Ceil(math.Ldexp(number, 10*strings.Index("MGTP", match[2])))
	if size > 1<<40 {
		return 0, errors.New("it is too large")
	}
	return uint64(size), nil
}

func formatSize(mib uint64) string {
	if mib == 0 {
		return ""
	}
	return formatCount(mib) + "M"
}
