package facade

import (
	"slices"
	"time"

	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// A rule reports whether Plenum already does what an undecoded argument asks for. It is given the argument's value,
// which is not null, and the object that holds the argument.
type rule func(value any, holder map[string]any) bool

// rules are a method's rules, by the path of the argument. A path that ends in * covers every undecoded key there.
type rules map[string]rule

// undecoded lists the arguments of Juju's API that no method decodes, but that a client may still set. Add an argument
// only if its allowed values cannot change the outcome, and say why. Otherwise decode it and obey it.
var undecoded = map[rpc.Name]rules{
	rpc.Name(params.Ping): {"*": anyValue}, // it has no outcome

	rpc.Name(params.Deploy): {
		"applications.channel": channelInOrigin, "applications.charm-origin.*": anyValue, // older clients' fields
		"applications.endpoint-bindings": defaultSpace,
	},
	rpc.Name(params.SetCharm): {
		"channel": channelInOrigin, "charm-origin.*": anyValue,
		"endpoint-bindings": defaultSpace, "generation": mainBranch,
	},
	rpc.Name(params.AddPendingResources):  {"charm-origin.*": anyValue},
	rpc.Name(params.DeployFromRepository): {"Args.endpoint-bindings": defaultSpace},

	rpc.Name(params.GetApplication): {"branch": mainBranch},
	rpc.Name(params.GetCharmOrigin): {"branch": mainBranch},
	rpc.Name(params.GetCharmConfig): {"args.branch": mainBranch},
	rpc.Name(params.SetConfigs):     {"Args.generation": mainBranch},
	rpc.Name(params.UnsetConfigs):   {"Args.branch": mainBranch},
	rpc.Name(params.Scale):          {"applications.force": anyValue}, // it only lifts a check

	// Storage is a directory of its unit. Like Juju's rootfs storage, it cannot be detached, and goes with the unit.
	rpc.Name(params.DestroyUnit): {"units.destroy-storage": anyValue, "units.max-wait": noWaitIfForced},
	rpc.Name(params.DestroyApplication): {
		"applications.destroy-storage": anyValue, "applications.max-wait": noWaitIfForced,
	},
	rpc.Name(params.DestroySaas):     {"applications.max-wait": noWaitIfForced},
	rpc.Name(params.DestroyRelation): {"max-wait": noWaitIfForced},
	rpc.Name(params.DestroyMachines): {"max-wait": noWaitIfForced},

	// These refuse every request.
	rpc.Name(params.AttachStorage): {"ids": anyValue},
	rpc.Name(params.DetachStorage): {"ids": anyValue, "force": anyValue, "max-wait": anyValue},

	// Not even false can override the charm's actions.yaml.
	rpc.Name(params.EnqueueOperation): {"actions.parallel": noValue},

	// An agent proves who it is with a password, and needs no nonce.
	rpc.Name(params.AddMachines): {
		"params.nonce": anyValue, "params.jobs": onlyHostsUnits,
		"params.addresses.*": anyValue, "params.hardware-characteristics.*": anyValue, // they only describe the host
		"params.disks.*": anyValue, // the method refuses every disk
	},
	rpc.Name(params.ProvisioningScript): {
		"nonce": anyValue, "data-dir": oneOf("/var/lib/juju"), // the client's default, which means no preference
		"disable-package-commands": anyValue, // the script installs no packages
	},

	// The only user is admin, who sees every model. The only cloud has no credentials or regions to choose from.
	rpc.Name(params.CreateModel):       {"credential": anyValue, "region": anyValue},
	rpc.Name(params.ListModels):        {"all": anyValue, "user-tag": adminTag},
	rpc.Name(params.AddOffers):         {"Offers.owner-tag": adminTag},
	rpc.Name(params.ListOffers):        {"Filters.owner-name": oneOf("admin")},
	rpc.Name(params.FindOffers):        {"Filters.owner-name": oneOf("admin")},
	rpc.Name(params.GetOffers):         {"bakery-version": anyValue},
	rpc.Name(params.GetConsumeDetails): {"user-tag": adminTag, "offer-urls.bakery-version": anyValue},

	// These only describe the offer, or the content.
	rpc.Name(params.Consume): {
		"args.application-description": anyValue, "args.endpoints.limit": anyValue,
		"args.external-controller.controller-alias": anyValue, "args.users.display-name": anyValue,
	},
	rpc.Name(params.CreateSecrets): {"args.content.checksum": anyValue},
	rpc.Name(params.UpdateSecrets): {"args.content.checksum": anyValue},
}

var (
	adminTag   = oneOf("user-admin")
	mainBranch = oneOf("master") // Juju's name for no branch
)

func anyValue(any, map[string]any) bool { return true }

func noValue(any, map[string]any) bool { return false }

// oneOf allows the given strings, and the empty string.
func oneOf(allowed ...string) rule {
	return func(value any, _ map[string]any) bool {
		text, isText := value.(string)
		return isText && (text == "" || slices.Contains(allowed, text))
	}
}

// defaultSpace allows bindings to the space that Juju has before any is added.
func defaultSpace(value any, _ map[string]any) bool {
	bindings, isObject := value.(map[string]any)
	for _, space := range bindings {
		if !oneOf("alpha")(space, nil) {
			return false
		}
	}
	return isObject
}

// channelInOrigin allows a channel beside a charm that was uploaded, and so has none, or beside an origin that has one.
func channelInOrigin(value any, holder map[string]any) bool {
	url, _ := holder["charm-url"].(string)
	origin, _ := holder["charm-origin"].(map[string]any)
	return isEmpty(value) || !params.IsHubURL(url) || !isEmpty(origin["risk"])
}

func onlyHostsUnits(value any, _ map[string]any) bool {
	jobs, isList := value.([]any)
	return isList && !slices.ContainsFunc(jobs, func(job any) bool { return job != "JobHostUnits" })
}

// noWaitIfForced refuses a time for hooks to finish, because a forced removal runs none. Without force the argument
// means nothing. python-libjuju sends its seconds as nanoseconds, so anything under a second counts as no wait.
func noWaitIfForced(value any, holder map[string]any) bool {
	wait, isNumber := value.(float64)
	return isNumber && (wait < float64(time.Second) || holder["force"] != true)
}
