// Command plenumd is the agent: a controller, a machine or a unit.
package main

import "github.com/plenum-agents/plenum/cmd/daemon"

func main() { daemon.Main(daemon.Options{}) }
