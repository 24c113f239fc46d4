package constraints

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/plenum-agents/plenum/agent/provider"
	"github.com/plenum-agents/plenum/internal/dev/fuzztest"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]string{
		"":                                  "",
		" mem=4G\tcpu-cores=2 ":             "cores=2 mem=4096M",
		"root-disk=1.5T mem=512":            "mem=512M root-disk=1572864M",
		"mem=0.0001G":                       "mem=1M",
		"mem= tags= zones=":                 "mem= tags=",
		"tags=a,b arch=arm64 cpu-power=100": "arch=arm64 cpu-power=100 tags=a,b",
	} {
		if v, err := Parse(text); err != nil || v.String() != want {
			t.Errorf("Parse(%q) = %q, %v; want %q", text, v, err, want)
		}
	}
}

func TestParseNamesTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"mem":                 "expected NAME=VALUE",
		"memory=4G":           `unknown constraint "memory": expected one of arch, cores`,
		"mem=4GB":             `"mem=4GB": expected a size`,
		"mem=99999999P":       "too large",
		"cores=-1":            "expected a whole number",
		"cores=1 cpu-cores=2": "given twice",
		"arch=x86":            "expected one of amd64",
		"tags=a,,b":           "commas between",
		"container=lxd":       "containers inside machines are not supported",
		"spaces=db":           `"spaces=db": it is not supported`,
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Parse(%q): got %v, want %q", text, err, want)
		}
	}
}

func TestJSONAsClientsSendIt(t *testing.T) {
	for data, want := range map[string]string{
		`null`:     "",
		`"mem=1G"`: "mem=1024M",
		`{"root_disk": 8192, "cpu_cores": 2, "cores": null, "tags": ["a", 7], "spaces": []}`: "cores=2 " +
			"root-disk=8192M tags=a,7",
	} {
		var v Value
		if err := json.Unmarshal([]byte(data), &v); err != nil || v.String() != want {
			t.Errorf("%s gave %q, %v; want %q", data, v, err, want)
		}
	}
}

func TestAnEmptyConstraintHidesTheModels(t *testing.T) {
	own, _ := Parse("mem= cores=2 tags=a")
	model, _ := Parse("mem=8G cores=1 arch=ppc64el")
	merged := own.Or(model)
	diff := cmp.Diff(provider.Constraints{Arch: "ppc64le", Cores: 2, Tags: []string{"a"}}, merged.ForProvider())
	if diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff([]string{"tags"}, merged.Among([]string{"mem", "tags", "cpu-power"})); diff != "" {
		t.Error(diff)
	}
}

func FuzzWhatParsesRoundTrips(f *testing.F) {
	fuzztest.Seed(f, 1000, "mem=1.5G cores=0", "tags= mem= arch=", "tags=a=b,c instance-type=é", "root-disk=1024P",
		"arch=arm64 virt-type=container")
	f.Fuzz(func(t *testing.T, text string) {
		v, err := Parse(text)
		if err != nil {
			return
		}
		if again, err := Parse(v.String()); err != nil || again.String() != v.String() {
			t.Errorf("%q was read back as %q, %v", v, again, err)
		}
		var decoded Value
		data, _ := json.Marshal(v)
		if err := json.Unmarshal(data, &decoded); err != nil || decoded.String() != v.String() {
			t.Errorf("%s was read back as %q, %v", data, decoded, err)
		}
	})
}
