// Package promtest runs a real Prometheus for a test, on loopback and with the
// alert rules that Plenum ships. It needs the Debian package prometheus.
package promtest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"
)

// waitTimeout bounds each wait. An alert needs its rule's "for" to pass, in real time.
const waitTimeout = 3 * time.Minute

const config = `
global: {scrape_interval: 1s, evaluation_interval: 1s}
rule_files: [%q]
scrape_configs:
  - job_name: plenum
    file_sd_configs: [{files: [%q], refresh_interval: 1s}]
`

var listening = regexp.MustCompile(`msg="Listening on" address=(\S+)\s`)

// Prometheus is a running server. Its methods fail the test on any error.
type Prometheus struct {
	t      testing.TB
	url    string
	log    string
	exited chan struct{}
}

// Sample is one series in the answer to a query.
type Sample struct {
	Labels map[string]string
	Value  float64
}

// Start runs Prometheus until the test ends. Every second it scrapes the targets
// in fileSD, a .json or .yml file in the file-sd format, which the test may rewrite.
func Start(t testing.TB, fileSD string) *Prometheus {
	t.Helper()
	dir := t.TempDir()
	p := &Prometheus{t: t, log: filepath.Join(dir, "log"), exited: make(chan struct{})}

	fileSD, err := filepath.Abs(fileSD)
	p.check(err)
	p.check(os.WriteFile(filepath.Join(dir, "prometheus.yml"), fmt.Appendf(nil, config, Rules(t), fileSD), 0o600))
	log, err := os.Create(p.log)
	p.check(err)
	defer log.Close()

	cmd := exec.CommandContext(t.Context(), "prometheus",
		"--config.file=prometheus.yml", "--storage.tsdb.path=data", "--web.listen-address=127.0.0.1:0")
	cmd.Dir, cmd.Stderr = dir, log
	p.check(cmd.Start())
	go func() {
		defer close(p.exited)
		_ = cmd.Wait() // it is killed
	}()
	t.Cleanup(func() { <-p.exited })

	p.until("Prometheus to start", func() bool {
		logged := p.logged()
		address := listening.FindStringSubmatch(logged)
		if address != nil {
			p.url = "http://" + address[1]
		}
		return address != nil && strings.Contains(logged, "Server is ready")
	})
	return p
}

// Rules returns the path of the alert rules.
func Rules(t testing.TB) string {
	t.Helper()
	goMod, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		t.Fatalf("cannot find the checkout: %v", err)
	}
	return filepath.Join(filepath.Dir(strings.TrimSpace(string(goMod))), "docs", "prometheus", "alerts.yml")
}

// Lint checks a scrape against Prometheus's own rules for names and help texts.
func Lint(t testing.TB, metricsURL string) {
	t.Helper()
	resp, err := http.Get(metricsURL)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	promtool := exec.CommandContext(t.Context(), "promtool", "check", "metrics")
	promtool.Stdin = resp.Body
	if out, err := promtool.CombinedOutput(); err != nil {
		t.Errorf("promtool: %v\n%s", err, out)
	}
}

// Query returns the present value of a PromQL expression that gives a vector.
func (p *Prometheus) Query(expr string) (samples []Sample) {
	p.t.Helper()
	client := http.Client{Timeout: waitTimeout}
	resp, err := client.PostForm(p.url+"/api/v1/query", url.Values{"query": {expr}})
	p.check(err)
	defer resp.Body.Close()

	var answer struct {
		Error string
		Data  struct {
			Result []struct {
				Metric map[string]string
				Value  [2]any // the time, and the value as a string
			}
		}
	}
	p.check(json.NewDecoder(resp.Body).Decode(&answer))
	if answer.Error != "" {
		p.t.Fatalf("cannot query %s: %s", expr, answer.Error)
	}
	for _, result := range answer.Data.Result {
		value, err := strconv.ParseFloat(fmt.Sprint(result.Value[1]), 64)
		p.check(err)
		samples = append(samples, Sample{Labels: result.Metric, Value: value})
	}
	return samples
}

// Await is Query, repeated until it gives a sample. To wait for an alert, query the series ALERTS.
func (p *Prometheus) Await(expr string) (samples []Sample) {
	p.t.Helper()
	p.until(expr, func() bool {
		samples = p.Query(expr)
		return len(samples) > 0
	})
	return samples
}

func (p *Prometheus) until(what string, done func() bool) {
	p.t.Helper()
	for tick, timeout := time.Tick(100*time.Millisecond), time.After(waitTimeout); !done(); {
		select {
		case <-tick:
		case <-p.exited:
			p.t.Fatalf("Prometheus has exited:\n%s", p.logged())
		case <-timeout:
			p.t.Fatalf("waited %v for %s; Prometheus logged:\n%s", waitTimeout, what, p.logged())
		}
	}
}

func (p *Prometheus) logged() string {
	data, err := os.ReadFile(p.log)
	p.check(err)
	return string(data)
}

func (p *Prometheus) check(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatalf("cannot use Prometheus: %v", err)
	}
}
