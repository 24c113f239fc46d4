package api

import (
	"context"
	"iter"
	"time"
)

// The calls in this file are for every kind of agent.

// SetPassword replaces the agent's password.
func (c *Conn) SetPassword(ctx context.Context, password string) error {
	return send(ctx, c, agentSetPassword, password)
}

// SetVersion records which version the agent runs.
func (c *Conn) SetVersion(ctx context.Context, version string) error {
	return send(ctx, c, agentSetVersion, version)
}

// SetAgentStatus sets the status of the agent itself.
func (c *Conn) SetAgentStatus(ctx context.Context, status Status) error {
	return send(ctx, c, agentSetStatus, status)
}

// SetHandled reports the latest revision that one of the agent's reconcilers has handled.
func (c *Conn) SetHandled(ctx context.Context, handled Handled) error {
	return send(ctx, c, agentSetHandled, handled)
}

// Model is what every agent knows of its model.
type Model struct {
	Revision Revision `json:"revision"`
	UUID     string   `json:"uuid"`
	Name     string   `json:"name"`

	// AgentVersion is the version that the model's agents should run.
	AgentVersion string `json:"agent-version"`

	LoggingConfig        string        `json:"logging-config"`
	MetricsAddress       string        `json:"metrics-address,omitempty"`
	Proxy                Proxy         `json:"proxy"`
	RetryHooks           bool          `json:"retry-hooks"`
	UpdateStatusInterval time.Duration `json:"update-status-interval"`
}

// Proxy is the model's proxy settings.
type Proxy struct {
	HTTP    string `json:"http,omitempty"`
	HTTPS   string `json:"https,omitempty"`
	FTP     string `json:"ftp,omitempty"`
	NoProxy string `json:"no-proxy,omitempty"`
}

// WatchModel watches the model's settings.
func (c *Conn) WatchModel(ctx context.Context) iter.Seq2[Model, error] {
	return watch(ctx, c, agentWatchModel)
}

// WatchAddresses watches the controller's API addresses.
func (c *Conn) WatchAddresses(ctx context.Context) iter.Seq2[[]string, error] {
	return watch(ctx, c, agentWatchAddresses)
}

// LogRecord is one line of an agent's log.
type LogRecord struct {
	Time    time.Time `json:"time"`
	Level   string    `json:"level"`
	Module  string    `json:"module"`
	Message string    `json:"message"`

	// Location is where the line was logged, as FILE:LINE. It may be empty.
	Location string `json:"location,omitempty"`
}

// SendLogs adds records to the model's log.
func (c *Conn) SendLogs(ctx context.Context, records []LogRecord) error {
	return send(ctx, c, agentSendLogs, records)
}
