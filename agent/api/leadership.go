package api

import (
	"context"
	"time"
)

// ClaimLeadership takes or renews the application's lease for the given time, if
// no other unit holds it, and reports whether it did.
func (c UnitClient) ClaimLeadership(ctx context.Context, duration time.Duration) (bool, error) {
	return unitClaimLeadership.Call(ctx, c.client, duration)
}

// AwaitVacancy blocks until a claim by this unit could succeed.
func (c UnitClient) AwaitVacancy(ctx context.Context) error {
	return send(ctx, c.Conn, unitAwaitVacancy, none{})
}

// LeaderSettings returns what the application's leaders have set.
func (c UnitClient) LeaderSettings(ctx context.Context) (Settings, error) {
	return get(ctx, c.Conn, unitLeaderSettings)
}

// EditLeaderSettings changes the leader settings immediately. Only the leader may call it.
func (c UnitClient) EditLeaderSettings(ctx context.Context, edit Edit) error {
	return send(ctx, c.Conn, unitEditLeaderSettings, edit)
}
