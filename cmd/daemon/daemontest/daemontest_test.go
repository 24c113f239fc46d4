package daemontest_test

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/agent/extension"
	"github.com/plenum-agents/plenum/cmd/daemon/daemontest"
)

const anyone = extension.User | extension.ModelWorker | extension.MachineAgent | extension.UnitAgent

// note names a record, and has a text to write to it.
type note struct {
	Record, Owner, Text string
}

// notes is a careless extension: its handlers do whatever anyone asks, and ignore every failure.
type notes struct {
	*extension.Extension
	get extension.Read[note, string]
	all extension.Read[string, map[string]string]
	put extension.Write[[]note]
}

func newNotes(version int) notes {
	n, records := notes{Extension: extension.New("notes")}, map[string]extension.Record[string]{}
	for _, owner := range []extension.Owner{extension.Model, extension.Application, extension.Machine, extension.Unit} {
		for prefix, shared := range map[string]bool{"": false, "shared-": true} {
			cfg := extension.RecordConfig[string]{Owner: owner, Shared: shared, Version: version}
			if version > 1 {
				cfg.Upgrade = func(from int, old json.RawMessage) (string, error) {
					return fmt.Sprintf("%s from %d", old, from), nil
				}
			}
			records[prefix+string(owner)] = extension.NewRecord(n.Extension, prefix+string(owner), cfg)
		}
	}
	n.get = extension.NewRead(n.Extension, "get", anyone, func(v extension.View, of note) (string, error) {
		text, _ := records[of.Record].Get(v, of.Owner) // an unknown record makes this panic
		return text, nil
	})
	n.all = extension.NewRead(n.Extension, "all", anyone, func(v extension.View, of string) (map[string]string, error) {
		return maps.Collect(records[of].All(v)), nil
	})
	n.put = extension.NewWrite(n.Extension, "put", anyone, func(t extension.Txn, all []note) error {
		for _, each := range all {
			if each.Text == "" {
				records[each.Record].Delete(t, each.Owner)
			} else {
				records[each.Record].Put(t, each.Owner, each.Text)
			}
		}
		return nil
	})
	extension.NewCheck(n.Extension, extension.Unit, func(v extension.View, unit string) error {
		switch text, _ := records["unit"].Get(v, unit); text {
		case "busy":
			return extension.Pending("it is busy")
		case "broken":
			panic("it is broken")
		}
		return nil
	})
	return n
}

func start(t *testing.T) (*daemontest.Controller, notes) {
	n := newNotes(1)
	c := daemontest.New(t, n.Extension)
	c.Deploy("web", 2)
	c.Deploy("db", 1)
	return c, n
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error with %q", err, want)
	}
}

func (n notes) want(t *testing.T, conn extension.Conn, record, want string) {
	t.Helper()
	got, err := n.all.Call(t.Context(), conn, record)
	if err != nil || fmt.Sprint(got) != want {
		t.Errorf("the %s records are %v (error %v), want %s", record, got, err, want)
	}
}

func TestAgentReachesOnlyItsOwnRecords(t *testing.T) {
	c, n := start(t)
	owners := map[string][]string{
		"model": {""}, "application": {"web", "db"}, "machine": {"0", "1"}, "unit": {"web/0", "web/1"},
	}
	for agent, may := range map[string]struct{ read, write string }{
		"0": {read: "shared-model:", write: "machine:0 shared-machine:0"},
		"web/0": {
			read: "shared-model: shared-application:web shared-machine:0", write: "unit:web/0 shared-unit:web/0",
		},
	} {
		conn := c.Agent(agent)
		for kind, names := range owners {
			for _, record := range []string{kind, "shared-" + kind} {
				for _, owner := range names {
					of, listed := note{record, owner, "text"}, " "+record+":"+owner+" "
					mayWrite := strings.Contains(" "+may.write+" ", listed)
					mayRead := mayWrite || strings.Contains(" "+may.read+" ", listed)
					_, readErr := n.get.Call(t.Context(), conn, of)
					writeErr := n.put.Call(t.Context(), conn, []note{of})
					if errors.Is(readErr, api.ErrUnauthorized) == mayRead ||
						errors.Is(writeErr, api.ErrUnauthorized) == mayWrite {
						t.Errorf("%s reading%sgot %v, and writing got %v", agent, listed, readErr, writeErr)
					}
				}
			}
		}
	}
	must(t, n.put.Call(t.Context(), c.Agent(""), []note{{"machine", "1", "other"}}))
	n.want(t, c.User(), "machine", "map[0:text 1:other]")
	n.want(t, c.Agent("0"), "machine", "map[0:text]")
}

