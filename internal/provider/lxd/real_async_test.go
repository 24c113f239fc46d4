//go:build real

package lxd_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/plenum-agents/plenum/agent/provider"
	"github.com/plenum-agents/plenum/internal/provider/lxd/lxdtest"
)

// deferrer stands before LXD, and answers changes to networks and ACLs with an operation, as LXD does from 6.8.
// It passes a change on only when its operation is awaited, so a change that is taken for done never happens.
type deferrer struct {
	lxd http.Handler

	mu      sync.Mutex
	pending map[string]*http.Request // by the path that awaits it
	count   int
	faults  []string // answers to the next waits, in place of their changes
}

func (d *deferrer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodGet && strings.HasPrefix(r.URL.Path, "/1.0/network") {
		d.accept(w, r)
	} else if strings.HasPrefix(r.URL.Path, "/1.0/operations/deferred-") {
		d.carryOut(w, r)
	} else {
		d.lxd.ServeHTTP(w, r)
	}
}

func (d *deferrer) accept(w http.ResponseWriter, r *http.Request) {
	d.mu.Lock()
	defer d.mu.Unlock()
	body, _ := io.ReadAll(r.Body)
	change := httptest.NewRequest(r.Method, r.URL.String(), bytes.NewReader(body))
	change.Header = r.Header
	d.count++
	operation := fmt.Sprint("/1.0/operations/deferred-", d.count)
	d.pending[operation+"/wait"] = change
	w.WriteHeader(http.StatusAccepted)
	fmt.Fprintf(w, `{"type": "async", "status_code": 100, "operation": %q, "metadata": {"status_code": 103}}`,
		operation)
}

func (d *deferrer) carryOut(w http.ResponseWriter, r *http.Request) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.faults) > 0 {
		fmt.Fprint(w, d.faults[0])
		d.faults = d.faults[1:]
		return
	}
	answer := httptest.NewRecorder()
	d.lxd.ServeHTTP(answer, d.pending[r.URL.Path])
	result := struct{ Error string }{}
	err := json.Unmarshal(answer.Body.Bytes(), &result)
	if err != nil || result.Error != "" {
		fmt.Fprint(w, failedOperation(cmp.Or(result.Error, answer.Body.String())))
		return
	}
	fmt.Fprint(w, `{"type": "sync", "metadata": {"status": "Success", "status_code": 200}}`)
}

func (d *deferrer) fail(answers ...string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.faults = answers
}

func failedOperation(message string) string {
	return fmt.Sprintf(`{"type": "sync", "metadata": {"status": "Failure", "status_code": 400, "err": %q}}`, message)
}

func testAsynchronous(t *testing.T, d *lxdtest.Daemon) {
	newer := &deferrer{lxd: forward(t, func(*http.Request) {}), pending: map[string]*http.Request{}}
	cfg := config("image", lxdtest.Busybox)
	cfg.Settings["lxd-dir"] = serve(t, d, newer)
	m := openModel(t, cfg)

	newer.fail(failedOperation("no room for an ACL"))
	_, err := m.try(provider.StartParams{})
	wantError(t, err, "cannot create the model's ACL: no room for an ACL")
	m.start()

	web := []provider.Rule{{Protocol: "tcp", From: 80, To: 80, Source: "0.0.0.0/0"}}
	newer.fail(`{"type": "error", "error_code": 500, "error": "the firewall is broken"}`)
	wantError(t, m.SetRules(t.Context(), "0", web), "the firewall is broken")
	newer.fail(failedOperation("ETag doesn't match: 1 vs 2"), `{"type": "error", "error_code": 412, "error": "stale"}`)
	must(t, m.SetRules(t.Context(), "0", web))
	rules, err := m.Rules(t.Context())
	must(t, err)
	wantEqual(t, "the rules", fmt.Sprint(rules["0"]), fmt.Sprint(web))

	// A lost operation is no proof that the bridge is gone.
	newer.fail(`{"type": "error", "error_code": 404, "error": "Operation not found"}`)
	wantError(t, m.Destroy(t.Context()), "cannot delete the bridge")
}
