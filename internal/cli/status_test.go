package cli

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/plenum-agents/plenum/internal/base/natural"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

func exampleStatus() params.FullStatus {
	type units = map[string]params.UnitStatus
	noon := time.Date(2026, 3, 4, 12, 0, 0, 0, time.UTC)
	idle, active := params.Status{Status: "idle"}, params.Status{Status: "active", Info: "serving", Since: noon}
	started := params.MachineStatus{
		InstanceID: "i-0", DNSName: "127.0.0.2", Base: params.Base{Name: "ubuntu", Channel: "24.04"},
		AgentStatus: params.Status{Status: "started"}, InstanceStatus: params.Status{Status: "running"},
	}
	return params.FullStatus{
		Timestamp: noon,
		Model:     params.ModelStatus{Name: "default", Type: "iaas", CloudTag: "cloud-local", Version: "0.1.0"},
		Machines: map[string]params.MachineStatus{
			"2": started, "3": started,
			"10": {AgentStatus: params.Status{Status: "pending"}, InstanceStatus: params.Status{
				Status: "error", Info: "no room",
			}},
		},
		Applications: map[string]params.ApplicationStatus{
			"db": {Charm: "local:my-db-7", CharmRevision: 7, Status: active, WorkloadVersion: "1.2", Units: units{
				"db/0": {Machine: "3", Leader: true, WorkloadStatus: active, AgentStatus: idle,
					OpenedPorts: []string{"53/udp", "80/tcp"}},
			}},
			"logs": {Charm: "local:logs-0", Status: active, SubordinateTo: []string{"web"}},
			"web": {Charm: "local:web-0", Status: params.Status{
				Status: "blocked", Info: "a\x1b[2J\tb\nc",
			}, Units: units{
				"web/10": {Machine: "10", WorkloadStatus: params.Status{Status: "waiting"},
					AgentStatus: params.Status{Status: "allocating"}},
				"web/9": {
					Machine: "2", WorkloadStatus: active, AgentStatus: params.Status{
						Status: "executing", Info: "running stop hook", Life: "dying",
					},
					Subordinates: units{"logs/0": {WorkloadStatus: active, AgentStatus: idle}},
				},
			}},
		},
		Relations: []params.RelationStatus{{
			Interface: "juju-info", Scope: "container", Status: params.Status{Status: "joined"},
			Endpoints: []params.EndpointStatus{
				{Application: "logs", Name: "host", Role: "requirer"},
				{Application: "web", Name: "juju-info", Role: "provider"},
			},
		}, {
			Interface: "ring", Scope: "global", Status: params.Status{Status: "joining"},
			Endpoints: []params.EndpointStatus{{Application: "db", Name: "peers", Role: "peer"}},
		}},
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

func TestStatusTables(t *testing.T) {
	var out strings.Builder
	must(t, statusTables{controller: "c", zone: time.UTC, relations: true}.write(&out, exampleStatus()))
	same(t, out.String(), `Model    Controller  Cloud/Region  Version  Timestamp
default  c           local         0.1.0    12:00:00Z

App   Version  Status   Scale  Charm  Rev  Exposed  Message
db    1.2      active   1      my-db  7    no       serving
logs           active   1      logs   0    no       serving
web            blocked  1/2    web    0    no       a\x1b[2J\tb\nc

Unit      Workload  Agent       Machine  Public address  Ports          Message
db/0*     active    idle        3                        53/udp,80/tcp  serving
web/9     active    executing   2                                       (dying) (stop) serving
  logs/0  active    idle                                                serving
web/10    waiting   allocating  10

Machine  State    Address    Inst id  Base          Message
2        started  127.0.0.2  i-0      ubuntu@24.04
3        started  127.0.0.2  i-0      ubuntu@24.04
10       error               pending                no room

Integration provider  Requirer   Interface  Type         Message
db:peers              db:peers   ring       peer         joining
web:juju-info         logs:host  juju-info  subordinate
`)
}

func TestStatusJSON(t *testing.T) {
	full, err := exampleStatus().Filter([]string{"db"})
	must(t, err)
	var out strings.Builder
	must(t, writeJSON(&out, formatStatus(full, "c", time.UTC)))
	const active = `{"current": "active", "message": "serving", "since": "04 Mar 2026 12:00:00Z"}`
	var got, want any
	must(t, json.Unmarshal([]byte(out.String()), &got))
	must(t, json.Unmarshal([]byte(`{
		"model": {"name": "default", "type": "iaas", "controller": "c", "cloud": "local",
			"version": "0.1.0", "model-status": {}},
		"controller": {"timestamp": "12:00:00Z"},
		"machines": {"3": {
			"juju-status": {"current": "started"}, "machine-status": {"current": "running"},
			"dns-name": "127.0.0.2", "instance-id": "i-0", "base": {"name": "ubuntu", "channel": "24.04"}
		}},
		"applications": {"db": {
			"charm": "local:my-db-7", "charm-origin": "local", "charm-name": "my-db", "charm-rev": 7,
			"exposed": false, "version": "1.2", "application-status": `+active+`,
			"relations": {"peers": [{"related-application": "db", "interface": "ring", "scope": "global"}]},
			"units": {"db/0": {
				"workload-status": `+active+`, "juju-status": {"current": "idle"},
				"leader": true, "machine": "3", "open-ports": ["53/udp", "80/tcp"]
			}}
		}}
	}`), &want))
	same(t, got, want)
}

func TestStatusFilter(t *testing.T) {
	for patterns, want := range map[string]string{
		"web":      "logs web web/9 logs/0 web/10 2 10",
		"web/10":   "web web/10 10",
		"logs":     "logs web web/9 logs/0 2",
		"3":        "db db/0 3",
		"d* */10":  "db web db/0 web/10 3 10",
		"anything": "",

		"db/leader web/leader": "db db/0 3",
		"waiting":              "web web/10 10",
		"executing":            "logs web web/9 logs/0 2",
		"idle":                 "db logs web db/0 web/9 logs/0 2 3",
		"error":                "web web/10 10",
		"started pending":      "",
		"80/tcp":               "db db/0 3",
		"1-100/UDP":            "db db/0 3",
		"80/udp 81-90/tcp":     "",
		"127.0.0.2":            "db logs web db/0 web/9 logs/0 2 3",
		"127.0.0.0/30":         "db logs web db/0 web/9 logs/0 2 3",
		"127.0.0.3 ::1/128":    "",
		"exposed":              "db db/0 3",
		"not exposed":          "logs web web/9 logs/0 web/10 2 10",
		"web/10 exposed":       "web web/10 10",
	} {
		t.Run(patterns, func(t *testing.T) {
			full := exampleStatus()
			db := full.Applications["db"]
			db.Exposed = true
			full.Applications["db"] = db
			full, err := full.Filter(strings.Fields(patterns))
			must(t, err)
			kept := natural.Keys(full.Applications)
			eachUnit(full, func(name string, _ params.UnitStatus, _ bool) { kept = append(kept, name) })
			same(t, strings.Join(append(kept, natural.Keys(full.Machines)...), " "), want)
		})
	}
}

func TestBriefStatusFormats(t *testing.T) {
	var lines, summary strings.Builder
	must(t, writeStatusLines(&lines, exampleStatus()))
	same(t, lines.String(), `- db/0:  (agent:idle, workload:active) 53/udp, 80/tcp
- web/9:  (agent:executing, workload:active)
  - logs/0:  (agent:idle, workload:active)
- web/10:  (agent:allocating, workload:waiting)
`)
	must(t, writeStatusSummary(&summary, exampleStatus()))
	same(t, summary.String(), `# Machines: (3)
  error:    1
  started:  2
# Units: (4)
  active:   3
  waiting:  1
# Applications: (3)
  active:   2
  blocked:  1
`)
}

func TestWatchInterval(t *testing.T) {
	interval := time.Second
	same(t, takeInterval([]string{"web", "5s", "0", "1"}, &interval), []string{"web", "0", "1"})
	same(t, interval, 5*time.Second)
}
