// Package controller is the graph of a controller: its stores, its API server, and
// a nested engine for each model.
package controller

import (
	"cmp"
	"context"
	"net"

	"github.com/juju/worker/v3/dependency"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/agent/extension"
	"github.com/plenum-agents/plenum/agent/provider"
	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/flags/gate"
	"github.com/plenum-agents/plenum/internal/controller"
	"github.com/plenum-agents/plenum/internal/controller/apiserver"
	"github.com/plenum-agents/plenum/internal/controller/blob"
	"github.com/plenum-agents/plenum/internal/controller/cluster"
	"github.com/plenum-agents/plenum/internal/controller/hubcharms"
	"github.com/plenum-agents/plenum/internal/controller/logs"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/extend"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/manifolds/internal/common"
	"github.com/plenum-agents/plenum/manifolds/model"
	"github.com/plenum-agents/plenum/workers/logsender"
	"github.com/plenum-agents/plenum/workers/upgradesteps"
)

// The keys of the manifolds that offer a value, for wiring manifolds of your own.
var (
	Agent     = common.Agent
	APIServer = engine.Key[net.Addr]("api-server")
)

// These keys are private, because workers outside the controller must use the API.
var (
	store     = engine.Key[*state.Controller]("store")
	blobStore = engine.Key[*blob.Store]("blob-store")
	logStore  = engine.Key[*logs.Store]("log-store")
	node      = engine.Key[*cluster.Node]("node")
	quorum    = engine.Key[struct{}]("quorum")

	certificates = engine.Key[*controller.Certificates]("certificates")
)

// ManifoldsConfig holds the values that outlive the controller's workers.
type ManifoldsConfig struct {
	// Env has the controller's logging, and the Registerer for its metrics.
	agent.Env

	// Agent is the data directory that `plenumd bootstrap` made.
	Agent *agent.Agent

	Providers provider.Registry

	// Extensions add their records, methods and checks.
	Extensions extension.Set

	// Binaries is the directory of the programs that new machines run.
	Binaries string

	// These fields are the same as in a unit's ManifoldsConfig. The models' graphs share the two gates.
	PreviousVersion  string
	UpgradeSteps     []upgradesteps.Step
	PreUpgradeCheck  func(context.Context, *agent.Agent) error
	UpgradeStepsLock *gate.Lock
	UpgradeCheckLock *gate.Lock

	// ModelManifolds makes the graph of each model. The default is [model.Manifolds].
	ModelManifolds func(model.ManifoldsConfig) dependency.Manifolds
}

// Manifolds returns the graph.
func Manifolds(cfg ManifoldsConfig) dependency.Manifolds {
	cfg.Env = common.WithDefaults(cfg.Env)
	if cfg.ModelManifolds == nil {
		cfg.ModelManifolds = model.Manifolds
	}
	if cfg.Agent != nil {
		cfg.PreviousVersion = cmp.Or(cfg.PreviousVersion, cfg.Agent.Config().UpgradedTo)
	}
	cfg.UpgradeStepsLock = cmp.Or(cfg.UpgradeStepsLock, common.StepsLock(cfg.PreviousVersion))
	cfg.UpgradeCheckLock = cmp.Or(cfg.UpgradeCheckLock, gate.NewLock())
	return dependency.Manifolds{
		"agent":      engine.Value(Agent, cfg.Agent),
		"store":      runStore(cfg),
		"blob-store": engine.Provide(blobStore, dataDir, controller.RunBlobs),
		"log-store":  engine.Provide(logStore, dataDir, controller.RunLogs),
		"node":       runNode(cfg),
		"quorum":     engine.Provide(quorum, node.Need, cluster.RunQuorum),
		"janitor":    engine.Run(nodeWithQuorum, cluster.RunJanitor),
		"api-server": serveAPI(cfg),
		"model-host": hostModels(cfg),

		// These carry on what a client has begun.
		"membership":                IfFullyUpgraded(engine.Run(nodeWithQuorum, cluster.RunMembership)),
		"teardown-escalator":        IfFullyUpgraded(engine.Run(nodeWithQuorum, cluster.RunEscalator)),
		"controller-model-upgrader": IfFullyUpgraded(engine.Run(storeWithQuorum, controller.RunModelUpgrader)),

		"charm-updates": IfFullyUpgraded(checkChannels(cfg)),

		"certificates":         keepCertificates(cfg),
		"certificate-requests": IfFullyUpgraded(renewOnRequest()),

		// Until the steps gate opens, the API serves only the calls that show or repair an upgrade.
		"upgrade-steps-gate":   common.Gate(UpgradeStepsGate, cfg.UpgradeStepsLock, cfg.Registerer),
		"upgrade-steps-flag":   gate.Flag(UpgradeStepsFlag, UpgradeStepsGate),
		"upgrade-check-gate":   common.Gate(UpgradeCheckGate, cfg.UpgradeCheckLock, cfg.Registerer),
		"upgrade-check-flag":   gate.Flag(UpgradeCheckFlag, UpgradeCheckGate),
		"upgrader":             checkVersion(cfg),
		"upgrade-steps-runner": runUpgradeSteps(cfg),
	}
}

