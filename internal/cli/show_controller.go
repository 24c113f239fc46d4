package cli

import (
	"crypto/sha256"
	"encoding/pem"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/internal/client/home"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

// shownController is the shape of "juju show-controller --format json".
type shownController struct {
	Details struct {
		UUID         string   `json:"uuid"`
		Addresses    []string `json:"api-endpoints"`
		Cloud        string   `json:"cloud"`
		Version      string   `json:"agent-version,omitempty"`
		ModelVersion string   `json:"controller-model-version,omitempty"`
		Fingerprint  string   `json:"ca-fingerprint,omitempty"`
		CACert       string   `json:"ca-cert"`
	} `json:"details"`
	Nodes        map[string]shownControllerNode  `json:"controller-machines,omitempty"`
	Models       map[string]shownControllerModel `json:"models,omitempty"`
	CurrentModel string                          `json:"current-model,omitempty"`
	Account      shownAccount                    `json:"account"`
	Errors       []string                        `json:"errors,omitempty"`
}

type shownControllerNode struct {
	InstanceID string `json:"instance-id"`
	HAStatus   string `json:"ha-status,omitempty"`
}

type shownControllerModel struct {
	UUID     string `json:"uuid"`
	Machines int    `json:"machine-count,omitempty"`
	Units    int    `json:"unit-count,omitempty"`
}

type shownAccount struct {
	User     string `json:"user"`
	Access   string `json:"access"`
	Password string `json:"password,omitempty"`
}

func showControllerCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "show-controller [CONTROLLER...]",
		Short: "Describe controllers, and how to reach them",
		Long: `Describe the given controllers, or the current one.

If a controller cannot be reached, the output has what the client's files say, with the
cause under "errors".`,
		Example: "  plenum show-controller\n  plenum show-controller ci --show-password --format json",
	}
	format := formatFlag(cmd, "yaml", "json")
	showPassword := cmd.Flags().Bool("show-password", false, "also show the user's password")
	cmd.RunE = func(cmd *cobra.Command, wanted []string) error {
		ctx, c := cmd.Context(), consoleOf(cmd)
		if len(wanted) == 0 {
			wanted = []string{""}
		}
		shown := map[string]shownController{}
		for _, name := range wanted {
			s, err := c.findController(name)
			if err != nil {
				return err
			}
			view := controllerView{Controller: s.Controller}
			view.refresh(ctx, c)
			if ctx.Err() != nil {
				return ctx.Err()
			}
			item := c.formatController(view)
			if *showPassword {
				item.Account.Password = view.Password
			}
			shown[s.Controller.Name] = item
		}
		return format.write(c.out, shown)
	}
	return cmd
}

func (c console) formatController(v controllerView) shownController {
	shown := shownController{
		Nodes: map[string]shownControllerNode{}, Models: map[string]shownControllerModel{},
		Account: shownAccount{User: v.User, Access: adminAccess},
	}
	details := &shown.Details
	details.UUID, details.Addresses, details.Cloud = v.UUID, v.Addresses, v.Cloud
	details.Version, details.CACert = c.controllerVersion(v.version), v.CACert
	if block, _ := pem.Decode([]byte(v.CACert)); block != nil {
		details.Fingerprint = strings.ReplaceAll(fmt.Sprintf("% X", sha256.Sum256(block.Bytes)), " ", ":")
	}
	if v.CurrentModel != "" {
		shown.CurrentModel = home.Admin + "/" + v.CurrentModel
	}
	for name, uuid := range v.Models {
		shown.Models[name] = shownControllerModel{UUID: uuid}
	}
	for _, m := range v.infos {
		shown.Models[m.Name] = shownControllerModel{m.UUID, countOf(m, "machines"), countOf(m, "units")}
		if m.IsController {
			details.ModelVersion = c.shownVersion(m.AgentVersion)
		}
	}
	for _, node := range v.nodes {
		item := shownControllerNode{InstanceID: params.NodeName(node.ID)}
		switch {
		case len(v.nodes) == 1:
		case !node.Up:
			item.HAStatus = "down, lost connection"
		case !node.Voter:
			item.HAStatus = "ha-pending"
		default:
			item.HAStatus = "ha-enabled"
		}
		shown.Nodes[node.ID] = item
	}
	if v.err != nil {
		shown.Errors = []string{v.err.Error()}
	}
	return shown
}
