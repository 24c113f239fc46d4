package golden_test

import (
	"encoding/json"
	"reflect"
	"testing"
	"time"

	"github.com/plenum-agents/plenum/internal/dev/golden"
)

type embedded struct{ Count uint8 }

type leaf struct {
	Kept    float64
	Omitted string `json:",omitempty"`
}

type tree struct {
	embedded
	Flag     *bool
	Time     time.Time `json:",omitzero"`
	Raw      json.RawMessage
	Leaves   map[int32][]leaf
	Children []tree
	Skipped  func() `json:"-"`
}

func TestSamples(t *testing.T) {
	for want, sample := range map[string]func(reflect.Type) any{
		`{"Count":8,"Flag":true,"Time":"2001-02-03T04:05:06.000000007Z","Raw":{"raw":"json"},` +
			`"Leaves":{"-32":[{"Kept":64.5,"Omitted":"text"}]},"Children":null}`: golden.Full,
		`{"Count":0,"Flag":null,"Raw":null,"Leaves":{"-32":[{"Kept":0}]},"Children":null}`: golden.Sparse,
	} {
		got, err := json.Marshal(sample(reflect.TypeFor[tree]()))
		if err != nil || string(got) != want {
			t.Errorf("got %s, %v\nwant %s", got, err, want)
		}
	}
}
