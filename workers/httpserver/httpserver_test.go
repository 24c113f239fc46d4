package httpserver_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/juju/worker/v3/dependency"

	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/workers/httpserver"
)

var (
	serverKey = engine.Key[*httpserver.Server]("listener")
	dbKey     = engine.Key[*database]("db")
	anyPort   = httpserver.Config{Address: "127.0.0.1:0"}
)

type database struct{ closed atomic.Bool }

func openDatabase(ctx context.Context, _ int, ready func(*database)) error {
	db := new(database)
	ready(db)
	<-ctx.Done()
	db.closed.Store(true)
	return nil
}

// graph serves requests with handle, and then says whether the database is still open.
func graph(cfg httpserver.Config, handle func(*http.Request)) dependency.Manifolds {
	return dependency.Manifolds{
		dbKey.Name():     engine.Provide(dbKey, engine.Fixed(0), openDatabase),
		serverKey.Name(): httpserver.Listen(serverKey, engine.Fixed(cfg)),
		"api": httpserver.Serve(serverKey, func(in *engine.In) http.Handler {
			db := dbKey.Need(in)
			return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				handle(r)
				fmt.Fprintf(w, "closed=%v", db.closed.Load())
			})
		}),
	}
}

func run(t *testing.T, manifolds dependency.Manifolds) *engine.Engine {
	e, err := engine.New(engine.DefaultConfig())
	check(t, err)
	t.Cleanup(func() { e.Kill(); _ = e.Wait() })
	check(t, e.InstallAll(manifolds))
	return e
}

