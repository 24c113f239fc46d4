package main

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/plenum-agents/plenum/engine"
)

func TestGraph(t *testing.T) {
	if err := engine.Check(manifolds(options{})); err != nil {
		t.Error(err)
	}
}

// keepBusy places orders, on kept and on new connections, until stop is called.
func (s *service) keepBusy() (stop func() (accepted int)) {
	var clients sync.WaitGroup
	var done atomic.Bool
	var accepted atomic.Int64
	for i := range 4 {
		client := &http.Client{Transport: &http.Transport{DisableKeepAlives: i%2 == 0}}
		clients.Go(func() {
			for !done.Load() {
				if reply := s.order(client); reply != "202 " {
					s.t.Errorf("an order got %q", reply)
					return
				}
				accepted.Add(1)
			}
		})
	}
	stop = func() int { done.Store(true); clients.Wait(); return int(accepted.Load()) }
	s.t.Cleanup(func() { stop() })
	return stop
}

// storedOrders counts the orders in all the databases that the service has used.
func (s *service) storedOrders() (total int) {
	paths, err := filepath.Glob(s.path("orders*.db"))
	s.check(err)
	for _, path := range paths {
		db, err := openSQLite(s.t.Context(), path)
		s.check(err)
		n, err := (&Orders{db}).Count(s.t.Context(), "acme")
		s.check(err)
		s.check(db.Close())
		total += n
	}
	return total
}

func TestReloadsDropNothing(t *testing.T) {
	s := newService(t).start()
	stopClients := s.keepBusy()

	for round := range 20 {
		before := s.starts()
		for i := range 5 {
			s.settings.Greeting = fmt.Sprintf("Hello %d.%d", round, i)
			s.reload()
			s.waitForReply(s.url, "200 "+s.settings.Greeting)
		}
		if after := s.starts(); !maps.Equal(before, after) {
			t.Fatalf("a new greeting changed the starts from %v to %v", before, after)
		}

		s.settings.Database.Connections = 1 + round%3
		if round%5 == 4 { // a new database needs its schema
			s.settings.Database.Path = fmt.Sprintf("orders-%d.db", round)
		}
		s.reload()
		s.waitFor("the API to restart", func() bool { return s.status("api").StartCount > before["api"] })
		s.waitFor("the tenants to restart", func() bool { return s.status("tenants").StartCount > before["tenants"] })
		s.waitForReply(s.probes+"/readyz", "200")
	}

	accepted, starts := stopClients(), s.starts()
	for name, want := range map[string]int{"db": 21, "orders": 21, "listener": 1, "lease": 1, "sidecar": 1} {
		if starts[name] != want {
			t.Errorf("%s started %d times, want %d", name, starts[name], want)
		}
	}
	if code := s.stop(); code != 0 {
		t.Errorf("the exit code is %d", code)
	}
	if stored := s.storedOrders(); stored != accepted || accepted == 0 {
		t.Errorf("%d orders were accepted, and %d stored", accepted, stored)
	}
	log := s.read("stderr")
	if n := strings.Count(log, "acquired the lease"); n != 1 {
		t.Errorf("the lease was acquired %d times", n)
	}
	for line := range strings.Lines(log) {
		if !strings.Contains(line, "level=INFO") {
			t.Errorf("the service logged %s", line)
		}
	}
	t.Logf("%d orders were placed", accepted)
}

func TestBadEditKeepsTheOldSettings(t *testing.T) {
	s := newService(t).start()
	s.settings.Greeting, s.settings.Listen = "Goodbye", ""
	s.reload()
	s.waitFor("the mistake to show", func() bool { return strings.Contains(s.status("settings").Degraded, "listen") })
	s.waitForReply(s.url, "200 Hello")
}

func TestLeaseGoesToTheOtherCopyAtShutdown(t *testing.T) {
	first, second := newService(t).start(), newService(t)
	second.settings.Lease = first.path("lease.db")
	second.start()
	if first.status("cleanup").State != engine.Started || !second.status("cleanup").Gated {
		t.Fatal("the cleanup must run on the first copy, and only there")
	}
	first.stop()
	second.waitFor("the lease", func() bool { return second.status("cleanup").State == engine.Started })
}

func TestBrokenTenantLeavesTheServiceReady(t *testing.T) {
	s := newService(t).start()
	s.settings.Tenants["broken"] = Tenant{Report: "no/such/directory"}
	s.reload()
	s.waitFor("the tenant to fail", func() bool {
		causes := s.snapshot().RootCauses()
		return len(causes) == 1 && causes[0].Manifold == "broken" && strings.Contains(causes[0].Text, "no/such")
	})
	if reply := s.waitForReply(s.probes+"/readyz", ""); !strings.HasPrefix(reply, "200") {
		t.Errorf("/readyz gives %s", reply)
	}
	s.waitFor("the other tenant's report", func() bool { return s.read("acme.txt") == "0 orders\n" })
}

func TestDeadlockedConsumerFailsHealthz(t *testing.T) {
	s := newService(t)
	s.settings.Deliveries = "pipe" // opening it blocks until it has a reader
	s.check(syscall.Mkfifo(s.path("pipe"), 0o600))
	s.start("-heartbeat", "1s")
	s.waitForReply(s.probes+"/healthz", "200")

	if reply := s.order(http.DefaultClient); reply != "202 " {
		t.Fatalf("the order got %q", reply)
	}
	if reply := s.waitForReply(s.probes+"/healthz", "503"); !strings.Contains(reply, "consumer") {
		t.Errorf("/healthz does not name the consumer: %s", reply)
	}
	s.waitFor("the consumer's stack in the log", func() bool { return strings.Contains(s.read("stderr"), ".deliver") })

	if delivered := s.read("pipe"); delivered != "acme ordered \"anvil\"\n" {
		t.Errorf("the delivery is %q", delivered)
	}
	s.waitForReply(s.probes+"/healthz", "200")
}

func TestFailedDrainExitsNonZero(t *testing.T) {
	s := newService(t).start("-drain", "500ms")
	conn, err := net.Dial("tcp", strings.TrimPrefix(s.url, "http://"))
	s.check(err)
	defer conn.Close()

	// The server asks for the body once the handler is running, and never gets it.
	_, err = io.WriteString(conn,
		"POST /acme/orders HTTP/1.1\r\nHost: x\r\nContent-Length: 5\r\nExpect: 100-continue\r\n\r\n")
	s.check(err)
	_, err = bufio.NewReader(conn).ReadString('\n')
	s.check(err)

	if code := s.stop(); code != 1 || !strings.Contains(s.read("stderr"), "requests cut off: 1") {
		t.Errorf("the exit code is %d, and the service logged:\n%s", code, s.read("stderr"))
	}
	if _, err := os.Stat(s.path("orders.db-wal")); err == nil {
		t.Error("the database was not closed")
	}
}
