// Package agent turns a graph of manifolds into a program.
//
// [Main] and [Run] run the graph with signal handling, exit codes, a log file, a
// debug socket and Prometheus metrics. They need no controller and no config file.
//
// An [Agent] is the identity of a program that does belong to a controller: a data
// directory, and the agent.conf in it.
package agent
