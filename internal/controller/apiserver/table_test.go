package apiserver_test

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/controller/apiserver"
	"github.com/plenum-agents/plenum/internal/controller/controllertest"
	"github.com/plenum-agents/plenum/internal/controller/facade"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// access says who may use each method and route. Everyone else is refused, as are anonymous callers and the agents of
// another model. Add each new method or route to a row, or give it a new row.
var access = []struct{ who, facade, what string }{
	{"user model machine unit consumer", "Pinger", "Ping"},

	{"user", "Plenum", "CallExtension"},
	{"model machine unit", "Agent", "CallExtension SendLogs SetHandled WatchAddresses WatchMigration WatchModel"},
	{"machine unit", "Agent", "ReportMigration ReportUpgrade SetPassword SetStatus SetVersion WatchUpgrade"},
	{
		"machine", "Machine",
		"EndCommand EnsureDead FailUnit PrepareUnit Read RemoveUnit StartCommand UnpreparedUnits Watch WatchCommands",
	},
	{"unit", "Unit", `ApplicationStatus AwaitStarted AwaitVacancy CharmState ClaimLeadership Commit
		EditLeaderSettings EnsureDead GoalState LeaderSettings LogAction MachinePorts Progress Read ReadSecret
		RelationData Secrets SendMetrics SetApplicationStatus SetStoragePlaces SetWorkloadStatus SetWorkloadVersion
		StartAction Watch WatchMeter WorkloadStatus`},
	{"consumer", "Offer", "Receive WatchAddresses WatchSide"},

	{"model", "Links", "End Fail Move Receive Watch WatchSide"},
	{"model", "MigrationSource", "Abort Export ForgetTarget Plan SetPhase Warn WatchReports"},
	{"model", "Provisioner", `FailMachine ForgetInstance Ingress Machines PrepareMachine Provider RemoveMachine
		SetIngressResult SetInstance SetProfileResult WatchIngress WatchMachines WatchProfiles WatchProvider`},
	{"model", "Undertaker", "Dismantle FailTeardown RemoveModel Teardown WatchTeardown"},

	{"user", "Action", "Actions ApplicationsCharmsActions EnqueueOperation FindActionTagsByPrefix Run"},
	{"user", "Action", "Cancel ListOperations Operations RunOnAllMachines WatchActionsProgress"},
	{"user", "StringsWatcher", "Next Stop"},
	{"user", "Plenum", "Features"},
	{"user", "Application", "CharmConfig"},
	{"user", "ApplicationOffers", "ApplicationOffers FindApplicationOffers"},
	{"user", "ModelConfig", "Sequences"},
	{"user", "Spaces", "ListSpaces"},
	{"user", "AllWatcher", "Next Stop"},
	{"user", "Annotations", "Get Set"},
	{"user", "Application", `AddRelation AddUnits Consume Deploy DestroyApplication DestroyConsumedApplications
		DestroyRelation DestroyUnit Expose Get GetCharmURLOrigin GetConstraints ResolveUnitErrors ScaleApplications
		SetCharm SetConfigs SetConstraints Unexpose UnitsInfo UnsetApplicationsConfig`},
	{"user", "ApplicationOffers", "DestroyOffers GetConsumeDetails ListApplicationOffers Offer"},
	{"user", "Bundle", "ExportBundle GetChangesMapArgs"},
	{"user", "Charms", "AddCharm CharmInfo CheckCharmPlacement GetDownloadInfos ListCharmResources ResolveCharms"},
	{"user", "Application", "DeployFromRepository"},
	{"user", "Plenum", "Downloads FindOnHub"},
	{"user", "Client", "FullStatus StatusHistory WatchAll"},
	{"user", "Cloud", "Cloud Clouds"},
	{"user", "Controller", "AllModels ControllerAPIInfoForModels DestroyController"},
	{"user", "Controller", "ControllerVersion GetControllerAccess IdentityProviderURL ModelStatus MongoVersion"},
	{"user", "Application", "ApplicationsInfo"},
	{"user", "ModelManager", "ModelStatus"},
	{"user", "Plenum", "WaitForStatus"},
	{"user", "MachineManager", "AddMachines DestroyMachineWithParams ProvisioningScript RetryProvisioning"},
	{"user", "MetricsDebug", "GetMetrics SetMeterStatus"},
	{"user", "MigrationTarget", "Activate AwaitAgents Begin Check Discard Import"},
	{"user", "ModelConfig", "GetModelConstraints ModelGet ModelSet ModelUnset SetModelConstraints"},
	{"user", "ModelManager", "CreateModel DestroyModels ListModelSummaries ModelInfo"},
	{"user", "Plenum", `AdmitNode AwaitAction ControllerUpgrade DescribeModel InviteNode ListNodes Migrate
		ModelUpgrade PromoteNode RemoveNode Traits UpgradeController UpgradeModel Wait WatchMigration WatchRemoval`},
	{"user", "Plenum", "ForgetNodeHost GetCluster RecordNodeHosts ResizeCluster"},
	{"user", "Plenum", "CompleteArrival DiscardArrival ListArrivals"},
	{"user", "Plenum", "AwaitRenewal RenewCertificates"},
	{"user", "Resources", "AddPendingResources ListResources"},
	{"user", "Secrets", "CreateSecrets GrantSecret ListSecrets RemoveSecrets RevokeSecret UpdateSecrets"},
	{"user", "SSHClient", "AllAddresses PrivateAddress Proxy PublicAddress PublicKeys"},
	{"user", "KeyManager", "AddKeys DeleteKeys ListKeys"},
	{"user", "Plenum", "AuthorizeKeys"},
	{"machine", "Machine", "Keys ReportKeys WatchKeys"},
	{"user", "Storage", `AddToUnit Attach DetachStorage ListFilesystems ListStorageDetails ListVolumes Remove
		StorageDetails`},
	{"user", "UserManager", "SetPassword"},

	{"anyone", "GET", "/api /model/{model}/api"}, // to log in
	{"user model machine unit", "GET", `/model/{model}/blobs/{sha256} /model/{model}/binaries/{version}/{arch}
		/model/{model}/binaries/{version}/{arch}/{program}`},
	{"model", "GET", "/model/{model}/migration/log"},
	{"user", "GET", "/backup /model/{model}/log"},
	{"user", "PUT", "/{model}/charms/{object}"},
	{"user", "POST", "/binaries /model/{model}/charms"},
	{
		"user", "PUT",
		"/migration/blobs/{sha256} /migration/logs/{uuid} /model/{model}/applications/{application}/resources/{name}",
	},
}

