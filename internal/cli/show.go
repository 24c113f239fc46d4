package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/juju/names/v4"
	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/internal/client"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

func showUnitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "show-unit UNIT...",
		Short: "Show units, with the data in their relations",
		Example: `  plenum show-unit web/0
  plenum show-unit web/0 --endpoint db --related-unit db/1 --format json`,
		Args: argCount(1, unlimited),
	}
	format := formatFlag(cmd, "yaml", "json")
	var filter relationFilter
	cmd.Flags().StringVar(&filter.endpoint, "endpoint", "", "show only the relations of the endpoint with this `name`")
	cmd.Flags().StringVar(&filter.unit, "related-unit", "", "show only this related `unit`")
	cmd.Flags().BoolVar(&filter.appOnly, "app", false, "show only the applications' data")
	return modelCommand(cmd, func(ctx context.Context, m *session, args []string) error {
		tags, err := unitTags(args)
		if err != nil {
			return err
		}
		infos, err := client.Call(ctx, m, params.UnitsInfo, tags)
		shown := map[string]shownUnitInfo{}
		for _, item := range infos.Results {
			err = errors.Join(err, item.Err())
			if item.Result != nil {
				name := idOf(item.Result.Tag)
				shown[name] = formatUnitInfo(name, item.Result, filter)
			}
		}
		if err != nil {
			return err
		}
		return format.write(m.out, shown)
	})
}

// idOf returns the name in a tag.
func idOf(tag string) string {
	if parsed, err := names.ParseTag(tag); err == nil {
		return parsed.Id()
	}
	return tag
}

type relationFilter struct {
	endpoint, unit string
	appOnly        bool
}

type shownUnitInfo struct {
	WorkloadVersion string              `json:"workload-version,omitempty"`
	Machine         string              `json:"machine,omitempty"`
	OpenedPorts     []string            `json:"opened-ports"`
	PublicAddress   string              `json:"public-address,omitempty"`
	Charm           string              `json:"charm"`
	Leader          bool                `json:"leader"`
	Life            string              `json:"life,omitempty"`
	Relations       []shownRelationData `json:"relation-info,omitempty"`
}

type shownRelationData struct {
	ID              int                     `json:"relation-id"`
	Endpoint        string                  `json:"endpoint"`
	RelatedEndpoint string                  `json:"related-endpoint"`
	CrossModel      bool                    `json:"cross-model,omitempty"`
	ApplicationData map[string]string       `json:"application-data"`
	LocalUnit       *shownDatabag           `json:"local-unit,omitempty"`
	RelatedUnits    map[string]shownDatabag `json:"related-units,omitempty"`
}

type shownDatabag struct {
	InScope bool              `json:"in-scope"`
	Data    map[string]string `json:"data"`
}

func formatUnitInfo(self string, info *params.UnitInfo, filter relationFilter) shownUnitInfo {
	shown := shownUnitInfo{
		WorkloadVersion: info.WorkloadVersion, Machine: info.Machine,
		OpenedPorts:   append([]string{}, info.OpenedPorts...),
		PublicAddress: info.PublicAddress, Charm: info.Charm, Leader: info.Leader, Life: info.Life,
	}
	for _, r := range info.Relations {
		_, hasUnit := r.Units[filter.unit]
		if (filter.endpoint != "" && filter.endpoint != r.Endpoint) || (filter.unit != "" && !hasUnit) {
			continue
		}
		data := shownRelationData{
			ID: r.ID, Endpoint: r.Endpoint, RelatedEndpoint: r.RelatedEndpoint, CrossModel: r.CrossModel,
			ApplicationData: r.ApplicationData, RelatedUnits: map[string]shownDatabag{},
		}
		for name, unit := range r.Units {
			switch bag := shownDatabag(unit); {
			case filter.appOnly:
			case name == self:
				data.LocalUnit = &bag
			case filter.unit == "" || filter.unit == name:
				data.RelatedUnits[name] = bag
			}
		}
		shown.Relations = append(shown.Relations, data)
	}
	return shown
}

func showStatusLogCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "show-status-log NAME",
		Short: "Show the past statuses of a unit, application or machine",
		Long: `Show the past statuses of a unit, application or machine, oldest first.

A unit has the types workload and juju-unit (its agent). A machine has machine (its
instance) and juju-machine (its agent).`,
		Example: `  plenum show-status-log web/0
  plenum show-status-log web/0 --type workload -n 5`,
		Args: argCount(1, 1),
	}
	format, zone := formatFlag(cmd, "tabular", "json", "yaml"), statusUTCFlag(cmd)
	kind := cmd.Flags().String("type", "", "show only the statuses of this `type`")
	size := cmd.Flags().IntP("lines", "n", 20, "how many statuses to show; 0 shows all")
	days := cmd.Flags().Uint16("days", 0, "show the statuses of this `number` of days up to now")
	from := cmd.Flags().String("from-date", "", "show the statuses from this `date` on, given as YYYY-MM-DD")
	return modelCommand(cmd, func(ctx context.Context, m *session, args []string) error {
		tag := entityTag(args[0])
		if tag == nil {
			return fmt.Errorf("%q is not the name of a unit, an application or a machine", args[0])
		}
		if *size < 0 {
			return errors.New("-n cannot be negative")
		}
		byAge, err := ageFilter(cmd, *days, *from, zone())
		if err != nil {
			return usageError(err)
		}
		request := params.HistoryRequest{Tag: tag.String(), Kind: *kind}
		if byAge.Date.IsZero() {
			request.Filter.Size = *size
		}
		requests := params.HistoryRequests{Requests: []params.HistoryRequest{request}}
		histories, err := client.Call(ctx, m, params.StatusHistory, requests)
		var past []params.Status
		for _, h := range histories.Results {
			past, err = h.History.Statuses, cmp.Or(err, h.Err())
		}
		if err != nil {
			return err
		}
		// The filter is applied here, because a released controller would ignore it.
		return writeStatusLog(m.console, format, byAge.Apply(past, time.Now()), zone())
	})
}

// ageFilter returns the filter that --days or --from-date asks for, if one is given.
func ageFilter(cmd *cobra.Command, days uint16, from string, zone *time.Location) (f params.HistoryFilter, err error) {
	given := slices.DeleteFunc([]string{"lines", "days", "from-date"}, func(flag string) bool {
		return !cmd.Flags().Changed(flag)
	})
	switch {
	case len(given) > 1:
		return f, errors.New("give only one of -n, --days and --from-date")
	case slices.Contains(given, "days"):
		f.Date = time.Now().AddDate(0, 0, -int(days))
	case slices.Contains(given, "from-date"):
		if f.Date, err = time.ParseInLocation(time.DateOnly, from, zone); err != nil {
			return f, fmt.Errorf("invalid --from-date %q: expected YYYY-MM-DD", from)
		}
	}
	return f, nil
}

// entityTag returns the tag of a unit, application or machine, or nil for any other name.
func entityTag(name string) names.Tag {
	switch machine := strings.TrimPrefix(name, "machine-"); {
	case names.IsValidUnit(name):
		return names.NewUnitTag(name)
	case names.IsValidMachine(machine):
		return names.NewMachineTag(machine)
	case names.IsValidApplication(name):
		return names.NewApplicationTag(name)
	}
	return nil
}

func writeStatusLog(c console, format *format, past []params.Status, zone *time.Location) error {
	type entry struct {
		Status  string    `json:"status"`
		Message string    `json:"message,omitempty"`
		Since   time.Time `json:"since"`
		Type    string    `json:"type"`
	}
	entries, t := []entry{}, newTable("Time", "Type", "Status", "Message")
	for _, s := range past {
		entries = append(entries, entry{s.Status, s.Info, s.Since.In(zone), s.Kind})
		t.add(formatTime(s.Since, zone), s.Kind, s.Status, s.Info)
	}
	if format.structured() {
		return format.write(c.out, entries)
	}
	if len(past) == 0 {
		c.Infof("No status has been set.")
	}
	return writeTables(c.out, t)
}
