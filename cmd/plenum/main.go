// Command plenum is the client: it starts controllers, deploys charms and inspects agents.
package main

import "github.com/plenum-agents/plenum/cmd/client"

func main() { client.Main(client.Options{}) }
