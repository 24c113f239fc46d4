package ui

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/plenum-agents/plenum/internal/base/sleep"
)

// serveLive sends the whole page as a server-sent event after each change.
func (m *monitor) serveLive(rw http.ResponseWriter, r *http.Request) {
	ctx, v := r.Context(), parseView(r.URL.Query())
	rw.Header().Set("Content-Type", "text/event-stream")
	m.awaitLoaded(ctx, v.At)
	for sent := ""; ; {
		signal(m.wanted)
		changed, began := m.changed(), time.Now()
		s := m.scene(v.At)
		html, err := render(m.Source, s, v)
		if err != nil {
			http.Error(rw, err.Error(), http.StatusInternalServerError)
			return
		}
		if html != sent && send(rw, html) != nil {
			return
		}
		sent = html
		if !v.At.IsZero() && !s.has(loading) {
			changed = nil // the past does not change
		}
		if sleep.For(ctx, max(burstWindow, min(2*time.Since(began), refreshEvery))) != nil {
			return
		}
		select {
		case <-changed:
		case <-time.After(refreshEvery - burstWindow):
		case <-ctx.Done():
			return
		}
	}
}

// awaitLoaded gives the agents a moment to answer, so that the page does not flicker through "loading".
func (m *monitor) awaitLoaded(ctx context.Context, at time.Time) {
	signal(m.wanted)
	ctx, cancel := context.WithTimeout(ctx, refreshEvery)
	defer cancel()
	for changed := m.changed(); m.scene(at).has(loading); changed = m.changed() {
		select {
		case <-changed:
		case <-ctx.Done():
			return
		}
	}
}

func send(rw http.ResponseWriter, html string) error {
	fmt.Fprint(rw, "data: ") // the next write fails too
	encoder := json.NewEncoder(rw)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(html); err != nil {
		return err
	}
	fmt.Fprintln(rw)
	return http.NewResponseController(rw).Flush()
}