func dataDir(in *engine.In) controller.Dir {
	if a := Agent.Need(in); a != nil {
		return controller.Dir(a.Dir())
	}
	return ""
}

func runStore(cfg ManifoldsConfig) dependency.Manifold {
	return engine.Provide(store, func(in *engine.In) controller.StateConfig {
		c := controller.StateConfig{
			Dir: dataDir(in), Providers: cfg.Providers, Logger: common.Logger(cfg.Logging, "store"),
			Registerer: cfg.Registerer, Extensions: extend.SetOf(cfg.Extensions),
		}
		if a := Agent.Need(in); a != nil {
			c.QuotaMiB, c.CACert = a.Config().Value("store-quota-mib"), a.Config().CACert
		}
		return c
	}, controller.RunState)
}

func keepCertificates(cfg ManifoldsConfig) dependency.Manifold {
	return engine.Provide(certificates, func(in *engine.In) controller.CertificatesConfig {
		c := controller.CertificatesConfig{
			Dir: dataDir(in), Logger: common.Logger(cfg.Logging, "certificates"), Registerer: cfg.Registerer,
		}
		if a := Agent.Need(in); a != nil {
			c.CACert = a.Config().CACert
		}
		return c
	}, controller.RunCertificates)
}

func renewOnRequest() dependency.Manifold {
	return engine.Run(func(in *engine.In) controller.RenewalsConfig {
		return controller.RenewalsConfig{State: storeWithQuorum(in), Certificates: certificates.Need(in)}
	}, controller.RunRenewals)
}

func checkChannels(cfg ManifoldsConfig) dependency.Manifold {
	return engine.Run(func(in *engine.In) hubcharms.UpdatesConfig {
		return hubcharms.UpdatesConfig{
			State: storeWithQuorum(in), CacheDir: hubcharms.CacheDir(string(dataDir(in))),
			Logger: common.Logger(cfg.Logging, "charm-updates"),
		}
	}, hubcharms.RunUpdates)
}

func runNode(cfg ManifoldsConfig) dependency.Manifold {
	return engine.Provide(node, func(in *engine.In) cluster.Config {
		return cluster.Config{
			Agent: Agent.Need(in), Dir: dataDir(in), State: store.Need(in), Blobs: blobStore.Need(in),
			Logs:   logStore.Need(in),
			Logger: common.Logger(cfg.Logging, "node"),
		}
	}, cluster.Run)
}

// nodeWithQuorum wires a worker that must run only while the node is in contact with a majority.
func nodeWithQuorum(in *engine.In) *cluster.Node {
	quorum.Need(in)
	return node.Need(in)
}

func storeWithQuorum(in *engine.In) *state.Controller {
	quorum.Need(in)
	return store.Need(in)
}

func serveAPI(cfg ManifoldsConfig) dependency.Manifold {
	return engine.Provide(APIServer, func(in *engine.In) apiserver.Config {
		return apiserver.Config{
			Agent: Agent.Need(in), CertFile: dataDir(in).CertFile(), Binaries: cfg.Binaries,
			State: store.Need(in), Node: node.Need(in), Logs: logStore.Need(in), Upgraded: UpgradeStepsGate.Need(in),
			Logger: common.Logger(cfg.Logging, "api-server"), Registerer: cfg.Registerer,
		}
	}, apiserver.Run)
}

func hostModels(cfg ManifoldsConfig) dependency.Manifold {
	return engine.Run(func(in *engine.In) controller.ModelsConfig {
		in.After(APIServer.Name()) // so that the first login of a model's workers succeeds
		quorum.Need(in)
		return controller.ModelsConfig{
			State: store.Need(in), Logger: common.Logger(cfg.Logging, "model-host"), RunModel: cfg.runModel,
		}
	}, controller.RunModels)
}

// runModel runs a model's graph on an engine that is named model-NAME.
func (c ManifoldsConfig) runModel(ctx context.Context, m params.ModelSummary, lease string) error {
	graph := func(env agent.Env, logs *logsender.Buffer) dependency.Manifolds {
		return c.ModelManifolds(model.ManifoldsConfig{
			Env: env, Agent: c.Agent, ModelUUID: m.UUID, Lease: lease, LogSource: logs, Providers: c.Providers,
			Binaries:         c.Binaries,
			UpgradeStepsLock: c.UpgradeStepsLock, UpgradeCheckLock: c.UpgradeCheckLock,
		})
	}
	return common.Host(ctx, c.Env, "model-"+m.Name, c.Agent.Config().LoggingConfig, graph)
}
