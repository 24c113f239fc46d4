package cli

import (
	"bufio"
	"context"
	"io"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/client/clienttest"
	"github.com/plenum-agents/plenum/internal/client/home"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

func (r commandRig) setWorkload(unit string, code api.StatusCode, message string) {
	r.Change(func(t *state.Txn) error { return t.SetWorkloadStatus(unit, api.Status{Code: code, Message: message}) })
}

func (r commandRig) failHook(unit string) {
	failure := api.Status{
		Code: api.StatusError, Message: `hook failed: "install"`, Data: map[string]string{"stderr": "no disk"},
	}
	must(r.t, r.Dial(unit).SetAgentStatus(r.t.Context(), failure))
}

func TestStatusSelectsByState(t *testing.T) {
	r := newCommandRig(t)
	r.Deploy("web", 3)
	r.setWorkload("web/0", api.StatusActive, "")
	r.setWorkload("web/1", api.StatusActive, "")
	r.failHook("web/1")
	same(t, r.run("plenum status error --format line").out, "- web/1: 127.0.0.1 (agent:idle, workload:error)\n")
	same(t, r.run("plenum status active --format short").out,
		"- web/0: 127.0.0.1 (agent:allocating, workload:active)\n")
	same(t, r.run("plenum status idle --format json", `"applications":{}`).err, "Nothing matches.\n")
	r.fail("plenum status 90-80/tcp", 1, `the port range "90-80/tcp" is not valid`)

	r.StopAPI()
	got := r.try("plenum status --show-log --retry-count 2 --retry-delay 1ms")
	same(t, []int{got.code, strings.Count(got.err, "logging in")}, []int{1, 3})
}

func TestStatusSelectsForAReleasedController(t *testing.T) {
	h, fake := home.Home(t.TempDir()), clienttest.NewController(t)
	t.Setenv("PLENUM_HOME", string(h))
	must(t, h.Save(fake.Record("old"), true))
	clienttest.Handle(fake, params.GetFilteredStatus, func(args params.StatusPatterns) (params.FullStatus, error) {
		if len(args.Patterns) > 0 { // it would take them for names
			return params.FullStatus{}, nil
		}
		return exampleStatus(), nil
	})
	same(t, commandRig{t: t}.run("plenum status waiting --format line").out,
		"- web/10:  (agent:allocating, workload:waiting)\n")
}

func TestWaitForACondition(t *testing.T) {
	r := newCommandRig(t)
	r.Deploy("web", 2)
	r.setWorkload("web/0", api.StatusActive, "serving")
	r.setWorkload("web/1", api.StatusBlocked, "needs a database")
	const check = "plenum wait --timeout 0 "
	r.run(check + "web/0 --status active")
	r.run(check + "web web/1 --status waiting,blocked --message database")
	r.fail(check+"web --status active", 1, "application web: it is blocked: needs a database")
	r.fail(check+"web/0 --status active --message ready", 1, "unit web/0: it is active: serving")
	r.fail(check+"web/leader web/7 --status active", 1, "unit web/leader: there is no such unit")
	r.fail("plenum wait wbe --status active", 1, `"wbe" not found`)
	r.fail("plenum wait web --status actve", 1, `invalid status "actve"`)
	r.fail("plenum wait web", 2, "--status or --message")
	r.fail("plenum wait --status active", 2, "need the name")

	waited := make(chan commandResult)
	go func() { waited <- r.try("plenum wait web web/leader --status active") }()
	r.Change(func(t *state.Txn) error {
		_, err := t.ClaimLeadership("web/0", time.Minute)
		return err
	})
	r.setWorkload("web/1", api.StatusActive, "")
	same(t, (<-waited).code, 0)

	r.failHook("web/1")
	r.fail("plenum wait web --status active", 1, "unit web/1: hook failed: \"install\"\n  | no disk")
	r.run("plenum wait web/0 --status active")
	r.run("plenum wait web web/1 --status error --message install")
}

// follow starts a command, and returns a function that checks the ends of its next lines.
func (r commandRig) follow(line string) (expect func(ends ...string)) {
	ctx, cancel := context.WithCancel(r.t.Context())
	reader, writer := io.Pipe()
	var running sync.WaitGroup
	running.Go(func() {
		Run(ctx, New(), strings.Fields(line), strings.NewReader(""), writer, io.Discard)
		writer.Close()
	})
	r.t.Cleanup(func() {
		cancel()
		reader.Close()
		running.Wait()
	})
	lines := bufio.NewScanner(reader)
	return func(ends ...string) {
		r.t.Helper()
		for _, end := range ends {
			if !lines.Scan() || !strings.HasSuffix(lines.Text(), end) {
				r.t.Fatalf("%s: got the line %q, want one that ends with %q", line, lines.Text(), end)
			}
		}
	}
}

func TestDebugLogReconnects(t *testing.T) {
	r := newCommandRig(t)
	noon := time.Date(2026, 3, 4, 12, 0, 0, 0, time.UTC)
	log := func(second time.Duration, text string) {
		must(t, r.Logs().Append(r.Model.UUID, []params.LogMessage{{
			Tag: "unit-web-0", Time: noon.Add(second * time.Second), Level: "INFO", Module: "m", Message: text,
			Location: "hook.go:7",
		}}))
	}
	log(1, "too old")
	log(5, "twice")
	log(5, "twice")
	expect := r.follow("debug-log --tail -n 2 --retry-delay 5ms")
	expect("m twice", "m twice")

	r.StopAPI()
	log(5, "twice")
	log(2, "late")
	fromTheStart := r.follow("debug-log --retry --retry-delay 5ms --limit 1 --location")
	r.fail("plenum debug-log --tail", 1, "cannot connect")
	r.StartAPI()
	expect("m twice", "m late")
	fromTheStart("m hook.go:7 late")

	r.StopAPI()
	must(t, r.Logs().Remove(r.Model.UUID)) // as if rotated away
	log(6, "after the rotation")
	r.StartAPI()
	expect("m after the rotation")
	log(7, "live")
	expect("m live")
}
