// Command jujuctl is the plenum command with the inventory's commands added.
package main

import (
	"example.com/jujud/inventory"

	"github.com/plenum-agents/plenum/agent/extension"
	"github.com/plenum-agents/plenum/cmd/client"
)

func main() {
	client.Main(client.Options{Name: "jujuctl", Extensions: []*extension.Extension{inventory.Extension}})
}
