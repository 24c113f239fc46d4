package store

import (
	"context"
	"errors"
	"slices"
	"testing"
)

func TestConversionsRunOnceInOrder(t *testing.T) {
	var ran []int
	diskFull := errors.New("disk full")
	from := func(format int, err error) Conversion {
		return func(context.Context, *Store) error { ran = append(ran, format); return err }
	}
	dir := t.TempDir()
	for _, build := range []struct {
		conversions []Conversion
		want        error
	}{
		{[]Conversion{from(1, nil)}, nil}, // a new store has the latest format
		{[]Conversion{from(1, nil), from(2, nil), from(3, diskFull)}, diskFull},
		{[]Conversion{from(1, nil), from(2, nil), from(3, nil)}, nil},
		{[]Conversion{from(1, nil), from(2, nil), from(3, nil)}, nil},
	} {
		s, stop, err := open(t, dir, build.conversions...)
		must(t, err)
		if err := s.Upgrade(t.Context()); !errors.Is(err, build.want) {
			t.Errorf("got %v, want %v", err, build.want)
		}
		stop()
	}
	if want := []int{2, 3, 3}; !slices.Equal(ran, want) {
		t.Errorf("converted from the formats %v, want %v", ran, want)
	}
}
