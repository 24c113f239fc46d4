package introspect

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/plenum-agents/plenum/engine"
)

// Client talks to the socket of a running agent. Each method takes the name of an
// engine in the agent's tree, where "" is the root.
type Client struct {
	http *http.Client
}

// NewClient returns a client of the socket at the given path. It holds no connection between calls.
func NewClient(socket string) *Client {
	return &Client{http: &http.Client{Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", socket)
		},
	}}}
}

// NewClientOver returns a client of a socket that is reached some other way, as through
// a tunnel. Whether it keeps connections is up to the transport.
func NewClientOver(transport http.RoundTripper) *Client {
	return &Client{http: &http.Client{Transport: transport}}
}

// Snapshot returns the engine's state, with its workers' reports.
func (c *Client) Snapshot(ctx context.Context, engineName string) (engine.Snapshot, error) {
	var snap engine.Snapshot
	data, err := c.read(ctx, http.MethodGet, "/report", engineName, "")
	if err != nil {
		return snap, err
	}
	decoder := json.NewDecoder(strings.NewReader(data))
	decoder.UseNumber() // a report's large integers would not survive as floats
	if err := decoder.Decode(&snap); err != nil {
		return snap, fmt.Errorf("cannot read the agent's report: %w", err)
	}
	return snap, nil
}

// History returns the recent events of the engine and those nested in it, oldest first.
func (c *Client) History(ctx context.Context, engineName string) (events []engine.Event, err error) {
	for ev, err := range c.events(ctx, "/history", engineName) {
		if err != nil {
			return nil, err
		}
		events = append(events, ev)
	}
	return events, nil
}

// Events yields the history and then each new event, until the engine has stopped.
// If it ends for another reason, ctx included, the last pair has the error.
func (c *Client) Events(ctx context.Context, engineName string) iter.Seq2[engine.Event, error] {
	return c.events(ctx, "/events", engineName)
}

// Stacks returns the goroutines of a manifold, or of the whole process if manifold is "".
func (c *Client) Stacks(ctx context.Context, engineName, manifold string) (string, error) {
	return c.read(ctx, http.MethodGet, "/stacks", engineName, manifold)
}

// Recording returns the agent's flight recording, as a zip file.
func (c *Client) Recording(ctx context.Context) ([]byte, error) {
	data, err := c.read(ctx, http.MethodGet, "/recording", "", "")
	return []byte(data), err
}

// BugReport returns a zip file of the agent's recording, snapshot, stacks, metrics, log and crash dumps.
func (c *Client) BugReport(ctx context.Context) ([]byte, error) {
	data, err := c.read(ctx, http.MethodGet, "/bug-report", "", "")
	return []byte(data), err
}

// Bounce restarts a manifold, and so its dependents. It does not wait for them.
func (c *Client) Bounce(ctx context.Context, engineName, manifold string) error {
	_, err := c.read(ctx, http.MethodPost, "/bounce", engineName, manifold)
	return err
}

func (c *Client) events(ctx context.Context, path, engineName string) iter.Seq2[engine.Event, error] {
	return func(yield func(engine.Event, error) bool) {
		body, err := c.open(ctx, http.MethodGet, path, engineName, "")
		if err != nil {
			yield(engine.Event{}, err)
			return
		}
		defer body.Close()
		for decoder := json.NewDecoder(body); ; {
			var ev engine.Event
			switch err := decoder.Decode(&ev); {
			case errors.Is(err, io.EOF):
				return
			case err != nil:
				yield(engine.Event{}, fmt.Errorf("cannot read the agent's events: %w", err))
				return
			case !yield(ev, nil):
				return
			}
		}
	}
}

func (c *Client) read(ctx context.Context, method, path, engineName, manifold string) (string, error) {
	body, err := c.open(ctx, method, path, engineName, manifold)
	if err != nil {
		return "", err
	}
	defer body.Close()
	data, err := io.ReadAll(body)
	if err != nil {
		return "", fmt.Errorf("cannot read the agent's answer: %w", err)
	}
	return string(data), nil
}

func (c *Client) open(ctx context.Context, method, path, engineName, manifold string) (io.ReadCloser, error) {
	query := url.Values{"engine": {engineName}, "manifold": {manifold}}
	req, err := http.NewRequestWithContext(ctx, method, "http://agent"+path+"?"+query.Encode(), nil)
	if err != nil {
		return nil, err
	}
	resp, err := c.http.Do(req)
	if err != nil {
		return nil, fmt.Errorf("cannot reach the agent: %w", errors.Unwrap(err)) // without the made-up URL
	}
	if resp.StatusCode != http.StatusOK {
		defer resp.Body.Close()
		reason, _ := io.ReadAll(resp.Body)
		if string(reason) == "404 page not found\n" {
			return nil, fmt.Errorf("the agent has no %s; it may be from an earlier release", path)
		}
		if len(reason) == 0 {
			return nil, fmt.Errorf("the agent answered %s", resp.Status)
		}
		return nil, errors.New(strings.TrimSpace(string(reason)))
	}
	return resp.Body, nil
}
