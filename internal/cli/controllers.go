package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"strconv"
	"sync"

	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/internal/client"
	"github.com/plenum-agents/plenum/internal/client/home"
	"github.com/plenum-agents/plenum/internal/version"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// adminAccess is what the only user may do.
const adminAccess = "superuser"

// listedController is an item of "juju controllers --format json".
type listedController struct {
	CurrentModel string   `json:"current-model,omitempty"`
	User         string   `json:"user"`
	Access       string   `json:"access"`
	Server       string   `json:"recent-server,omitempty"`
	UUID         string   `json:"uuid"`
	Addresses    []string `json:"api-endpoints"`
	CACert       string   `json:"ca-cert"`
	Cloud        string   `json:"cloud"`
	Version      string   `json:"agent-version,omitempty"`
	Models       int      `json:"model-count"`
	Machines     *int     `json:"machine-count,omitempty"`
}

func controllersCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "controllers",
		Aliases: []string{"list-controllers"},
		Short:   "List the controllers that this client knows",
		Long: `List the controllers in the client's files. The current one is marked with *.

Only --refresh contacts them. It updates the client's list of models, and adds each
controller's version and number of machines.`,
		Example: "  plenum controllers\n  plenum controllers --refresh --format json",
		Args:    argCount(0, 0),
	}
	format := formatFlag(cmd, "tabular", "json", "yaml")
	refresh := cmd.Flags().Bool("refresh", false, "ask each controller for its present details")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		c := consoleOf(cmd)
		h, err := home.Find()
		if err != nil {
			return err
		}
		records, current, err := h.Controllers()
		if err != nil {
			return err
		}
		current = cmp.Or(os.Getenv(client.ControllerVariable), current)
		views := make([]controllerView, len(records))
		var asking sync.WaitGroup
		for i, record := range records {
			views[i].Controller = record
			if *refresh { // all at once, so that those that are down time out together
				asking.Go(func() { views[i].refresh(cmd.Context(), c) })
			}
		}
		asking.Wait()
		if err := cmd.Context().Err(); err != nil {
			return err
		}
		return c.writeControllers(format, views, current)
	}
	return cmd
}

func (c console) writeControllers(format *format, views []controllerView, current string) error {
	shown := struct {
		Controllers map[string]listedController `json:"controllers"`
		Current     string                      `json:"current-controller"`
	}{map[string]listedController{}, current}
	t := newTable("Controller", "Model", "User", "Access", "Cloud/Region", "Models", "Machines", "Version")
	for _, v := range views {
		item := listedController{
			CurrentModel: v.CurrentModel, User: v.User, Access: adminAccess, UUID: v.UUID,
			Addresses: append([]string{}, v.Addresses...), CACert: v.CACert, Cloud: v.Cloud,
			Version: c.controllerVersion(v.version), Models: len(v.Models),
		}
		if len(v.Addresses) > 0 {
			item.Server = v.Addresses[0]
		}
		name, machines := v.Name, "-"
		if name == current {
			name += "*"
		}
		if v.err != nil {
			c.Warnf("cannot refresh %q: %v", v.Name, v.err)
		} else if v.infos != nil {
			item.Machines = new(v.machineCount())
			machines = strconv.Itoa(*item.Machines)
		}
		shown.Controllers[v.Name] = item
		t.add(name, cmp.Or(v.CurrentModel, "-"), v.User, adminAccess, v.Cloud,
			strconv.Itoa(item.Models), machines, cmp.Or(item.Version, "-"))
	}
	if format.structured() {
		return format.write(c.out, shown)
	}
	if len(views) == 0 {
		c.Infof(`There are no controllers. Start one with "plenum bootstrap local".`)
	}
	return writeTables(c.out, t)
}

// controllerVersion is shownVersion for a version that may be unknown. Juju's is known without asking.
func (c console) controllerVersion(own string) string {
	if c.asJuju {
		return version.Juju
	}
	return own
}

func whoamiCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "whoami",
		Short:   "Show the current controller, model and user",
		Long:    "Show the current controller, model and user, from the client's files. $JUJU_MODEL has no effect.",
		Example: "  plenum whoami --format json",
		Args:    argCount(0, 0),
	}
	format := formatFlag(cmd, "tabular", "json", "yaml")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		h, err := home.Find()
		if err != nil {
			return err
		}
		c, err := h.Controller(os.Getenv(client.ControllerVariable))
		if err != nil {
			return err
		}
		if format.structured() {
			return format.write(cmd.OutOrStdout(), struct {
				Controller string `json:"controller"`
				Model      string `json:"model,omitempty"`
				User       string `json:"user"`
			}{c.Name, c.CurrentModel, c.User})
		}
		return writeTables(cmd.OutOrStdout(), table{
			{"Controller:", c.Name}, {"Model:", cmp.Or(c.CurrentModel, "<no-current-model>")}, {"User:", c.User},
		})
	}
	return cmd
}

// controllerView is the client's record of a controller and, after refresh, what the controller says of itself.
type controllerView struct {
	home.Controller
	infos   []params.ModelInfo
	nodes   []params.NodeStatus
	version string
	err     error // of refresh
}

// refresh asks the controller for its details, and updates the client's list of its models.
func (v *controllerView) refresh(ctx context.Context, c console) {
	s, err := c.findController(v.Name)
	if err != nil {
		v.err = err
		return
	}
	defer s.Disconnect()
	v.err = s.withAdvice(ctx, v.read(ctx, s))
}

func (v *controllerView) read(ctx context.Context, s *session) (err error) {
	if v.infos, err = describeModels(ctx, s); err != nil {
		return err
	}
	uuids := map[string]string{}
	for _, m := range v.infos {
		uuids[m.Name] = m.UUID
	}
	if err := s.Home.UpdateModels(v.Name, v.Models, uuids); err != nil {
		return err
	}
	v.Models = uuids
	if uuids[v.CurrentModel] == "" {
		v.CurrentModel = ""
	}
	list, err := client.Call(ctx, s, params.ListNodes, rpc.None{})
	if err != nil {
		return err
	}
	v.nodes = list.Nodes
	running, err := client.Call(ctx, s, params.GetControllerVersion, rpc.None{})
	if errors.Is(err, rpc.NotImplemented) && len(v.nodes) > 0 { // release 0.1.0
		running.Plenum, err = v.nodes[0].Version, nil
	}
	v.version = running.Plenum
	return err
}

func (v controllerView) machineCount() (total int) {
	for _, m := range v.infos {
		total += countOf(m, "machines")
	}
	return total
}

// countOf returns how many "machines" or "units" a model has.
func countOf(m params.ModelInfo, entity string) int {
	for _, count := range m.Counts {
		if count.Entity == entity {
			return count.Count
		}
	}
	return 0
}
