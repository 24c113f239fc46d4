package cli

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/juju/names/v4"
	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/internal/base/natural"
	"github.com/plenum-agents/plenum/internal/client"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

func listResources(ctx context.Context, m *session, app string) (resources params.ApplicationResources, err error) {
	if err := checkApplicationName(app); err != nil {
		return resources, err
	}
	apps := params.Entities{Entities: []params.Entity{{Tag: names.NewApplicationTag(app).String()}}}
	list, err := client.Call(ctx, m, params.ListResources, apps)
	for _, item := range list.Results {
		resources, err = item, errors.Join(err, item.Err())
	}
	return resources, err
}

// shownResource is a resource in the shape of the juju command's output.
type shownResource struct {
	ID          string    `json:"resourceid"`
	Application string    `json:"applicationId"`
	Name        string    `json:"name"`
	Type        string    `json:"type"`
	Path        string    `json:"path"`
	Description string    `json:"description,omitempty"`
	Revision    string    `json:"revision,omitempty"` // on the hub
	Fingerprint string    `json:"fingerprint"`
	Size        int64     `json:"size"`
	Origin      string    `json:"origin"`
	Used        bool      `json:"used"`
	Uploaded    time.Time `json:"timestamp,omitzero"`
}

func formatResource(r params.Resource) shownResource {
	shown := shownResource{
		ID: r.ID, Application: r.Application, Name: r.Name, Type: r.Type, Path: r.Path, Description: r.Description,
		Fingerprint: hex.EncodeToString(r.Fingerprint), Size: r.Size, Origin: r.Origin,
		Used: !r.Uploaded.IsZero(), Uploaded: r.Uploaded,
	}
	if r.Origin == params.OriginHub {
		shown.Revision = strconv.Itoa(r.Revision)
	}
	return shown
}

// version returns a resource's revision on the hub, or else when it was uploaded, or else "-".
func (r shownResource) version(zone *time.Location) string {
	switch {
	case r.Revision != "":
		return r.Revision
	case r.Used:
		return formatTime(r.Uploaded, zone)
	}
	return "-"
}

func resourcesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "resources APP",
		Aliases: []string{"list-resources"},
		Short:   "List an application's resources",
		Long: `List an application's resources.

With --details, list the file that each unit last fetched with resource-get, beside the one
that it would get now.`,
		Example: "  plenum resources web\n  plenum resources web --details",
		Args:    argCount(1, 1),
	}
	format, zone := formatFlag(cmd, "tabular", "json", "yaml"), utcFlag(cmd)
	details := cmd.Flags().Bool("details", false, "show a row for each unit")
	return modelCommand(cmd, func(ctx context.Context, m *session, args []string) error {
		listed, err := listResources(ctx, m, args[0])
		switch {
		case err != nil:
			return err
		case len(listed.Resources) == 0 && !format.structured():
			m.Infof("The charm of %q declares no resources.", args[0])
			return nil
		case *details:
			return writeUnitResources(m, format, listed, zone())
		}
		return writeResources(m, format, listed.Resources, zone())
	})
}

func writeResources(m *session, format *format, resources []params.Resource, zone *time.Location) error {
	shown, rows := []shownResource{}, newTable("Resource", "File", "Bytes", "Uploaded")
	for _, r := range resources {
		shown = append(shown, formatResource(r))
		switch {
		case r.Uploaded.IsZero():
			rows.add(r.Name, r.Path, "-", "never")
		case r.Origin == params.OriginHub:
			rows.add(r.Name, r.Path, strconv.FormatInt(r.Size, 10), fmt.Sprintf("revision %d from the hub", r.Revision))
		default:
			rows.add(r.Name, r.Path, strconv.FormatInt(r.Size, 10), formatTime(r.Uploaded, zone))
		}
	}
	if format.structured() {
		return format.write(m.out, map[string][]shownResource{"resources": shown})
	}
	return writeTables(m.out, rows)
}

// shownUnitResource is a row of "resources --details".
type shownUnitResource struct {
	Unit     string        `json:"unitID"`
	Fetched  shownResource `json:"unit,omitzero"`
	Expected shownResource `json:"expected"`
}

func writeUnitResources(m *session, format *format, listed params.ApplicationResources, zone *time.Location) error {
	if listed.Units == nil {
		return errors.New(`this controller does not record what units fetch: run "plenum upgrade-controller"`)
	}
	byUnit := map[string][]params.Resource{}
	for _, unit := range listed.Units {
		tag, err := names.ParseUnitTag(unit.Tag)
		if err != nil {
			return err
		}
		byUnit[tag.Id()] = unit.Resources
	}
	shown, rows := []shownUnitResource{}, newTable("Unit", "Resource", "Revision", "Expected")
	for _, unit := range natural.Keys(byUnit) {
		for _, expected := range listed.Resources {
			row := shownUnitResource{Unit: unit, Expected: formatResource(expected)}
			i := slices.IndexFunc(byUnit[unit], func(r params.Resource) bool { return r.Name == expected.Name })
			if i >= 0 {
				row.Fetched = formatResource(byUnit[unit][i])
			}
			shown = append(shown, row)
			rows.add(unit, expected.Name, row.Fetched.version(zone), row.Expected.version(zone))
		}
	}
	if format.structured() {
		return format.write(m.out, map[string][]shownUnitResource{"resources": shown})
	}
	return writeTables(m.out, rows)
}
