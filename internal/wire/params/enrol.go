package params

// ProvisioningScript returns the script that installs the agent of an enrolled machine.
// Each call gives the machine a new password, so only the latest script works.
var ProvisioningScript = machineManager[ProvisioningScriptArgs, Script]("ProvisioningScript")

// ProvisioningScriptArgs names a machine whose agent has never started.
type ProvisioningScriptArgs struct {
	Machine string `json:"machine-id"`
}

// Script is a shell script, for sh or bash to run as root.
type Script struct {
	Script string `json:"script"`
}
