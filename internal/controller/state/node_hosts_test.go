package state_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/plenum-agents/plenum/internal/controller/controllertest"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

func TestHostIsRecordedFromInvitationUntilUninstall(t *testing.T) {
	t.Parallel()
	c, ctx := controllertest.New(t).State, t.Context()
	host := func(id, ssh string) params.NodeHost { return params.NodeHost{ID: id, SSH: ssh} }
	wantHosts := func(want ...params.NodeHost) {
		t.Helper()
		cluster, err := c.Cluster()
		check(t, err)
		if diff := cmp.Diff(want, cluster.Hosts); diff != "" {
			t.Errorf("the hosts differ (-want +got):\n%s", diff)
		}
	}

	// A released client has removed node 1, and was interrupted before it had uninstalled the node.
	id, err := c.NewNodeID(ctx)
	check(t, err)
	check(t, c.RemoveNode(ctx, id))
	check(t, c.RecordNodeHosts(ctx, []params.NodeHost{host("0", "a"), host("1", "b"), host("9", "z")}))
	wantHosts(host("0", "a"), host("1", "b"))
	check(t, c.ForgetNodeHost(ctx, "1"))
	check(t, c.RecordNodeHosts(ctx, []params.NodeHost{host("0", "outdated"), host("1", "b")}))
	wantHosts(host("0", "a"))

	wantError(t, c.InviteNode(ctx, host("2", "-oProxyCommand=x")), rpc.NotValid)
	check(t, c.InviteNode(ctx, host("2", "b")))
	wantError(t, c.InviteNode(ctx, host("2", "c")), rpc.AlreadyExists)
	wantError(t, c.ForgetNodeHost(ctx, "2"), rpc.NotValid)
	check(t, c.RemoveNode(ctx, "2"))
	wantHosts(host("0", "a"), host("2", "b"))
}