// allowedBy returns access by the names of methods, as in "Pinger Ping", and of routes, as in "GET /api".
func allowedBy() map[string][]string {
	allowed := map[string][]string{}
	for _, row := range access {
		for what := range strings.FieldsSeq(row.what) {
			allowed[row.facade+" "+what] = strings.Fields(row.who)
		}
	}
	return allowed
}

// consumerOf offers "app", and returns how a consumer of it logs in.
func consumerOf(t *testing.T, c *controllertest.Controller) api.Info {
	var credential params.Macaroon
	c.Change(func(txn *state.Txn) (err error) {
		must(t, txn.AddOffer("app", "app", []string{"juju-info"}))
		_, credential, err = txn.AddConsumer("app")
		return err
	})
	return api.Link{Name: credential.Name, Password: credential.Password}.Info()
}

func loginOf(info api.Info) rpc.LoginParams {
	return rpc.LoginParams{Tag: info.Tag.String(), Password: info.Password, Nonce: info.Lease}
}

func TestAccessTable(t *testing.T) {
	t.Parallel()
	c := controllertest.New(t)
	other := c.In("controller")
	c.Deploy("app", 1)
	other.Deploy("app", 1)
	callers := map[string]rpc.LoginParams{
		"nobody":                  {},
		"another model's machine": loginOf(other.Info("0")),
		"another model's unit":    loginOf(other.Info("app/0")),
		"consumer":                loginOf(consumerOf(t, c)),
		"unit":                    loginOf(c.Info("app/0")),
		"machine":                 loginOf(c.Info("0")),
		"model":                   loginOf(c.Info(state.ModelAgent)),
		"user":                    {Tag: "user-admin", Password: c.AdminPassword},
	}
	allowed, seen := allowedBy(), map[string]bool{}
	check := func(name, who string, got bool) {
		want, listed := allowed[name]
		if !listed && !seen[name] {
			t.Errorf("%s is not in the table: say who may use it", name)
		} else if listed && got != (slices.Contains(want, who) || want[0] == "anyone") {
			t.Errorf("%s, as %s: allowed is %v", name, who, got)
		}
		seen[name] = true
	}

	for who, credentials := range callers {
		sockets, id := []socket{modelSocket(t, c), openSocket(t, c, "/api")}, 0
		ask := func(s socket, name rpc.Name, params any) reply {
			id++
			text, err := json.Marshal(params)
			must(t, err)
			return s.ask(fmt.Sprintf(`{"request-id": %d, "type": %q, "version": %d, "request": %q, "params": %s}`,
				id, name.Facade, name.Version, name.Method, text))
		}
		for _, s := range sockets {
			ask(s, rpc.Name(rpc.Login), credentials)
		}
		for _, name := range facade.Methods() {
			check(name.Facade+" "+name.Method, who, slices.ContainsFunc(sockets, func(s socket) bool {
				r := ask(s, name, 7) // which no method can decode, so one that is allowed fails without running
				if r.Code != rpc.BadRequest && r.Code != rpc.Unauthorized {
					t.Errorf("%v, as %s: got %+v", name, who, r)
				}
				return r.Code != rpc.Unauthorized
			}))
		}
		for _, route := range apiserver.Routes() {
			method, path, _ := strings.Cut(strings.Replace(route, "{model}", c.Model.UUID, 1), " ")
			check(route, who, request(t, c, credentials, method, path) != http.StatusUnauthorized)
		}
		// These are for the controller's other nodes, which show a certificate.
		for _, route := range []string{"GET /blobs/x", "PUT /blobs/x", "POST /stock", "POST /logs"} {
			method, path, _ := strings.Cut(route, " ")
			if request(t, c, credentials, method, path) != http.StatusNotFound {
				t.Errorf("%s is served to %s", route, who)
			}
		}
	}
	for name := range allowed {
		if !seen[name] {
			t.Errorf("%s is in the table, and is not served", name)
		}
	}

	other.Deploy("foreign", 0)
	for charm, want := range map[string]int{"app": http.StatusOK, "foreign": http.StatusNotFound} {
		path := fmt.Sprintf("/model/%s/blobs/%x", c.Model.UUID, sha256.Sum256(c.Pack(charm)))
		if got := request(t, c, callers["unit"], http.MethodGet, path); got != want {
			t.Errorf("a unit's download of the charm %s: got %d, want %d", charm, got, want)
		}
	}
}

