//go:build real

package soak_test

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/plenum-agents/plenum/internal/dev/e2e/e2etest"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

const (
	anchor = "anchor" // an application that keeps the first machines, and is never changed

	// veteran is an application that lives through the whole run, with its first unit. It takes a third of the changes,
	// and runs commands, so that its removal at the end has much to clear.
	veteran = "veteran"

	machines, maxApplications, maxUnits = 3, 6, 3

	// waitTimeout exceeds both the engine's longest backoff and the time that etcd takes to drop its history.
	waitTimeout = 7 * time.Minute
)

// lostReply matches the failures after which the client cannot know whether its change was made.
var lostReply = regexp.MustCompile(rpc.ErrConnectionLost.Error() + "|" + string(rpc.TryAgain))

var options = []string{"a", "b", "c", "d"}

// application is an application's state, either as the test expects it or as the controller reports it.
type application struct {
	Units   int
	Config  map[string]string
	Related []string // the applications at its endpoint "in"
}

// model makes changes, and remembers those that took effect.
type model struct {
	*e2etest.Controller
	t      *testing.T
	random *rand.Rand
	charm  string

	want  map[string]*application
	units map[string][]string // those that are not being removed

	changes, interruptions, restores int

	// How long the last command and the last restore took, so that interruptions fall within the next.
	commandTime, restoreTime time.Duration
}

func newModel(t *testing.T, c *e2etest.Controller, random *rand.Rand) *model {
	m := &model{Controller: c, t: t, random: random, want: map[string]*application{}, units: map[string][]string{}}
	m.commandTime, m.restoreTime = time.Second, time.Second
	m.charm = c.Charm("soak", "provides: {out: pipe}\nrequires: {in: pipe}\npeers: {ring: ring}",
		tracingCharm, e2etest.Files{
			"config.yaml": "options: {a: &option {type: string, default: ''}, b: *option, c: *option, d: *option}",
		})
	c.Do("deploy", m.charm, anchor, "-n", strconv.Itoa(machines))
	m.deploy(veteran)
	return m
}

func (m *model) names() []string { return slices.Sorted(maps.Keys(m.want)) }

func (m *model) keepChanging(ctx context.Context) {
	for range time.Tick(300 * time.Millisecond) {
		if ctx.Err() != nil {
			return
		}
		m.changes++
		if len(m.want) < 3 {
			m.deploy(fmt.Sprint("app", m.changes))
			continue
		}
		name := pick(m.random, m.names())
		if m.random.IntN(3) == 0 {
			name = veteran
		}
		switch app, dice := m.want[name], m.random.IntN(20); {
		case dice < 3 && len(m.want) < maxApplications:
			m.deploy(fmt.Sprint("app", m.changes))
		case dice < 4 && name == veteran:
			// Nothing depends on whether the command runs.
			_, _ = m.Try("exec", "--wait", "1s", "--unit", veteran+"/0", "seq 200")
		case dice == 3:
			m.remove(name)
		case dice < 7 && app.Units < maxUnits:
			m.change(func() { app.Units++ }, append([]string{"add-unit", name}, m.placement()...)...)
		case dice < 9 && app.Units > 1:
			m.change(func() { app.Units-- }, "remove-unit", pick(m.random, m.removable(name)), "--no-prompt")
		case dice < 14:
			m.flipRelation(name, pick(m.random, m.names()))
		default:
			key, value := pick(m.random, options), strconv.Itoa(m.changes)
			m.change(func() { app.Config[key] = value }, "config", name, key+"="+value)
		}
	}
}

// placement is sometimes a new machine.
func (m *model) placement() []string {
	if machine := m.random.IntN(machines + 1); machine < machines {
		return []string{"--to", strconv.Itoa(machine)}
	}
	return nil
}

// removable returns an application's units, apart from the veteran's first.
func (m *model) removable(name string) []string {
	return slices.DeleteFunc(slices.Clone(m.units[name]), func(unit string) bool { return unit == veteran+"/0" })
}

