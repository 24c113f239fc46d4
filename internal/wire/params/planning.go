package params

import "github.com/plenum-agents/plenum/internal/wire/rpc"

// Juju's Go client calls these to learn what a model has, before it plans a bundle.
var (
	ListSpaces     = rpc.Method[rpc.None, Results[Space]]{Facade: "Spaces", Version: 6, Method: "ListSpaces"}
	GetSequences   = rpc.Method[rpc.None, Sequences]{Facade: "ModelConfig", Version: 3, Method: "Sequences"}
	GetCharmConfig = application[CharmConfigArgs, CharmConfigs]("CharmConfig")
)

// Space is a group of subnets.
type Space struct {
	ID      string     `json:"id"`
	Name    string     `json:"name"`
	Subnets []struct{} `json:"subnets"` // always empty
}

// Sequences has the number of the next machine under "machine", and that of an application's next unit under the
// application's tag.
type Sequences struct {
	Sequences map[string]int `json:"sequences"`
}

// CharmConfigArgs name applications.
type CharmConfigArgs struct {
	Args []ApplicationName `json:"args"`
}

// CharmConfigs has an item for each application.
type CharmConfigs struct {
	Results []CharmConfig `json:"Results"`
}

// CharmConfig is the options that an application's charm declares.
type CharmConfig struct {
	Config map[string]Option `json:"config"`
	Outcome
}