// start runs a graph until it is ready, and returns the server's address.
func start(t *testing.T, manifolds dependency.Manifolds) (*engine.Engine, string) {
	e := run(t, manifolds)
	check(t, e.AwaitReady(t.Context()))
	return e, fmt.Sprint(e.Inspect(t.Context()).Manifolds[serverKey.Name()].Report["address"])
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func waitFor(t *testing.T, e *engine.Engine, name string, state engine.State) engine.Status {
	t.Helper()
	for range e.Events(t.Context()) {
		if status := e.Snapshot().Manifolds[name]; status.State == state {
			return status
		}
	}
	t.Fatalf("%s was never %s", name, state)
	return engine.Status{}
}

// get returns "STATUS BODY", or the error.
func get(client *http.Client, url string) string {
	resp, err := client.Get(url)
	if err != nil {
		return err.Error()
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		return err.Error()
	}
	return fmt.Sprintf("%d %s", resp.StatusCode, body)
}

func getLater(address string) <-chan string {
	reply := make(chan string, 1)
	go func() { reply <- get(new(http.Client), "http://"+address) }()
	return reply
}

func wantReply(t *testing.T, got, want string) {
	t.Helper()
	if !strings.HasPrefix(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestRestartsDropNoRequest(t *testing.T) {
	served := make(chan struct{}, 1)
	e, address := start(t, graph(anyPort, func(*http.Request) {
		select {
		case served <- struct{}{}:
		default:
		}
	}))
	var clients sync.WaitGroup
	var done atomic.Bool
	for _, fresh := range []bool{false, true} {
		client := &http.Client{Transport: &http.Transport{DisableKeepAlives: fresh}}
		clients.Go(func() {
			for !done.Load() && !t.Failed() {
				wantReply(t, get(client, "http://"+address), "200 closed=false")
			}
		})
	}
	for i := 0; i < 20 && !t.Failed(); i++ {
		check(t, e.Bounce("db"))
		check(t, e.AwaitReady(t.Context()))
		<-served
	}
	done.Store(true)
	clients.Wait()
	snap := e.Snapshot().Manifolds
	if snap["listener"].StartCount != 1 || snap["api"].StartCount != 21 {
		t.Errorf("the listener started %d times, and the handler %d",
			snap["listener"].StartCount, snap["api"].StartCount)
	}
}

func TestShutdownDrains(t *testing.T) {
	entered := make(chan struct{})
	e, address := start(t, graph(anyPort, func(r *http.Request) {
		close(entered)
		<-httpserver.Draining(r.Context())
	}))
	reply := getLater(address)
	<-entered
	e.Kill()
	wantReply(t, <-reply, "200 closed=false")
	check(t, e.Wait())
	check(t, e.StopError())
	wantReply(t, <-getLater(address), "Get ")
}

func TestRequestThatOutlastsTheDeadlineIsCutOff(t *testing.T) {
	entered := make(chan struct{})
	manifolds := graph(anyPort, func(r *http.Request) {
		close(entered)
		<-r.Context().Done()
	})
	manifolds["api"] = engine.Policy{StopTimeout: 100 * time.Millisecond}.Decorate(manifolds["api"])
	e, address := start(t, manifolds)
	reply := getLater(address)
	<-entered
	e.Kill()
	check(t, e.Wait())
	if err := e.StopError(); err == nil || !strings.Contains(err.Error(), "requests cut off: 1") {
		t.Errorf("got %v", err)
	}
	wantReply(t, <-reply, "Get ")
}

func TestRequestWithNoHandlerGets503(t *testing.T) {
	e, address := start(t, graph(httpserver.Config{Address: anyPort.Address, Hold: time.Millisecond}, nil))
	check(t, e.Uninstall("db"))
	waitFor(t, e, "api", engine.Missing)
	wantReply(t, <-getLater(address), "503 the service is not available")
}

func TestTLS(t *testing.T) {
	donor := httptest.NewTLSServer(nil) // for a certificate, and a client that trusts it
	defer donor.Close()
	cfg := httpserver.Config{
		Address:   anyPort.Address,
		Configure: func(s *http.Server) { s.TLSConfig = donor.TLS.Clone() },
	}
	_, address := start(t, graph(cfg, func(*http.Request) {}))
	wantReply(t, get(donor.Client(), "https://"+address), "200 ")
}

func TestServerThatCannotListenIsNotReady(t *testing.T) {
	taken, err := net.Listen("tcp", anyPort.Address)
	check(t, err)
	defer taken.Close()
	for want, cfg := range map[string]httpserver.Config{
		"address already in use": {Address: taken.Addr().String()},
		"the address is empty":   {},
		"has passed no socket":   {Address: "systemd:"},
		"Hold is negative":       {Address: anyPort.Address, Hold: -1},
		"Configure sets Handler": {Configure: func(s *http.Server) { s.Handler = http.NotFoundHandler() }},
	} {
		e := run(t, graph(cfg, nil))
		status := waitFor(t, e, "listener", engine.Backoff)
		if !strings.Contains(status.Error, want) || status.StartCount != 0 || e.Snapshot().Ready() == nil {
			t.Errorf("want %q and no start, got %+v", want, status)
		}
	}
}

// The test passes a socket to a copy of itself, in the way that systemd does.
func TestActivatedSocketSurvivesARestartOfTheListener(t *testing.T) {
	if os.Getenv("LISTEN_FDS") != "" {
		t.Setenv("LISTEN_PID", strconv.Itoa(os.Getpid()))
		e, address := start(t, graph(httpserver.Config{Address: "systemd:web"}, func(*http.Request) {}))
		wantReply(t, address, os.Getenv("WANT_ADDRESS"))
		check(t, e.Uninstall("listener"))
		waitFor(t, e, "api", engine.Missing)
		conn, err := net.Dial("tcp", address)
		check(t, err) // the connection waits in the socket's queue
		defer conn.Close()
		e, _ = start(t, graph(httpserver.Config{Address: "systemd:"}, func(*http.Request) {}))
		_, err = io.WriteString(conn, "GET / HTTP/1.0\r\n\r\n")
		check(t, err)
		reply, err := io.ReadAll(conn)
		check(t, err)
		wantReply(t, string(reply), "HTTP/1.0 200")
		check(t, e.Snapshot().Ready())
		return
	}

	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	check(t, err)
	defer listener.Close()
	socket, err := listener.File()
	check(t, err)
	defer socket.Close()
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$", "-test.timeout=1m")
	child.ExtraFiles = []*os.File{socket}
	child.Env = append(os.Environ(), "LISTEN_FDS=1", "LISTEN_FDNAMES=web", "WANT_ADDRESS="+listener.Addr().String())
	if output, err := child.CombinedOutput(); err != nil {
		t.Errorf("%v:\n%s", err, output)
	}
}

// serving is a graph whose handler is fn.
func serving(fn http.HandlerFunc) dependency.Manifolds {
	return dependency.Manifolds{
		serverKey.Name(): httpserver.Listen(serverKey, engine.Fixed(anyPort)),
		"api":            httpserver.Serve(serverKey, engine.Fixed[http.Handler](fn)),
	}
}

func TestPanicInAHandlerEndsOnlyItsRequest(t *testing.T) {
	e, address := start(t, serving(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/panic" {
			panic("boom")
		}
	}))
	wantReply(t, <-getLater(address+"/panic"), "Get ")
	wantReply(t, <-getLater(address), "200 ")
	e.Kill()
	check(t, e.Wait())
	check(t, e.StopError())
}

func TestHijackedConnectionIsCutOffAtTheDeadline(t *testing.T) {
	hijacked := make(chan struct{})
	manifolds := serving(func(w http.ResponseWriter, _ *http.Request) {
		conn, _, err := http.NewResponseController(w).Hijack()
		close(hijacked)
		if err != nil {
			t.Error(err)
			return
		}
		defer conn.Close()
		_, _ = io.Copy(io.Discard, conn)
	})
	manifolds["api"] = engine.Policy{StopTimeout: 100 * time.Millisecond}.Decorate(manifolds["api"])
	e, address := start(t, manifolds)
	reply := getLater(address)
	<-hijacked
	e.Kill()
	check(t, e.Wait())
	if err := e.StopError(); err == nil || !strings.Contains(err.Error(), "requests cut off: 1") {
		t.Errorf("got %v", err)
	}
	wantReply(t, <-reply, "Get ")
}
