package api

import (
	"context"
	"io"
	"net/http"
	"time"

	"github.com/juju/names/v4"
)

// targetDialTimeout limits the wait for a target that accepts connections and never answers.
const targetDialTimeout = 15 * time.Second

// Arrival names one attempt to move a model to a controller.
type Arrival struct {
	ModelUUID   string `json:"model-uuid"`
	MigrationID int    `json:"migration-id"`
}

// ForArrival is the argument of a call, with the attempt that it is part of.
type ForArrival[T any] struct {
	Arrival
	Value T `json:"value"`
}

// TargetClient has the calls that a migration makes to the controller that the model goes to.
type TargetClient struct {
	conn    *Conn
	arrival Arrival
}

// DialTarget logs in to a controller as its user.
func DialTarget(ctx context.Context, target Controller, password string, arrival Arrival) (*TargetClient, error) {
	ctx, cancel := context.WithTimeout(ctx, targetDialTimeout)
	defer cancel()
	conn, err := Dial(ctx, Info{
		Addresses: target.Addresses, CACert: target.CACert, Tag: names.NewUserTag("admin"), Password: password,
	})
	if err != nil {
		return nil, err
	}
	return &TargetClient{conn, arrival}, nil
}

// Close ends the connection.
func (c *TargetClient) Close() { c.conn.Close() }

// Check returns an error if the controller could not import the model. It changes nothing.
func (c *TargetClient) Check(ctx context.Context, model Candidate) error {
	return send(ctx, c.conn, migrationTargetCheck, model)
}

// Begin reserves the model's name, and discards whatever an earlier attempt left.
func (c *TargetClient) Begin(ctx context.Context, model Candidate) error {
	return send(ctx, c.conn, migrationTargetBegin, ForArrival[Candidate]{c.arrival, model})
}

// PutBlob uploads a charm or resource.
func (c *TargetClient) PutBlob(ctx context.Context, sha256 string, content io.Reader) error {
	return c.put(ctx, "/migration/blobs/"+sha256, content)
}

// Import stores a batch of records. After the last batch, the model's agents can log in.
func (c *TargetClient) Import(ctx context.Context, batch Batch) error {
	return send(ctx, c.conn, migrationTargetImport, ForArrival[Batch]{c.arrival, batch})
}

// Discard drops the import, if it is there and has not been activated.
func (c *TargetClient) Discard(ctx context.Context) error {
	return send(ctx, c.conn, migrationTargetDiscard, c.arrival)
}

// Activate completes the import, so that the model belongs to the controller. It is safe to repeat.
func (c *TargetClient) Activate(ctx context.Context) error {
	return send(ctx, c.conn, migrationTargetActivate, c.arrival)
}

// AwaitAgents waits for the model's agents to connect, and returns those that did not connect in time.
func (c *TargetClient) AwaitAgents(ctx context.Context, timeout time.Duration) (absent []string, err error) {
	return migrationTargetAwaitAgents.Call(ctx, c.conn.client, ForArrival[time.Duration]{c.arrival, timeout})
}

// PutLog uploads the model's log, which the target puts before its own messages for the model. It is safe to repeat.
func (c *TargetClient) PutLog(ctx context.Context, content io.Reader) error {
	return c.put(ctx, "/migration/logs/"+c.arrival.ModelUUID, content)
}

func (c *TargetClient) put(ctx context.Context, path string, content io.Reader) error {
	body, err := c.conn.client.HTTP(ctx, http.MethodPut, path, nil, content)
	if err != nil {
		return err
	}
	return body.Close()
}