func (m *model) deploy(name string) {
	m.change(func() { m.want[name] = &application{Units: 1, Config: map[string]string{}} },
		append([]string{"deploy", m.charm, name}, m.placement()...)...)
}

func (m *model) remove(name string) {
	m.change(func() {
		delete(m.want, name)
		for _, app := range m.want {
			app.Related = slices.DeleteFunc(app.Related, func(other string) bool { return other == name })
		}
	}, "remove-application", name, "--no-prompt")
}

func (m *model) flipRelation(name, other string) {
	app := m.want[name]
	if i := slices.Index(app.Related, other); i >= 0 {
		m.change(func() { app.Related = slices.Delete(app.Related, i, i+1) },
			"remove-relation", name+":in", other+":out")
	} else if other != name {
		m.change(func() { app.Related = append(app.Related, other) }, "integrate", name+":in", other+":out")
	}
}

// change runs a command. A command that succeeds must take effect. A command that fails may have
// lost only its reply, so it must take effect completely or not at all.
//
// Sometimes the command is first run and interrupted, and it must still take effect only once.
func (m *model) change(apply func(), args ...string) {
	if args[0] != "add-unit" && m.random.IntN(5) == 0 { // a second add-unit asks for a second unit
		m.interrupt(m.commandTime, args...)
	}
	began := time.Now()
	_, err := m.Try(args...)
	if err == nil {
		m.commandTime = time.Since(began)
	}
	got := m.read()
	if err != nil && m.difference(got) == "" {
		return
	}
	if err != nil && lostReply.MatchString(err.Error()) {
		// The reply was lost. Running the command again must succeed, and must not repeat its effect.
		retry(m.t, func() error {
			_, err := m.Try(args...)
			return err
		})
		got = m.read()
	}
	apply()
	if diff := m.difference(got); diff != "" {
		m.t.Fatalf("after plenum %q (%v), the model differs (-want +got):\n%s", args, err, diff)
	}
}

func (m *model) difference(got map[string]*application) string {
	return cmp.Diff(m.want, got, cmpopts.EquateEmpty(), cmpopts.SortSlices(strings.Compare))
}

// converge waits for the model to settle. A killed hook counts as failed, as it would for an operator.
func (m *model) converge() {
	retry(m.t, func() error {
		_, _ = m.Try("resolved", "--all") // wait says if the controller is down
		_, err := m.Try("wait", "--timeout", "10s")
		return err
	})
}

// verify checks that the controller has every change, and that every unit has seen it.
func (m *model) verify() {
	if diff := m.difference(m.read()); diff != "" {
		m.t.Fatalf("the settled model differs (-want +got):\n%s", diff)
	}
	for name, app := range m.want {
		partners := slices.Concat(app.Related, []string{name})
		for other, theirs := range m.want {
			if slices.Contains(theirs.Related, name) {
				partners = append(partners, other)
			}
		}
		for _, unit := range m.units[name] {
			want := knowledge{Config: app.Config}
			for _, other := range partners {
				want.Members = append(want.Members,
					slices.DeleteFunc(slices.Clone(m.units[other]), func(u string) bool { return u == unit })...)
			}
			known := replay(m.t, m.Scratch, unit).knowledge()
			if diff := cmp.Diff(want, known, cmpopts.EquateEmpty(), cmpopts.SortSlices(strings.Compare)); diff != "" {
				m.t.Errorf("what the hooks of %s have seen differs (-want +got):\n%s", unit, diff)
			}
		}
	}
}

// clear brings the model back to what it was at first.
func (m *model) clear() {
	for _, name := range m.names() {
		m.remove(name)
	}
	m.converge()
	if status := m.Status(); len(status.Applications) != 1 || len(status.Machines) != machines {
		m.t.Fatalf("the model still has %+v", status)
	}
}

func retry(t *testing.T, try func() error) {
	t.Helper()
	deadline := time.Now().Add(waitTimeout)
	for range time.Tick(250 * time.Millisecond) {
		if err := try(); err == nil {
			return
		} else if time.Now().After(deadline) {
			t.Fatalf("after %v: %v", waitTimeout, err)
		}
	}
}
