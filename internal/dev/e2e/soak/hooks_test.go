//go:build real

package soak_test

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// tracingCharm numbers its hooks in its unit's state. The state is committed with the hook,
// so when several lines have the same number, only the last line's hook took effect.
// Each hook also adds to its unit's status history.
const tracingCharm = `
	number=$(state-get hooks)
	number=$((${number:-0} + 1))
	state-set hooks=$number
	status-set active "hook $number"
	seen=-
	[ $hook != config-changed ] || seen=$(config-get --format json)
	echo "$number $hook ${JUJU_RELATION_ID:--} ${JUJU_REMOTE_UNIT:--} $seen" \
	>>"$scratch/trace-$(echo $JUJU_UNIT_NAME | tr / -)"`

// life is what a unit's committed hooks have told it.
type life struct {
	hooks                     int
	started, stopped, removed bool
	config                    map[string]string
	relations                 map[string]map[string]bool // the members of each; nil once it is broken
	mustChange                string                     // the relation and unit that have just joined
}

type knowledge struct {
	Config  map[string]string
	Members []string
}

func (l *life) knowledge() knowledge {
	k := knowledge{Config: maps.Clone(l.config)}
	maps.DeleteFunc(k.Config, func(_, value string) bool { return value == "" })
	for _, members := range l.relations {
		k.Members = slices.AppendSeq(k.Members, maps.Keys(members))
	}
	return k
}

// replay follows a unit's trace, and fails the test at a hook that is out of order.
func replay(t *testing.T, scratch, unit string) *life {
	t.Helper()
	trace, err := os.ReadFile(filepath.Join(scratch, "trace-"+strings.ReplaceAll(unit, "/", "-")))
	if err != nil {
		t.Fatal(err)
	}
	var committed [][]string
	for line := range strings.Lines(string(trace)) {
		fields := strings.Fields(line)
		switch number, _ := strconv.Atoi(fields[0]); number {
		case len(committed) + 1:
			committed = append(committed, fields)
		case len(committed):
			committed[number-1] = fields
		default:
			t.Fatalf("%s lost a commit, or made one twice, before %q:\n%s", unit, line, trace)
		}
	}
	l := &life{relations: map[string]map[string]bool{}}
	for _, fields := range committed {
		if !l.follow(fields[1], fields[2], fields[3], fields[4]) {
			t.Fatalf("%s ran %q out of order:\n%s", unit, fields, trace)
		}
	}
	return l
}

// follow reports whether a hook may come next.
func (l *life) follow(hook, relation, remote, seen string) bool {
	l.hooks++
	if (hook == "install") != (l.hooks == 1) || l.removed || (l.stopped && hook != "remove") {
		return false
	}
	if _, event, found := strings.Cut(hook, "-relation-"); found {
		return l.followRelation(event, relation, remote)
	}
	switch hook {
	case "config-changed":
		return json.Unmarshal([]byte(seen), &l.config) == nil
	case "start":
		first := !l.started
		l.started = true
		return first && l.config != nil
	case "stop":
		l.stopped = true
		return len(l.knowledge().Members) == 0
	case "remove":
		l.removed = true
		return l.stopped == l.started
	}
	return true
}

func (l *life) followRelation(event, relation, remote string) bool {
	members, known := l.relations[relation]
	if due := l.mustChange; strings.HasPrefix(due, relation+" ") && (event != "changed" || due != relation+" "+remote) {
		return false
	} else if due == relation+" "+remote {
		l.mustChange = ""
	}
	was := members[remote]
	switch {
	case event == "created":
		l.relations[relation] = map[string]bool{}
		return !known
	case members == nil:
		return false
	case event == "joined":
		members[remote], l.mustChange = true, relation+" "+remote
		return !was && l.started
	case event == "changed":
		return was || remote == "-"
	case event == "departed":
		delete(members, remote)
		return was
	}
	l.relations[relation] = nil
	return len(members) == 0
}

// checkHooks replays every unit that has ever existed, and returns how many hooks they ran.
func checkHooks(t *testing.T, scratch string) (hooks int) {
	traces, _ := filepath.Glob(filepath.Join(scratch, "trace-*"))
	for _, path := range traces {
		unit := strings.TrimPrefix(filepath.Base(path), "trace-")
		l := replay(t, scratch, unit)
		if hooks += l.hooks; l.started && l.removed == strings.HasPrefix(unit, anchor) {
			t.Errorf("whether %s has run its remove hook is %v", unit, l.removed)
		}
	}
	return hooks
}