// request returns the status of a request that has no body.
func request(t *testing.T, c *controllertest.Controller, as rpc.LoginParams, method, path string) int {
	req, err := http.NewRequestWithContext(t.Context(), method, "https://"+c.Address+path, nil)
	must(t, err)
	req.Header.Set(rpc.NonceHeader, as.Nonce)
	if as.Tag != "" {
		req.SetBasicAuth(as.Tag, as.Password)
	}
	resp, err := httpClient(c).Do(req)
	must(t, err)
	resp.Body.Close()
	return resp.StatusCode
}

// A caller that may use a method must still not reach another agent's unit or machine through it. Each agent calls
// every method, with parameters that name the victim in every way that a method might read.
func TestNoMethodReachesAnothersUnit(t *testing.T) {
	t.Parallel()
	c, ctx := controllertest.New(t), t.Context()
	const private = "only-the-victim-knows"
	c.Deploy("victim", 1, controllertest.Files{"metadata.yaml": "name: victim\npeers: {ring: ring}"})
	c.Deploy("app", 1)
	other := c.In("controller")
	other.Deploy("app", 1)
	var action string
	c.Change(func(t *state.Txn) (err error) {
		action, err = t.EnqueueCommand("victim/0", private, 0)
		return err
	})
	bag := api.RelationEdit{Bag: api.Bag{Owner: "victim/0"}, Edit: api.Edit{"k": private}}
	victim := c.Dial("victim/0").Unit()
	must(t, victim.Commit(ctx, api.Commit{Progress: api.Progress{Sequence: 1}, Enter: []int{0}}))
	must(t, victim.Commit(ctx, api.Commit{
		Progress: api.Progress{Sequence: 2},
		Changes:  api.Changes{Relations: []api.RelationEdit{bag}, CharmState: &api.Settings{"k": private}},
	}))
	consumer := consumerOf(t, c)
	consumer.Addresses, consumer.CACert, consumer.ModelUUID = []string{c.Address}, c.CACert, c.Model.UUID

	victimsRecords := func() (lines []string) {
		var all bytes.Buffer
		must(t, c.State.Store().Dump().Write(&all))
		for line := range strings.Lines(all.String()) {
			key, _, _ := strings.Cut(line, `","value"`)
			ofVictim := strings.Contains(key, "victim") || strings.HasSuffix(key, "/agent/0")
			if strings.Contains(key, c.Model.UUID) && (ofVictim || strings.Contains(line, private)) {
				lines = append(lines, line)
			}
		}
		return lines
	}
	before := victimsRecords()
	var aimed []any
	for _, name := range []string{"victim/0", "victim", "0", action} {
		fields := map[string]any{"password": rand.Text(), "message": "taken", "code": "blocked", "model": c.Model.UUID}
		for _, key := range []string{"name", "unit", "owner", "machine", "application", "id"} {
			fields[key] = name
		}
		aimed = append(aimed, name, fields)
	}

	// EnsureDead comes last, because a dead agent is refused everything.
	methods := facade.Methods()
	slices.SortFunc(methods, func(a, b rpc.Name) int {
		return cmp.Or(strings.Count(a.Method, "EnsureDead")-strings.Count(b.Method, "EnsureDead"),
			strings.Compare(a.String(), b.String()))
	})
	for _, info := range []api.Info{c.Info("1"), c.Info("app/0"), consumer, other.Info("0"), other.Info("app/0")} {
		login := loginOf(info)
		conn, err := rpc.Dial(ctx, rpc.Target{
			Addresses: info.Addresses, CACert: info.CACert, ModelUUID: info.ModelUUID, Tag: login.Tag,
			Password: login.Password,
		})
		must(t, err)
		defer conn.Close()
		for _, name := range methods {
			if strings.HasPrefix(name.Method, "Await") {
				continue // these take nothing that could name another, and may never return
			}
			for _, value := range aimed {
				var answer json.RawMessage
				err := conn.Call(ctx, name, rpc.Box[any]{Value: value}, &answer)
				if errors.Is(err, rpc.ErrConnectionLost) || strings.Contains(fmt.Sprint(string(answer), err), private) {
					t.Fatalf("%v of %v, as %s: got %s, %v", name, value, info.Tag, answer, err)
				}
			}
		}
		if after := victimsRecords(); !slices.Equal(before, after) || len(before) < 5 {
			t.Fatalf("%s has changed\n%s\nto\n%s", info.Tag, before, after)
		}
	}
}
