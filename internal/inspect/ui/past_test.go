package ui_test

import (
	"context"
	"errors"
	"html"
	"io"
	"io/fs"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/plenum-agents/plenum/internal/inspect/recording"
	"github.com/plenum-agents/plenum/internal/inspect/ui"
	"github.com/plenum-agents/plenum/internal/inspect/ui/pagetest"
	"github.com/plenum-agents/plenum/internal/inspect/ui/uitest"
)

// linkOf returns the query that an element of the page leads to.
func linkOf(t *testing.T, page, id string) string {
	t.Helper()
	match := regexp.MustCompile(`id="` + id + `"[^>]* (?:href|data-link)="#([^"]*)"`).FindStringSubmatch(page)
	if match == nil {
		t.Fatalf("%s leads nowhere in:\n%s", id, page)
	}
	return html.UnescapeString(match[1])
}

func TestGoesBackToAFailureWithNoProcessAlive(t *testing.T) {
	socket := pagetest.SocketPath(t)
	_, stop := pagetest.StartAgent(t, socket, "machine", pagetest.Machine())
	url, _ := pagetest.Serve(t, socket, "")
	watch(t, url, "").await("<b>machine/unit</b> <span>leadership-tracker</span></span><em>backoff")
	stop()

	down := pagetest.Agent("down", socket)
	for _, agent := range []ui.Agent{down, {Name: "files", Files: down.Files}} {
		url, _ := pagetest.ServeSource(t, ui.Source{Agents: []ui.Agent{agent}})
		end := watch(t, url, "").await("the engine has been shut down", `id="slider"`)
		wantNone(t, end, "all is well")
		failure := watch(t, url, linkOf(t, end, "previous-failure")).await("<h1>machine/unit</h1>", `id="slider"`)
		watch(t, url, linkOf(t, end, "previous-failure")).await(`data-name="leadership-tracker" data-state="backoff"`)
		wantNone(t, watch(t, url, linkOf(t, failure, "previous-event")).await("<h1>"), `data-state="backoff"`)
	}

	tooEarly := ui.Source{Agents: []ui.Agent{down}, At: time.Now().Add(-time.Hour)}
	err := ui.Serve(t.Context(), tooEarly, "", io.Discard)
	if err == nil || !strings.Contains(err.Error(), "begins only") {
		t.Errorf("for a time before the recording, got %v", err)
	}
}

func TestARemovedEngineIsGone(t *testing.T) {
	socket := pagetest.SocketPath(t)
	e, _ := pagetest.StartAgent(t, socket, "machine", pagetest.Machine())
	whole, _ := pagetest.Serve(t, socket, "")
	watch(t, whole, "engine=machine/unit").await(`data-name="api-caller" data-state="started"`)
	alone, _ := pagetest.Serve(t, socket, "machine/unit")
	must(t, e.Uninstall("unit"))
	for _, url := range []string{whole, alone} {
		page := watch(t, url, "engine=machine/unit").await("machine/unit is gone")
		wantNone(t, page, "away", "not responding", "all is well")
		watch(t, url, linkOf(t, page, "last-running")).await(`data-name="api-caller" data-state="started"`)
	}
}

func TestAgentsComeAndGo(t *testing.T) {
	t.Parallel()
	var agents []ui.Agent
	for _, name := range []string{"machine-0", "machine-1"} {
		socket := pagetest.SocketPath(t)
		pagetest.StartAgent(t, socket, name, uitest.Unit(nil))
		agents = append(agents, pagetest.Agent(name, socket))
	}
	var listable atomic.Bool
	url, _ := pagetest.ServeSource(t, ui.Source{
		Model: "shop", Agents: agents[:1],
		List: func(context.Context) ([]ui.Agent, error) {
			if !listable.Load() {
				return nil, errors.New("the cloud is down")
			}
			return agents[1:], nil
		},
	})
	page := watch(t, url, "")
	wantNone(t, page.await("<h1>shop</h1>", "the cloud is down"), "all is well", "gone")
	listable.Store(true)
	page.await("<b>machine-0</b><small>gone", "<b>machine-1</b><small>24 of 24 up", "all is well")
}

func TestSaysThatThereIsNoRecording(t *testing.T) {
	socket := pagetest.SocketPath(t)
	pagetest.StartAgent(t, socket, "unit", uitest.Unit(nil))
	agent := pagetest.Agent("unit", socket)
	agent.Files = func(context.Context) (fs.FS, error) { return nil, recording.ErrEmpty }
	url, _ := pagetest.ServeSource(t, ui.Source{Agents: []ui.Agent{agent}})
	watch(t, url, "").await("all is well", "cannot go back in time: there is no flight recording")
	wantNone(t, watch(t, url, "at=2026-01-01T00:00:00Z").await("The state of unit is not known"), "None")
}
