package uniter

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/workers/internal/outage"
)

// toolAPI is the controller as hook tools see it. While the controller is away a tool waits, because a tool that failed
// would make the charm fail, or act on a wrong answer.
type toolAPI struct {
	link       *outage.Link
	hookStatus *hookStatus
}

func fetch[R any](ctx context.Context, t toolAPI, call func(api.UnitClient, context.Context) (R, error)) (R, error) {
	var result R
	err := t.link.Do(ctx, func(conn *api.Conn) (err error) {
		result, err = call(conn.Unit(), ctx)
		return err
	})
	return result, err
}

func fetchFor[P, R any](
	ctx context.Context, t toolAPI, call func(api.UnitClient, context.Context, P) (R, error), arg P,
) (R, error) {
	return fetch(ctx, t, func(c api.UnitClient, ctx context.Context) (R, error) { return call(c, ctx, arg) })
}

func send[P any](ctx context.Context, t toolAPI, call func(api.UnitClient, context.Context, P) error, arg P) error {
	return t.link.Do(ctx, func(conn *api.Conn) error { return call(conn.Unit(), ctx, arg) })
}

func (t toolAPI) CallExtension(ctx context.Context, call api.ExtensionCall) (api.ExtensionReply, error) {
	return fetchFor(ctx, t, api.UnitClient.CallExtension, call)
}

func (t toolAPI) RelationData(ctx context.Context, bag api.Bag) (api.Settings, error) {
	return fetchFor(ctx, t, api.UnitClient.RelationData, bag)
}

func (t toolAPI) CharmState(ctx context.Context) (api.Settings, error) {
	return fetch(ctx, t, api.UnitClient.CharmState)
}

func (t toolAPI) MachinePorts(ctx context.Context) (map[string][]api.OpenedPort, error) {
	return fetch(ctx, t, api.UnitClient.MachinePorts)
}

func (t toolAPI) GoalState(ctx context.Context) (api.GoalState, error) {
	return fetch(ctx, t, api.UnitClient.GoalState)
}

func (t toolAPI) ClaimLeadership(ctx context.Context, duration time.Duration) (bool, error) {
	return fetchFor(ctx, t, api.UnitClient.ClaimLeadership, duration)
}

func (t toolAPI) LeaderSettings(ctx context.Context) (api.Settings, error) {
	return fetch(ctx, t, api.UnitClient.LeaderSettings)
}

func (t toolAPI) EditLeaderSettings(ctx context.Context, edit api.Edit) error {
	return send(ctx, t, api.UnitClient.EditLeaderSettings, edit)
}

func (t toolAPI) WorkloadStatus(ctx context.Context) (api.Status, error) {
	return fetch(ctx, t, api.UnitClient.WorkloadStatus)
}

func (t toolAPI) SetWorkloadStatus(ctx context.Context, status api.Status) error {
	t.hookStatus.show() // the history must show the hook before the status that it sets
	return send(ctx, t, api.UnitClient.SetWorkloadStatus, status)
}

func (t toolAPI) ApplicationStatus(ctx context.Context) (api.ApplicationStatus, error) {
	return fetch(ctx, t, api.UnitClient.ApplicationStatus)
}

func (t toolAPI) SetApplicationStatus(ctx context.Context, status api.Status) error {
	return send(ctx, t, api.UnitClient.SetApplicationStatus, status)
}

func (t toolAPI) SetWorkloadVersion(ctx context.Context, version string) error {
	return send(ctx, t, api.UnitClient.SetWorkloadVersion, version)
}

// LogAction may log a line twice, if the connection breaks between the write and its reply.
func (t toolAPI) LogAction(ctx context.Context, message api.ActionMessage) error {
	return send(ctx, t, api.UnitClient.LogAction, message)
}

func (t toolAPI) Secrets(ctx context.Context) ([]api.Secret, error) {
	return fetch(ctx, t, api.UnitClient.Secrets)
}

func (t toolAPI) ReadSecret(ctx context.Context, query api.SecretQuery) (api.SecretContent, error) {
	return fetchFor(ctx, t, api.UnitClient.ReadSecret, query)
}

func (t toolAPI) OpenBlob(ctx context.Context, sum string) (io.ReadCloser, error) {
	d := &resumedDownload{link: t.link, ctx: ctx, sum: sum}
	return d, t.link.Do(ctx, d.open)
}

// resumedDownload is a blob's content, read across any number of connections.
type resumedDownload struct {
	link *outage.Link
	ctx  context.Context
	sum  string

	body   io.ReadCloser // nil after a lost connection
	offset int64
}

// open requests the blob, and skips the part that has already been read.
func (d *resumedDownload) open(conn *api.Conn) error {
	body, err := conn.OpenBlob(d.ctx, d.sum)
	if err != nil {
		return err
	}
	if _, err := io.CopyN(io.Discard, body, d.offset); err != nil {
		_ = body.Close()
		return err
	}
	d.body = body
	return nil
}

func (d *resumedDownload) Read(p []byte) (n int, err error) {
	err = d.link.Do(d.ctx, func(conn *api.Conn) (err error) {
		if d.body == nil {
			if err := d.open(conn); err != nil {
				return err
			}
		}
		n, err = d.body.Read(p)
		if errors.Is(err, api.ErrConnectionLost) {
			_ = d.Close()
			n = 0 // the next try reads these bytes again
		}
		return err
	})
	d.offset += int64(n)
	return n, err
}

func (d *resumedDownload) Close() error {
	body := d.body
	if body == nil {
		return nil
	}
	d.body = nil
	return body.Close()
}
