package cli

import (
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/plenum-agents/plenum/internal/wire/params"
)

// These types have the JSON of "juju status --format json", which differs from the API's.

type shownStatus struct {
	Model        shownModel                  `json:"model"`
	Machines     map[string]shownMachine     `json:"machines"`
	Applications map[string]shownApplication `json:"applications"`
	Saas         map[string]shownSaas        `json:"application-endpoints,omitempty"`
	Offers       map[string]shownOfferStatus `json:"offers,omitempty"`
	Storage      shownStorageList            `json:"storage,omitzero"`
	Controller   struct {
		Timestamp string `json:"timestamp"`
	} `json:"controller"`
}

type shownState struct {
	Current string `json:"current,omitempty"`
	Message string `json:"message,omitempty"`
	Since   string `json:"since,omitempty"`
	Version string `json:"version,omitempty"`
	Life    string `json:"life,omitempty"`
}

type shownModel struct {
	Name       string     `json:"name"`
	Type       string     `json:"type"`
	Controller string     `json:"controller"`
	Cloud      string     `json:"cloud"`
	Version    string     `json:"version"`
	Status     shownState `json:"model-status"`
}

type shownMachine struct {
	Agent      shownState  `json:"juju-status"`
	Hostname   string      `json:"hostname,omitempty"`
	DNSName    string      `json:"dns-name,omitempty"`
	Addresses  []string    `json:"ip-addresses,omitempty"`
	InstanceID string      `json:"instance-id,omitempty"`
	Instance   shownState  `json:"machine-status"`
	Base       params.Base `json:"base,omitzero"`

	Constraints  string                       `json:"constraints,omitempty"`
	Hardware     string                       `json:"hardware,omitempty"`
	Modification shownState                   `json:"modification-status,omitzero"`
	Profiles     map[string]params.LXDProfile `json:"lxd-profiles,omitempty"`
}

type shownApplication struct {
	Charm            string                            `json:"charm"`
	Base             params.Base                       `json:"base,omitzero"`
	CharmOrigin      string                            `json:"charm-origin"`
	CharmName        string                            `json:"charm-name"`
	CharmRevision    int                               `json:"charm-rev"`
	CharmVersion     string                            `json:"charm-version,omitempty"`
	CharmChannel     string                            `json:"charm-channel,omitempty"`
	CanUpgradeTo     string                            `json:"can-upgrade-to,omitempty"`
	Exposed          bool                              `json:"exposed"`
	ExposedEndpoints map[string]params.ExposedEndpoint `json:"exposed-endpoints,omitempty"`
	Life             string                            `json:"life,omitempty"`
	Status           shownState                        `json:"application-status"`
	Relations        map[string][]shownRelation        `json:"relations,omitempty"`
	SubordinateTo    []string                          `json:"subordinate-to,omitempty"`
	Units            map[string]shownUnit              `json:"units,omitempty"`
	Version          string                            `json:"version,omitempty"`
}

type shownRelation struct {
	Application string `json:"related-application"`
	Interface   string `json:"interface"`
	Scope       string `json:"scope"`
}

type shownUnit struct {
	Workload      shownState           `json:"workload-status"`
	Agent         shownState           `json:"juju-status"`
	Leader        bool                 `json:"leader,omitempty"`
	UpgradingFrom string               `json:"upgrading-from,omitempty"`
	Machine       string               `json:"machine,omitempty"`
	OpenPorts     []string             `json:"open-ports,omitempty"`
	PublicAddress string               `json:"public-address,omitempty"`
	Subordinates  map[string]shownUnit `json:"subordinates,omitempty"`
}

func formatStatus(full params.FullStatus, controller string, zone *time.Location) shownStatus {
	shown := shownStatus{
		Model: shownModel{
			Name: full.Model.Name, Type: full.Model.Type, Controller: controller, Cloud: cloudName(full.Model),
			Version: full.Model.Version, Status: formatState(full.Model.Status, zone),
		},
		Machines:     map[string]shownMachine{},
		Applications: map[string]shownApplication{},
		Saas:         formatSaas(full.Saas, zone),
		Offers:       formatOffers(full.Offers),
	}
	shown.Controller.Timestamp = timestamp(full, zone)
	for id, m := range full.Machines {
		shown.Machines[id] = shownMachine{
			Agent: formatState(m.AgentStatus, zone), Instance: formatState(m.InstanceStatus, zone),
			Hostname: m.Hostname, DNSName: m.DNSName, Addresses: m.Addresses, InstanceID: m.InstanceID, Base: m.Base,
			Constraints: m.Constraints, Hardware: m.Hardware,
			Modification: formatState(m.Modification, zone), Profiles: m.Profiles,
		}
	}
	relations := formatRelations(full.Relations)
	for name, app := range full.Applications {
		charm, origin := app.Charm, "local"
		if params.IsHubURL(app.Charm) {
			charm, origin = charmName(app), "charmhub"
		}
		shown.Applications[name] = shownApplication{
			Charm: charm, CharmOrigin: origin, CharmName: charmName(app),
			CharmChannel: app.CharmChannel, CanUpgradeTo: app.CanUpgradeTo,
			CharmRevision: app.CharmRevision, CharmVersion: app.CharmVersion,
			Base: app.Base, Exposed: app.Exposed, ExposedEndpoints: app.ExposedEndpoints,
			Life: app.Life, Status: formatState(app.Status, zone), Version: app.WorkloadVersion,
			Relations: relations[name], SubordinateTo: app.SubordinateTo, Units: formatUnits(app.Units, zone),
		}
	}
	return shown
}

func formatState(s params.Status, zone *time.Location) shownState {
	return shownState{
		Current: s.Status, Message: s.Info, Since: formatTime(s.Since, zone), Version: s.Version, Life: s.Life,
	}
}

func formatUnits(units map[string]params.UnitStatus, zone *time.Location) map[string]shownUnit {
	shown := map[string]shownUnit{}
	for name, u := range units {
		shown[name] = shownUnit{
			Workload: formatState(u.WorkloadStatus, zone), Agent: formatState(u.AgentStatus, zone),
			Leader: u.Leader, UpgradingFrom: u.Charm, Machine: u.Machine,
			OpenPorts: u.OpenedPorts, PublicAddress: u.PublicAddress,
			Subordinates: formatUnits(u.Subordinates, zone),
		}
	}
	return shown
}

// formatRelations returns the relations by application, and then by endpoint.
func formatRelations(relations []params.RelationStatus) map[string]map[string][]shownRelation {
	shown := map[string]map[string][]shownRelation{}
	for _, r := range relations {
		for i, own := range r.Endpoints {
			other := r.Endpoints[len(r.Endpoints)-1-i] // itself, for peers
			if shown[own.Application] == nil {
				shown[own.Application] = map[string][]shownRelation{}
			}
			byEndpoint := shown[own.Application]
			byEndpoint[own.Name] = append(byEndpoint[own.Name], shownRelation{other.Application, r.Interface, r.Scope})
		}
	}
	return shown
}

func cloudName(m params.ModelStatus) string { return strings.TrimPrefix(m.CloudTag, "cloud-") }

func charmName(app params.ApplicationStatus) string {
	return strings.TrimSuffix(path.Base(strings.TrimPrefix(app.Charm, "local:")), fmt.Sprint("-", app.CharmRevision))
}

func timestamp(full params.FullStatus, zone *time.Location) string {
	return full.Timestamp.In(zone).Format("15:04:05Z07:00")
}