func TestFailedWriteChangesNothing(t *testing.T) {
	c, n := start(t)
	user := c.User()
	for want, bad := range map[string]note{
		`machine "9" not found`:   {"machine", "9", "text"},
		`unit "0" not found`:      {"unit", "0", "text"},
		"and the limit is 262144": {"model", "", strings.Repeat("x", 256<<10)},
		"the extension panicked":  {"no-such-record", "", "text"},
	} {
		wantError(t, n.put.Call(t.Context(), user, []note{{"machine", "0", "text"}, bad}), want)
	}
	n.want(t, user, "machine", "map[]")

	_, err := user.CallExtension(t.Context(), api.ExtensionCall{
		Extension: "notes", Method: "get", Arg: []byte(`{"Record": "model", "Colour": "red"}`),
	})
	wantError(t, err, `unknown field "Colour"`)
	_, err = user.CallExtension(t.Context(), api.ExtensionCall{Extension: "notes", Method: "put", Arg: []byte(`[]`)})
	wantError(t, err, "not implemented")
}

func TestRecordsGoWithTheirOwnersEvenWithoutTheExtension(t *testing.T) {
	c, n := start(t)
	user := c.User()
	must(t, n.put.Call(t.Context(), user, []note{
		{"model", "", "kept"}, {"application", "db", "gone"}, {"application", "web", "kept"},
		{"machine", "0", "kept"}, {"machine", "1", "gone"}, {"unit", "web/0", "kept"}, {"unit", "web/1", "gone"},
	}))

	c.Upgrade()
	_, err := n.all.Call(t.Context(), user, "model")
	wantError(t, err, `the controller has no extension "notes"`)
	c.Remove(extension.Machine, "1")
	c.Remove(extension.Application, "db")
	c.Deploy("db", 0)

	c.Upgrade(n.Extension)
	for record, want := range map[string]string{
		"model": "map[:kept]", "application": "map[web:kept]", "machine": "map[0:kept]", "unit": "map[web/0:kept]",
	} {
		n.want(t, user, record, want)
	}
}

func TestFormats(t *testing.T) {
	c, n := start(t)
	user := c.User()
	must(t, n.put.Call(t.Context(), user, []note{{"machine", "0", "text"}}))

	c.Upgrade(newNotes(2).Extension)
	c.Upgrade(newNotes(3).Extension)
	n.want(t, user, "machine", `map[0:"\"text\" from 1" from 2]`)

	c.Upgrade(n.Extension)
	_, err := n.all.Call(t.Context(), user, "machine")
	wantError(t, err, "has format 3, and this build reads format 1")
	wantError(t, n.put.Call(t.Context(), user, []note{{"machine", "0", "text"}}), "has format 3")
}

func TestChecks(t *testing.T) {
	c, n := start(t)
	must(t, n.put.Call(t.Context(), c.User(), []note{{"unit", "web/0", "busy"}, {"unit", "db/0", "broken"}}))
	pending, failed := c.Check()
	if pending != "unit web/0: notes: it is busy" {
		t.Errorf("pending: %q", pending)
	}
	wantError(t, failed, "unit db/0: notes: the extension panicked in notes: it is broken")
}

func TestMistakesInDeclarations(t *testing.T) {
	type none = extension.None
	run := func(context.Context, extension.Conn, []string) (none, error) { return none{}, nil }
	write := func(extension.Txn, none) error { return nil }
	record := func(e *extension.Extension, name string, owner extension.Owner, version int) {
		extension.NewRecord(e, name, extension.RecordConfig[int]{Owner: owner, Version: version})
	}
	for want, declare := range map[string]func(*extension.Extension){
		"only lower-case letters":   func(e *extension.Extension) { record(e, "a/b", extension.Model, 1) },
		"is not a kind of owner":    func(e *extension.Extension) { record(e, "a", "", 1) },
		"above 1 and an Upgrade":    func(e *extension.Extension) { record(e, "a", extension.Model, 2) },
		`method "a" has no callers`: func(e *extension.Extension) { extension.NewWrite(e, "a", 0, write) },
		`method "a" is declared twice`: func(e *extension.Extension) {
			extension.NewWrite(e, "a", extension.User, write)
			extension.NewWrite(e, "a", extension.User, write)
		},
		`hook tool "a" is declared twice`: func(e *extension.Extension) {
			extension.NewTool(e, extension.Command[none]{Usage: "a", Run: run})
			extension.NewTool(e, extension.Command[none]{Usage: "a KEY", Run: run})
		},
		"either Run or WithFlags": func(e *extension.Extension) {
			extension.NewCommand(e, extension.Command[none]{Usage: "a"})
		},
		`flag "model", which is Plenum's`: func(e *extension.Extension) {
			withFlags := func(flags *flag.FlagSet) extension.Run[none] { flags.Bool("model", false, ""); return run }
			extension.NewCommand(e, extension.Command[none]{Usage: "a", WithFlags: withFlags})
		},
	} {
		e := extension.New("mistaken")
		declare(e)
		_, err := extension.NewSet(e)
		wantError(t, err, want)
	}
}
